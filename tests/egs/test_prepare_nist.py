import os
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from pyfa.io.audio import read_audio


def key_2005(model, segment, channel, pin, language="ENG", microphone="hand", training="ENG", handset="hand"):
    start = f"{model} {segment} {language} 1 {channel} {pin} f xx m 1 {training} s ENG"
    return f"{start} t {microphone} 1 STND m {handset} 1 STND"


def key_2006(model, segment, channel, pin, label, language="eng"):
    return f"{segment} 1conv4w 1 f {pin} m {channel} {language} mixer {model} xx land hand 1 - {label}"


LISTS = {
    "04/train/male/1side.trn": ["5001 taaa.sph", "5009 taaz.sph"],
    "04/train/male/3sides.trn": ["5002 taaa.sph,taab.sph,taac.sph"],
    "04/train/male/3convs.trn": ["5003 taad.sph"],
    "04/model_speaker-map-v2.txt": ["5001 41 - M 1side", "5002 41 - M 3sides", "5003 41 - M 3convs"],
    "04/sre04_key-v2.txt": [
        "xaaa E 1 B 1s 42 M", "xaab E 1 B 30 42 M", "xaac E 2 A 1s 43 F", "xaad E 3 A 1s 62 M",
    ],
    "05/male/1conv4w.trn": [
        "M1 jaaa.sph:A", "M2 jaaa.sph:B", "M3 jaab.sph:A", "M4 jaac.sph:A", "M5 jaad.sph:A",
    ],
    "05/female/1conv4w.trn": ["M9 jaab.sph:B"],
    "05/1conv4w-1conv4w.ndx": ["M1 M nold A"],
    "05/1conv4w-1conv4w-v2.ndx": [
        "M1 M naaa A", "M1 M naaa B", "M2 M naaa A", "M3 M naaa A", "M4 M naaa A", "M5 M naaa A",
        "M1 M naab A", "M2 M naab A", "M1 M naac A", "M1 M naad A", "M1 M naae A", "M1 M naaf A",
        "M9 F naab B", "M9 F naac B",
    ],
    "05/sre05-key-v7b.txt": [
        key_2005("M1", "naaa", "a", 51), key_2005("M2", "naaa", "a", 51), key_2005("xxxx", "naaa", "b", 52),
        key_2005("M3", "naab", "a", 53), key_2005("M4", "xxxx", "x", 54, training="RUS"),
        key_2005("M5", "xxxx", "x", 55, handset="spkr"), key_2005("xxxx", "naad", "a", 56, language="SPA"),
        key_2005("xxxx", "naae", "a", 57, microphone="head"), key_2005("xxxx", "naaf", "a", "xxxx"),
        key_2005("M9", "naab", "b", 59), key_2005("xxxx", "naac", "b", 58),
    ],
    "05/model-errors-v0.txt": ["# silent", "M3"],
    "05/testseg-error-v1.txt": ["naac M0000 M0000 M0000 M0000 M0000", "naab x x M2 x x"],
    "06/male/1conv4w.trn": ["T1 kaaa.sph:A", "T2 kaaa.sph:B"],
    "06/1conv4w-1conv4w.ndx": ["T1 m oaaa A", "T1 m oaaa B", "T2 m oaaa A", "T1 m paaa A", "T1 m oaab A"],
    "06/sre06_model_key.txt": ["t1 1conv4w 61 m eng kaaa.sph:a", "t2 1conv4w 63 m chn kaaa.sph:b"],
    "06/sre06_test_seg_key_v9.txt": [key_2006("t1", "oaaa", "a", 61, "bad")],
    "06/sre06_test_seg_key_v11.txt": [
        key_2006("t1", "oaaa", "a", 61, "target"), key_2006("t1", "oaaa", "b", 62, "nontarget"),
        key_2006("t2", "oaaa", "a", 61, "nontarget"), key_2006("t1", "paaa", "a", 61, "bad"),
        key_2006("t1", "oaab", "a", 61, "target", language="rus"),
    ],
    "06/model-errors.txt": ["t7", "m1"],
    "06/testseg-errors.txt": ["ozzz x x t7 x x"],
}  # fmt: skip
SRE05_TRIALS = "m1 naaa-a target\nm1 naaa-b nontarget\nm1 naab-a nontarget\nm2 naaa-a target\n"
SRE06_TRIALS = "t1 oaaa-a target\nt1 oaaa-b nontarget\n"


@pytest.fixture
def discs(tmp_path, put):
    root = tmp_path / "my discs"
    for name, lines in LISTS.items():
        put(root / name, "\n".join(lines) + "\n")
        for segment in re.findall(r"\b[txjnkop]a[a-z]{2}\b", " ".join(lines)):
            put(root / name[:2] / "data" / f"{segment}.sph", channels=1 if name.startswith("04") else 2)
    return root


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_keys_error_lists_and_conditions_account_for_every_trial(local, discs, out, table):
    local("prepare_nist", discs, out)
    assert (out / "sre05/trials").read_text() == SRE05_TRIALS
    assert (out / "sre05/dropped_trials").read_text().splitlines() == [
        "m1 naac-a withdrawn by NIST", "m1 naad-a outside det7", "m1 naae-a outside det7",
        "m1 naaf-a not in the key", "m2 naab-a withdrawn by NIST", "m3 naaa-a withdrawn by NIST",
        "m4 naaa-a outside det7", "m5 naaa-a outside det7",
    ]  # fmt: skip
    assert table(out / "sre05/enroll/model2person") == {"m1": "51", "m2": "51"}
    assert table(out / "sre05/enroll/reco2file_and_channel") == {"m1-jaaa-a": "jaaa A", "m2-jaaa-b": "jaaa B"}
    assert table(out / "sre05/test/model2person") == {"naaa-a": "51", "naaa-b": "52", "naab-a": "53"}
    assert (out / "sre06/trials").read_text() == SRE06_TRIALS
    assert (out / "sre06/dropped_trials").read_text().splitlines() == [
        "t1 oaab-a outside det3", "t1 paaa-a withdrawn by NIST", "t2 oaaa-a outside det3",
    ]  # fmt: skip


def test_the_background_has_whole_sides_once_and_nobody_who_is_tested(local, discs, out, table):
    local("prepare_nist", discs, out)
    assert table(out / "background/spk2utt") == {"41": "41-taaa-a 41-taab-a 41-taac-a", "42": "42-xaaa-a"}
    assert not (out / "ubm").exists()
    notes = (out / "notes").read_text()
    assert "also tested: PIN 62" in notes
    assert "1 SRE 2004 training sides were left out" in notes
    assert "No Fisher: the UBM was trained on SRE 2004" in notes


def test_a_two_channel_file_of_2004_takes_the_side_of_the_key(local, discs, out, table, put):
    put(discs / "04/data/xaaa.sph", channels=2)
    local("prepare_nist", discs, out)
    assert table(out / "background/reco2file_and_channel")["42-xaaa-b"] == "xaaa B"


def test_lists_as_windows_saves_them_on_discs_in_upper_case(local, discs, out):
    for path in sorted(discs.rglob("*"), reverse=True):
        if path.is_file() and path.suffix != ".sph":
            lines = path.read_text().upper().replace(" ", "\t").splitlines()
            path.write_bytes("\r\n\r\n".join(reversed(lines)).encode("utf-8-sig"))
        path.rename(path.with_name(path.name.upper()))
    local("prepare_nist", discs, out)
    assert (out / "sre05/trials").read_text() == SRE05_TRIALS
    assert (out / "sre06/trials").read_text() == SRE06_TRIALS


def test_the_core_condition_and_both_sexes(local, discs, out, table):
    local("prepare_nist", discs, out, nist={"condition": "core", "sex": "both", "test_sets": "sre05"})
    assert len((out / "sre05/trials").read_text().splitlines()) == 4 + 4 + 1
    assert "f" in table(out / "sre05/test/spk2gender").values()
    assert table(out / "background/spk2gender") == {"41": "m", "42": "m", "43": "f", "62": "m"}
    assert not (out / "sre06").exists()


def test_women_alone(local, discs, out, table):
    (discs / "05/testseg-error-v1.txt").unlink()
    local("prepare_nist", discs, out, nist={"sex": "female"})
    assert (out / "sre05/trials").read_text() == "m9 naab-b target\nm9 naac-b nontarget\n"
    assert set(table(out / "background/spk2utt")) == {"43"}
    assert "trials that NIST withdrew are kept" in (out / "notes").read_text()


@pytest.mark.parametrize(
    ("absent", "kept", "source"), [("05", "sre06", "LDC2011S01"), ("06", "sre05", "LDC2012S01")]
)
def test_one_year_is_enough(local, discs, out, absent, kept, source):
    shutil.rmtree(discs / absent)
    assert re.search(f"MISSING .*{source}", local("prepare_nist", discs, out))
    assert [path.name for path in out.glob("sre0?")] == [kept]
    assert re.search(f"No sre{absent}: .*{source}", (out / "notes").read_text())


@pytest.mark.parametrize(
    ("remove", "message"),
    [
        ("05/data/naab.sph", r"v2\.ndx:7: trial 'm1 naab-a' needs naab\.sph, from LDC2011S04"),
        ("05/data/jaaa.sph", r"v2\.ndx:1: trial 'm1 naaa-a' needs jaaa\.sph, from LDC2011S01"),
        ("04/data/*.sph", "No background.*LDC2006S44"),
        ("0[56]/sre*key*", r"(?s)No sre05.*sre05-key-v7b.*No sre06"),
    ],
)
def test_what_cannot_be_done_without_is_named(local, discs, out, remove, message):
    for path in discs.glob(remove):
        path.unlink()
    with pytest.raises(SystemExit, match=message):
        local("prepare_nist", discs, out)


@pytest.mark.parametrize("packed", [None, "packed/sre05-key-v7b.txt.gz"])
def test_a_key_that_arrives_later_is_noticed(local, discs, out, put, tmp_path, packed):
    key = (discs / "05/sre05-key-v7b.txt").rename(tmp_path / "sre05-key-v7b.txt")
    (tmp_path / "keys").mkdir()
    if packed:
        put(tmp_path / "keys" / packed, "")
    local("prepare_nist", discs, "keys", out)
    assert not (out / "sre05").exists()
    key.rename(tmp_path / "keys" / ("packed" if packed else "") / key.name)
    local("prepare_nist", discs, "keys", out)
    assert (out / "sre05/trials").read_text() == SRE05_TRIALS


def test_an_empty_error_list_is_not_taken_for_no_errors(local, discs, out, put):
    put(discs / "05/testseg-error-v1.txt", "")
    with pytest.raises(SystemExit, match=r"testseg-error-v1\.txt: the list is empty"):
        local("prepare_nist", discs, out)


def test_a_second_file_of_one_name_must_be_a_copy(local, discs, out, put):
    put(discs / "again/naaa.sph", channels=2)
    local("prepare_nist", discs, out)
    put(discs / "sre03/naaa.sph")
    with pytest.raises(SystemExit, match=r"sre03/naaa\.sph differ"):
        local("prepare_nist", "--force", discs, out)


def test_a_key_that_leaves_no_trial_in_the_condition_says_what_to_set(local, discs, out):
    key = discs / "05/sre05-key-v7b.txt"
    key.write_text(key.read_text().replace("hand", "hh"))
    with pytest.raises(SystemExit, match=r"0 remain.*8 outside det7.*nist\.condition"):
        local("prepare_nist", discs, out)


def test_an_own_list_is_kept_whole_and_labelled_from_the_key(local, discs, out, put, tmp_path):
    put(tmp_path / "mine", "M3 m naab A\nm4 naaa-b\nM1 naac.sph:A nontarget\nM9 naab_B\n")
    local("prepare_nist", discs, out, nist={"sre05_trials": "mine"})
    assert (
        out / "sre05/trials"
    ).read_text() == "m1 naac-a nontarget\nm3 naab-a target\nm4 naaa-b nontarget\n"


def test_each_year_has_its_own_list(local, discs, out, put, tmp_path):
    put(tmp_path / "mine", "T2 m oaaa A\nT1 m oaab A\n")
    local("prepare_nist", discs, out, nist={"sre06_trials": "mine"})
    assert (out / "sre06/trials").read_text() == "t1 oaab-a target\nt2 oaaa-a nontarget\n"
    assert (out / "sre05/trials").read_text() == SRE05_TRIALS


def test_an_own_list_with_labels_needs_no_key(local, discs, out, put, table, tmp_path):
    (discs / "05/sre05-key-v7b.txt").unlink()
    put(tmp_path / "mine", SRE05_TRIALS)
    local("prepare_nist", discs, out, nist={"sre05_trials": "mine"})
    assert (out / "sre05/trials").read_text() == SRE05_TRIALS
    assert table(out / "sre05/enroll/model2person") == {"m1": "m1", "m2": "m1"}
    assert table(out / "sre05/test/model2person")["naaa-a"] == "m1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m7 naaa-a", "model 'm7' is in no 1conv4w.trn"),
        ("m1 naab", "expected a segment and its channel"),
        ("m1 naab-a maybe", "expected 'model segment-channel'"),
        ("m1 naaf-a", "the key has no label"),
        ("m1 naaa-a nontarget", "mine:1 gives this trial another label"),
    ],
)
def test_a_bad_line_of_an_own_list_is_named(local, discs, out, put, tmp_path, line, message):
    put(tmp_path / "mine", f"m1 naaa-a target\n{line}\n")
    with pytest.raises(SystemExit, match=f"mine:2: {message}"):
        local("prepare_nist", discs, out, nist={"sre05_trials": "mine"})


@pytest.fixture
def fisher(discs, put):
    """Calls of ten seconds. One man is on side A of them all, and side B has men and women in turn."""
    calls = range(440, 450)
    for call in calls:
        put(discs / f"fisher/audio/004/fe_03_{call:05}.sph", seconds=10, channels=2)
    rows = [f"{call:05},2002,ENG01,2,2,7,m.a,x,1,1,{call},{'mf'[call % 2]}.a,x,1,1\n" for call in calls]
    put(discs / "fisher/fe_03_p1_calldata.tbl", "CALL_ID" + 14 * ",X" + "\n" + "".join(rows))
    put(discs / "fisher/filetable.txt", "".join(f"d1 fe_03_{c:05}.sph m{'mf'[c % 2]}\n" for c in calls))
    return discs


def test_fisher_is_drawn_across_speakers_until_the_frames_suffice(local, fisher, out, table):
    local("prepare_nist", fisher, out, ubm={"max_frames": 1400})  # a side counts for 300
    assert sorted(table(out / "ubm/utt2spk").values()) == ["fe440m", "fe442m", "fe444m", "fe448m", "fe7m"]
    local("prepare_nist", fisher, out, ubm={"max_frames": 1700}, nist={"sex": "both", "test_sets": "sre05"})
    assert Counter(table(out / "ubm/spk2gender").values()) == {"m": 3, "f": 3}


def test_fisher_without_its_call_table_has_the_sexes_of_the_file_table(local, fisher, out, table):
    (fisher / "fisher/fe_03_p1_calldata.tbl").unlink()
    local("prepare_nist", fisher, out)
    assert Counter(side[-1] for side in table(out / "ubm/reco2file_and_channel").values()) == {"A": 9, "B": 4}


def test_the_built_in_corpus_goes_through_the_same_preparation(local, out, table):
    sizes = {
        "ubm_calls": 1, "background_speakers": 4, "background_sessions": 2, "test_speakers": 3,
        "test_sessions": 2, "impostor_models": 1, "seconds": 2,
    }  # fmt: skip
    local("synthesise_nist", "corpus", synth=sizes, nist={"sex": "both"})
    local("prepare_nist", "corpus", out, synth=sizes, nist={"sex": "both"})
    assert [len(table(out / name / "wav.scp")) for name in ("ubm", "background")] == [4, 16]
    for year in ("sre05", "sre06"):
        model_person, test_person = (
            table(out / year / "enroll/model2person"),
            table(out / year / "test/model2person"),
        )
        trials = [line.split() for line in (out / year / "trials").read_text().splitlines()]
        assert Counter(label for _, _, label in trials) == {"target": 12, "nontarget": 12}
        assert all((model_person[m] == test_person[t]) == (label == "target") for m, t, label in trials)
    assert "synthetic" in (out / "description").read_text()
    assert not (out / "notes").exists()
    call = read_audio(next(iter(table(out / "sre06/test/wav.scp").values())))
    assert (call.samples.shape, call.rate) == ((16000, 2), 8000)
    assert abs(np.corrcoef(call.samples.T)[0, 1]) < 0.2


def keys_from_labels(year, labels):
    """NIST's segment key, for the people that the target trials imply."""
    people = {}
    for model, test, label in labels:
        joined = people.setdefault(model, {model}), people.setdefault(test, {test})
        if label == "target":
            people |= dict.fromkeys(joined[0] | joined[1], joined[0] | joined[1])
    pin = {member: f"9{min(person).replace('-', '')}" for member, person in people.items()}
    if year == "2006":
        return [key_2006(model, *test.split("-"), pin[test], label) for model, test, label in labels]
    return [key_2005(*(["xxxx", *m.split("-")] if "-" in m else [m, "xxxx", "x"]), pin[m]) for m in pin]


def test_the_real_lists_give_the_known_counts_and_labels(local, nist_lists, out, put, table, tmp_path):
    put(tmp_path / "stand-in.sph", channels=2)
    (tmp_path / "discs").mkdir()
    lists = [*nist_lists.rglob("*.trn"), *nist_lists.rglob("*.ndx"), nist_lists / "2004/sre04_key-v2.txt"]
    for segment in set(re.findall(r"\b[jknopx][a-z]{3}\b", " ".join(path.read_text() for path in lists))):
        os.symlink(tmp_path / "stand-in.sph", tmp_path / "discs" / f"{segment}.sph")
    labels = {}
    for year, name in (("2005", "sre05-key-v7b.txt"), ("2006", "sre06_test_seg_key_v11.txt")):
        labels[year] = (nist_lists / year / "male-core-labels.txt").read_text().splitlines()
        put(
            tmp_path / "discs" / name,
            "\n".join(keys_from_labels(year, [line.split() for line in labels[year]])),
        )

    printed = " ".join(local("prepare_nist", nist_lists, "discs", out, nist={"condition": "core"}).split())
    for expected in (
        "sre05 models listed 274 274 sre05 trials listed 13,624 sre05 trials withdrawn by NIST 76",
        "sre06 models listed 354 354 sre06 trials listed 23,292 sre06 trials withdrawn by NIST 1,161",
        "sre04 speakers in the key 124 124",
    ):
        assert expected in printed
    for year, listed in (("2005", 13_624), ("2006", 23_292)):
        trials, dropped = (
            (out / f"sre{year[2:]}" / n).read_text().splitlines() for n in ("trials", "dropped_trials")
        )
        assert set(labels[year]) <= set(trials)
        assert len(trials) + len(dropped) == listed
