"""pyfa align and its relatives, on synthetic digits."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import pyfa
from pyfa.errors import UserError
from pyfa.io.textgrid import Interval, Tier, write_textgrid

RATE = 16000


@pytest.fixture(scope="module")
def model(built):
    pyfa.load(built / "si", lang=built / "lang").export(built / "si.npz")
    return pyfa.load(built / "si.npz")


@pytest.fixture(scope="module")
def takes(built):
    """Samples and words, by id."""
    lines = (line.split() for part in ("train", "test") for line in (built / f"data/{part}/text").open())
    return {key: (soundfile.read(next(built.glob(f"data/*/{key}.wav")))[0], words) for key, *words in lines}


def put(path, samples, text=None, suffix=".txt"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path.with_suffix(".wav"), samples, RATE)
    if text is not None:
        path.with_suffix(suffix).write_text(text if isinstance(text, str) else " ".join(text))


def tiers(path):
    return {
        own.name: own.entries for own in textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers
    }


def labels(intervals):
    return [own.label for own in intervals]


def rows(path):
    return list(csv.DictReader(path.open()))


def command(folder, *arguments, status=0):
    program = [sys.executable, "-c", "from pyfa.cli import main; main()", *map(str, arguments)]
    done = subprocess.run(program, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stdout + done.stderr


def joined(takes, keys):
    """Samples, and each word with the span of its utterance."""
    edges = np.cumsum([0, *(len(takes[key][0]) / RATE for key in keys)])
    words = [
        (word, edges[index], edges[index + 1]) for index, key in enumerate(keys) for word in takes[key][1]
    ]
    return np.concatenate([takes[key][0] for key in keys]), words


def test_a_folder_is_aligned_and_its_bad_files_are_named(built, model, takes, tmp_path):
    samples, words = takes["test0-0"]
    typed = [words[0].title(), words[1].lower(), words[2]]
    put(tmp_path / "in/ann/a b", samples, f'\ufeff"{typed[0]}, {typed[1]}\r\n{typed[2]}!"')
    put(tmp_path / "in/ann/deep/stereo", np.column_stack([0 * samples, samples]), words, ".LAB")
    put(tmp_path / "in/=wrong<b>", samples, ["SIX" if own != "SIX" else "ONE" for own in words])
    put(tmp_path / "in/bare", samples)
    put(tmp_path / "in/silent", 0 * samples, words)
    put(tmp_path / "in/cut", samples, words)
    (tmp_path / "in/cut.wav").write_bytes((tmp_path / "in/cut.wav").read_bytes()[:9000])
    printed = command(tmp_path, "align", built / "si.npz", "in", "out", "--csv", "--ctm", status=1)

    assert "2 ok, 1 mismatch, 3 failed" in printed
    assert all(name in printed for name in ("wrong<b>", "bare", "silent", "cut"))
    statuses = {own["file"]: own["status"] for own in rows(tmp_path / "out/utterances.csv")}
    assert statuses == {"ann/a b": "ok", "ann/deep/stereo": "ok", "'=wrong<b>": "mismatch"} | dict.fromkeys(
        ["bare", "silent", "cut"], "failed"
    )
    found = tiers(tmp_path / "out/ann/a b.TextGrid")
    assert (list(found), labels(found["words"])) == (["words", "phones"], typed)
    assert labels(found["phones"]) == [
        phone for word in words for phone in model.lang.every_word[word.lower()].pronunciations[0].split()
    ]
    assert {own.start for own in found["words"]} <= {own.start for own in found["phones"]}
    assert "check" in tiers(tmp_path / "out/=wrong<b>.TextGrid")
    page = (tmp_path / "out/report.html").read_text()
    assert "<b>" not in page
    assert page.index("=wrong&lt;b&gt;") < page.index("ann/a b") < page.rindex("<svg")

    in_python = model.align((samples, RATE), " ".join(typed))
    ctm = [line.split() for line in (tmp_path / "out/words.ctm").open() if line.startswith("ann/a%20b ")]
    table = [own for own in rows(tmp_path / "out/words.csv") if own["file"] == "ann/a b"]
    for starts in (
        [own.start for own in in_python.words],
        [own[2] for own in ctm],
        [own["start"] for own in table],
    ):
        assert list(map(float, starts)) == pytest.approx([own.start for own in found["words"]], abs=1e-3)
    assert all(float(own["fit"]) > 0 for own in table)


def test_missing_words_are_listed_in_a_form_that_serves_as_a_lexicon(model, takes, tmp_path):
    samples, words = takes["test0-0"]
    put(tmp_path / "in/a", samples, ["7", *words[1:]])
    put(tmp_path / "in/b", samples, [*words[:2], "Zwölf"])
    put(tmp_path / "in/c", samples, "-".join(words))
    outcome = pyfa.align_folder(model, tmp_path / "in", tmp_path / "out")
    assert (outcome.missing, {own.status for own in outcome.utterances}) == ({"7": 1, "Zwölf": 1}, {"ok"})
    general, known = tiers(tmp_path / "out/a.TextGrid"), tiers(tmp_path / "out/b.TextGrid")
    assert (general["words"][0].label, general["phones"][0].label) == ("7", "spn")
    assert general["words"][0].end == pytest.approx(known["words"][0].end, abs=0.06)

    form, phones = (
        tmp_path / "out/missing_words.txt",
        model.lang.every_word[words[0].lower()].pronunciations[0],
    )
    form.write_text(filled := form.read_text().replace("7\t", f"7\t{phones}"))
    assert pyfa.align_folder(model, tmp_path / "in", tmp_path / "out", lexicon=form).missing == {"Zwölf": 1}
    assert labels(tiers(tmp_path / "out/a.TextGrid")["phones"])[0] == phones.split()[0]
    pyfa.align_folder(model, tmp_path / "in", tmp_path / "out")
    assert form.read_text() == filled
    assert "Zwölf" in (tmp_path / "out/missing_words.2.txt").read_text()


def test_times_are_the_recordings_by_tiers_and_by_segments(model, takes, steps, tmp_path):
    keys = ["test0-0", "test1-0", "test0-1"]
    samples, words = joined(takes, keys)
    turns = [Interval(*words[3 * index][1:], " ".join(takes[key][1])) for index, key in enumerate(keys)]
    put(tmp_path / "in/talk", samples)
    write_textgrid(
        tmp_path / "in/talk.TextGrid", len(samples) / RATE, [Tier("Ann", turns[::2]), Tier("Bo", turns[1:2])]
    )
    with pytest.raises(UserError, match=r"talk\.TextGrid is an input"):
        pyfa.align_folder(model, tmp_path / "in", tmp_path / "in")
    pyfa.align_folder(model, tmp_path / "in", tmp_path / "out")
    found = tiers(tmp_path / "out/talk.TextGrid")
    assert list(found) == ["Ann - words", "Ann - phones", "Bo - words", "Bo - phones"]
    alone = model.align((takes["test1-0"][0], RATE), takes["test1-0"][1])
    wanted = pytest.approx([turns[1].start + own.start for own in alone.words], abs=1e-3)
    assert [own.start for own in found["Bo - words"]] == wanted

    (data := tmp_path / "data").mkdir()
    (data / "wav.scp").write_text(f"../talk {tmp_path}/in/talk.wav\n")
    (data / "segments").write_text(
        "".join(f"u{n} ../talk {own.start} {own.end}\n" for n, own in enumerate(turns))
    )
    (data / "text").write_text("".join(f"u{n} {own.text}\n" for n, own in enumerate(turns)))
    (data / "utt2spk").write_text("u0 Ann\nu1 Bo\nu2 Ann\n")
    steps(f"align.py --textgrids {data} lang si {tmp_path}/step\nalign.py {data} lang si {tmp_path}/ali")
    assert tiers(tmp_path / "step/%2E.%2Ftalk.TextGrid") == found
    assert [own.start for own in model.align(data)[1].words] == wanted
    starts = [float(line.split()[2]) for line in (tmp_path / "ali/words.ctm").open()]
    assert all(first <= start < end for start, (_, first, end) in zip(starts, words, strict=True))


def test_results_beside_the_recordings_are_no_transcripts_and_none_is_left_stale(model, takes, tmp_path):
    for name in "ann_1", "ann_2", "bo_1":
        put(tmp_path / name, *takes["test0-0"])
    outcome = pyfa.align_folder(model, tmp_path, tmp_path, speaker_field=1, ctm=True)
    assert [own.speaker for own in outcome.utterances] == ["ann", "ann", "bo"]
    (tmp_path / "bo_1.txt").unlink()
    outcome = pyfa.align_folder(model, tmp_path, tmp_path, speaker_characters=1)
    assert [(own.speaker, own.status) for own in outcome.utterances] == [
        ("a", "ok"),
        ("a", "ok"),
        ("", "failed"),
    ]
    assert sorted(own.name for own in tmp_path.glob("*.[Tc][et]*")) == ["ann_1.TextGrid", "ann_2.TextGrid"]


def test_adaptation_helps_a_shorter_vocal_tract_and_the_least_fit_is_obeyed(built, model, takes):
    audio, texts = zip(
        *(((takes[key][0], round(1.2 * RATE)), takes[key][1]) for key in takes if "train1" in key),
        strict=True,
    )

    def aligned(**settings):
        return pyfa.load(built / "si.npz", align=settings).align(audio, texts, [0] * len(texts))

    assert np.mean([own.fit for own in aligned()]) > np.mean([own.fit for own in aligned(adapt=False)]) + 1
    assert {own.status for own in aligned()} == {"ok"}
    assert {own.status for own in aligned(min_fit=50)} == {"mismatch"}


def test_a_transcript_that_leaves_most_unchecked_is_not_passed(model, takes):
    samples, words = takes["test0-0"]
    found = model.align([(samples, RATE)] * 4, ["", words[0], "[laugh]", "10% & 1995"])
    assert [own.status != "ok" for own in found] == [True] * 4
    assert found[-1].missing == ["10%", "&", "1995"]


def test_a_data_directory_with_gaps_is_aligned_as_far_as_it_can_be(model, takes, tmp_path):
    samples, words = takes["test0-0"]
    put(tmp_path / "a", samples)
    (tmp_path / "wav.scp").write_text("a a.wav\nb gone.wav\n")
    (tmp_path / "segments").write_text("good a 0 -1\nlost b 0 1\nstray c 0 1\nwordless a 0 1\n")
    (tmp_path / "text").write_text(f"good {' '.join(words)}\nlost one\nstray one\n")
    outcome = pyfa.align_folder(model, tmp_path, tmp_path / "out")
    assert sorted(own.status for own in outcome.utterances) == ["failed"] * 3 + ["ok"]


def test_recognised_words_can_be_corrected_and_then_aligned(built, model, takes, tmp_path):
    samples, words = takes["train0-0"]
    put(tmp_path / "a", samples)
    command(tmp_path, "transcribe", built / "si.npz", "a.wav", "--textgrid", ".")
    (tmp_path / "a.TextGrid").write_text(
        (tmp_path / "a.TextGrid").read_text().replace(words[0], words[0].lower(), 1)
    )
    assert "would be replaced" in command(
        tmp_path, "transcribe", built / "si.npz", "a.wav", "--textgrid", ".", status=1
    )
    (row,) = pyfa.align_folder(model, tmp_path, tmp_path / "out").utterances
    assert (row.status, labels(tiers(tmp_path / "out/a.TextGrid")["words"])) == (
        "ok",
        [words[0].lower(), *words[1:]],
    )


@pytest.mark.parametrize("name", ["si", "ca", "oracle", "ssgmm", "sat"])
def test_every_kind_of_model_aligns_and_knows_too_many_words(built, takes, name):
    samples, words = takes["test1-0"]
    right, crowded = pyfa.load(built / name, lang=built / "lang").align(
        [(samples, RATE)] * 2, [words, 200 * words]
    )
    assert (right.status, [own.word for own in right.words]) == ("ok", words)
    assert (crowded.status, len(crowded.words) + len(crowded.left_out)) == ("mismatch", 600)


def test_a_long_recording_survives_other_sound_and_a_skipped_passage(model, takes):
    keys = np.random.default_rng(0).permutation(2 * list(takes)).tolist()
    samples, words = joined(takes, keys)
    middle, times = round(words[150][1] * RATE), np.arange(70 * RATE) / RATE
    tune = 0.1 * np.sin(2 * np.pi * 440 * 2 ** (times // 0.4 % 7 / 6) * times) * np.exp(-5 * (times % 0.4))
    words = [
        (word, *(own + 70 * (index >= 150) for own in span)) for index, (word, *span) in enumerate(words)
    ]
    text = [*(own[0] for own in words[:60]), *["zero"] * 30, *(own[0] for own in words[60:])]
    found = model.align(
        (np.insert(samples, middle, tune), RATE), text, lexicon={"zero": "six_1S two_2UW one_3N six_3K"}
    )
    assert (found.status, found.left_out) == ("partial", ["zero"] * 30)
    inside = [
        first - 0.02 <= own.start < end for own, (_, first, end) in zip(found.words, words, strict=True)
    ]
    assert np.mean(inside) > 0.99
    assert any(own.word == "not in the transcript" and own.duration > 60 for own in found.doubts)


def test_a_long_recording_is_transcribed_with_a_textgrid_and_subtitles(built, model, takes, tmp_path):
    samples, words = joined(takes, 5 * list(takes))
    assert len(samples) > 300 * RATE
    put(tmp_path / "long", samples)
    printed = command(
        tmp_path, "transcribe", built / "si.npz", "long.wav", "--srt", "out", "--textgrid", "out"
    )
    heard = tiers(tmp_path / "out/long.TextGrid")["words"]
    assert printed.split()[1:] == labels(heard)
    assert pyfa.word_error_rate([[own[0] for own in words]], [labels(heard)]) < 15
    assert words[-1][1] < heard[-1].start < words[-1][2]
    assert sum(word.isalpha() for word in (tmp_path / "out/long.srt").read_text().split()) == len(heard)


def test_times_do_not_drift_where_a_shift_is_no_whole_number_of_samples(front_end):
    from pyfa.features.spec import FrontEndSpec

    spec = FrontEndSpec.of(*front_end("asr", sample_rate=22050), "none")
    frames = spec.extract(np.random.default_rng(0).normal(size=60 * 22050) * np.arange(60 * 22050), "a")
    assert len(frames) * spec.frame_seconds + 2 * spec.boundary_seconds == pytest.approx(60, abs=0.01)


def test_a_corpus_is_trained_on_and_aligned_by_its_letters(built, takes, tmp_path):
    for key, take in takes.items():
        put(tmp_path / "in" / key.replace("-", "/"), *take)
    shutil.copy(built / "small.yaml", tmp_path)
    assert "48 ok" in command(tmp_path, "train-align", "in", "out", "--config", "small.yaml")
    found = tiers(tmp_path / "out/test0/0.TextGrid")
    assert "".join(labels(found["phones"])) == "".join(takes["test0-0"][1]).lower()
    assert pyfa.load(tmp_path / "out").transcribe(tmp_path / "in/test0/0.wav") == takes["test0-0"][1]
