"""Lexicons, plans and held-out speakers, and runs on corpora that are too small for the defaults."""

from types import SimpleNamespace

import pytest

from pyfa.data.holding_out import hold_out
from pyfa.errors import UserError
from pyfa.io.speech import Speech
from pyfa.io.tables import write_table
from pyfa.models.asr.hmms import affordable_gaussians
from pyfa.models.asr.lang import Lang
from pyfa.run.systems.asr import Facts, make_plan, requested
from pyfa.settings import load_settings

MAN, GIRL = ("adult", "man"), ("child", "girl")


def settings(**changes):
    return load_settings("asr").changed(changes)


def pronunciations(folder, text, lexicon, case_sensitive=False):
    (folder / "text").write_text(text, encoding="utf-8")
    write_table(folder / "utt2spk", {line.split()[0]: "me" for line in text.splitlines()})
    (folder / "lexicon.txt").write_text(lexicon, encoding="utf-8")
    Lang.from_text(folder, folder / "lexicon.txt", case_sensitive=case_sensitive).save(folder / "lang")
    return (folder / "lang/lexicon.txt").read_text("utf-8").splitlines()


def plan_of(asked, speakers=(MAN, GIRL), gaussians=32, obstacle=lambda methods: "", tests=None, own=()):
    tests = tests or {"test": speakers}
    return make_plan(asked, Facts(gaussians, 1000, speakers, speakers, speakers, tests, obstacle, True), own)


def test_a_lexicon_is_read_as_people_save_it(tmp_path):
    lexicon = "\ufeff;;; a comment\r\nONE\tW AH N\r\n\r\nONE(2)  HH W AH N\r\n"
    lexicon += "one W AH N\r\none HH W AH N\nCAFE\u0301 K"
    found = pronunciations(tmp_path, "u one One one\nv café", lexicon)
    assert found == ["café K", "one HH W AH N", "one W AH N"]


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        ("a A\n", r"text:2: utterance 'v': 'b' has no pronunciation"),
        ("a A\nb\n", r"lexicon.txt:2: 'b' has no phones"),
        ("a A\nb c\tB A\n", r"lexicon.txt:2: is 'b c' one word"),
        ("a A\nb B\nB SH\n", r"lexicon.txt:2: 'b' and 'B' count as one word"),
    ],
)
def test_a_faulty_lexicon_is_refused_by_line(tmp_path, lexicon, message):
    with pytest.raises(UserError, match=message):
        pronunciations(tmp_path, "u a\nv a b\n", lexicon)


def test_case_can_tell_words_apart(tmp_path):
    assert pronunciations(tmp_path, "u s S", "s S\nS SH", True) == ["S SH", "s S"]


def test_a_corpus_like_tidigits_gets_all_20_systems_at_the_papers_size():
    plan = plan_of(settings())
    assert (sum("+" not in name for name in plan.rows.keys() - {"best"}), plan.notes) == (20, [])


@pytest.mark.parametrize(
    ("frames", "expected"),
    [(2_000_000, (32, [])), (20_400, (4, ["Gaussians a state: 4, not 32, for 20,400 training frames."]))],
)
def test_mixtures_shrink_with_a_note_only_where_frames_are_few(frames, expected):
    language = SimpleNamespace(lexicon=SimpleNamespace(state_count=102))
    raw = SimpleNamespace(frames={"all": frames})
    training = SimpleNamespace(settings=settings(), ids=["all"], raw=raw, language=language)
    assert affordable_gaussians(training) == expected


def test_rows_are_left_out_with_a_note():
    plan = plan_of(settings(), [MAN, MAN], 4, lambda methods: "no audio" if "sp" in methods else "")
    assert list(plan.rows) == [
        "si",
        "ca2",
        "ca4",
        "sw2",
        "sw4",
        "sgmm",
        "ssgmm2",
        "ssgmm4",
        "si+vtln",
        "si+vtln+tri+lda+sub",
        "best",
    ]
    for told in ("si_adult: every training speaker is an adult", "oracle_age", "ssgmm32", "no audio"):
        assert told in "\n".join(plan.notes)


def test_a_test_set_without_labels_loses_its_own_oracle_rows_and_no_other_sets():
    plan = plan_of(settings(systems=["si", "oracle_age"]), tests={"test": [MAN], "street": [()]})
    assert plan.rows == {"si": ["test", "street"], "oracle_age": ["test"]}
    assert plan.notes == ["Left out: oracle_age: in street, not every speaker is labelled adult or child."]


def test_a_system_brings_those_that_it_is_built_from():
    plan = plan_of(settings(systems=["SSGMM8"]))
    assert list(plan.rows) == ["ssgmm8"]
    assert {"si", "sw8", "ssgmm8", "classes"} <= plan.jobs.keys()
    assert not {"si_adult", "ca8", "sgmm", "sw4"} & plan.jobs.keys()
    assert plan.jobs["class_counts"] == [8]


def test_methods_are_trained_in_one_order_and_best_starts_from_the_recommended_system():
    asked = settings(systems=["ssgmm2+SAT+sp", "si+vtln", "oracle_age", "best"])
    jobs = plan_of(asked).jobs
    chain = ["si+vtln", "si+vtln+tri", "si+vtln+tri+lda", "si+vtln+tri+lda+sp", "si+vtln+tri+lda+sp+sub"]
    assert [name for name in jobs if name.startswith("si+")] == ["si+sp", "si+sp+sat", *chain]
    assert [name for name in jobs if name.startswith("sw")] == ["sw2+sp+sat"]
    assert list(map(str, jobs["best"])) == [chain[-1], "ssgmm2+sp+sat", "si+vtln"]
    assert list(map(str, plan_of(asked.changed({"best.among": ["si+sat"]})).jobs["best"])) == ["si+sat"]


def test_a_recipes_own_system_may_not_take_a_name_that_is_in_use():
    with pytest.raises(UserError, match="'sgmm' is the name of one of pyfa's systems"):
        plan_of(settings(), own=["sgmm"])


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        (["sgm"], "nearest is 'sgmm'"),
        (["sw3"], "2, 4, 8"),
        ([], "empty"),
        (["si+vtl"], "not one of"),
        (["ca2+sp"], "only si"),
    ],
)
def test_unknown_systems_are_refused(systems, message):
    with pytest.raises(UserError, match=message):
        requested(settings(systems=systems))


def test_fine_comes_first():
    (name,), _ = requested(settings(systems=["si+sp+FINE"]))
    assert str(name) == "si+fine+sp"


def test_whole_speakers_are_held_out_evenly(tmp_path):
    write_table(tmp_path / "utt2spk", {f"{s}-{u}": str(s) for s in range(10) for u in range(2)})
    assert hold_out(Speech(tmp_path), 0.2) == ["2-0", "2-1", "7-0", "7-1"]
    assert hold_out(Speech(tmp_path), 0) == []
    write_table(tmp_path / "utt2spk", {"1-0": "1"})
    assert hold_out(Speech(tmp_path), 0.5) == []


@pytest.mark.slow
def test_one_unlabelled_speaker_with_three_utterances_and_no_lexicon_gets_a_table(corpus):
    corpus.add("train", "me", 0, 3)
    corpus.add("test", "you", 0, 2)
    corpus.write(lexicon=False, hmm={"states_per_phone": 1, "min_frames_per_gaussian": 3})
    printed = corpus.run("--nj", "3")
    systems = {"si", "ca2", "sw2", "sgmm", "ssgmm2", "si+tri+lda+sat+sub", "best"}
    assert {system for system, _ in corpus.results()} == systems
    assert "not 32" in printed
    assert "nan" not in printed.split("Stage 10")[1]
    assert (corpus.exp / "tuning/feats/held_out/text").read_text().split()[0] == "me-1"
    assert "me-1" not in (corpus.exp / "tuning/feats/train/text").read_text()
