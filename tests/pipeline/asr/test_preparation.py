"""Lexicons, plans and held-out speakers, and runs on corpora that are too small for the defaults."""

from pathlib import Path

import pytest

from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir
from pyfa.pipeline.asr.plan import make_plan
from pyfa.pipeline.asr.preparation import hold_out
from pyfa.pipeline.asr.systems import changed_dir, front_end_of, requested_systems
from pyfa.pipeline.asr.vocabulary import read_vocabulary
from pyfa.settings import load_settings

MAN, GIRL = ("adult", "man"), ("child", "girl")


def settings(**changes):
    result = load_settings("asr")
    result.values |= changes
    return result


def vocabulary(folder, text, lexicon, case_sensitive=False):
    (folder / "text").write_text(text, encoding="utf-8")
    (folder / "lexicon.txt").write_text(lexicon, encoding="utf-8")
    return read_vocabulary(DataDir(folder), folder / "lexicon.txt", case_sensitive)


def test_a_lexicon_is_read_as_people_save_it(tmp_path):
    lexicon = "\ufeff;;; a comment\r\nONE\tW AH N\r\n\r\nONE(2)  HH W AH N\r\n"
    lexicon += "one W AH N\r\none HH W AH N\nCAFE\u0301 K"
    found = vocabulary(tmp_path, "u one One one\nv café", lexicon)
    assert found.pronunciations == {"one": ["HH W AH N", "W AH N"], "café": ["K"]}


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        ("a A\n", r"text:2: utterance 'v': 'b' has no pronunciation"),
        ("a A\nb\n", r"lexicon.txt:2: 'b' has no phones"),
        ("a 1.0 A\nb 0.5 B\n", r"lexicon.txt:2: 'b' has a probability"),
        ("a A\nb B\nB SH\n", r"lexicon.txt:2: 'b' and 'B' count as one word"),
    ],
)
def test_a_faulty_lexicon_is_refused_by_line(tmp_path, lexicon, message):
    with pytest.raises(UserError, match=message):
        vocabulary(tmp_path, "u a\nv a b\n", lexicon)


def test_case_can_tell_words_apart(tmp_path):
    assert vocabulary(tmp_path, "u s S", "s S\nS SH", True).pronunciations == {"s": ["S"], "S": ["SH"]}


def no_obstacle(system):
    return ""


def test_a_corpus_like_tidigits_gets_all_20_systems_at_the_papers_size():
    plan = make_plan(settings(), 102, 2_000_000, 12_000, [MAN, GIRL], [MAN, GIRL], no_obstacle)
    assert (plan.gaussians, sum("+" not in name for name in plan.systems), plan.notes) == (32, 20, [])


def test_sizes_shrink_and_rows_are_left_out_with_a_note():
    plan = make_plan(
        settings(), 100, 20_000, 50, [MAN, MAN], [MAN], lambda system: "no audio" * ("+sp" in system)
    )
    assert plan.gaussians == 4
    assert plan.systems == ["si", "ca2", "ca4", "sw2", "sw4", "sgmm", "ssgmm2", "ssgmm4", "si+vtln"]
    for told in (
        "4, not 32",
        "si_adult: every training speaker is an adult",
        "oracle_age",
        "ssgmm32",
        "no audio",
    ):
        assert told in "\n".join(plan.notes)


def test_a_system_brings_those_that_it_is_built_from():
    plan = make_plan(settings(systems=["SSGMM8"]), 100, 10**6, 1000, [()], [()], no_obstacle)
    needed = {family: names for family, names in plan.to_train().items() if names}
    assert (plan.systems, needed) == (
        ["ssgmm8"],
        {"si": ["si"], "sw": ["sw8"], "ssgmm": ["ssgmm8"], "classes": ["8"]},
    )


def test_methods_are_trained_in_one_order_and_best_needs_no_speaker_ids_unless_named():
    asked = settings(systems=["ssgmm2+SAT+sp", "si+vtln", "oracle_age", "best"])
    plan = make_plan(asked, 100, 10**6, 1000, [MAN, GIRL], [MAN], no_obstacle)
    assert (plan.variants, plan.candidates) == (["+sp", "+sp+sat", "+vtln"], ["si+vtln"])
    assert [plan.to_train(variant)["sw"] for variant in ("", "+sp", "+sp+sat")] == [[], [], ["sw2"]]
    asked.values["best.among"] = ["si+sat"]
    assert make_plan(asked, 100, 10**6, 1000, [MAN, GIRL], [MAN], no_obstacle).candidates == ["si+sat"]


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
        requested_systems(settings(systems=systems))


def test_fine_comes_first_and_has_its_own_features():
    (system,) = requested_systems(settings(systems=["si+sp+FINE"]))
    assert (system, front_end_of(system), front_end_of("si+sp")) == ("si+fine+sp", "fine", "")
    assert changed_dir(Path("/feats/train/"), "fine", "sp") == Path("/feats/train+fine+sp")


def test_whole_speakers_are_held_out_evenly():
    speaker_of = {f"{s}-{u}": str(s) for s in range(10) for u in range(2)}
    assert hold_out(speaker_of, list(speaker_of), 0.2) == ["2-0", "2-1", "7-0", "7-1"]
    assert hold_out(speaker_of, list(speaker_of), 0) == hold_out(speaker_of, ["1-0"], 0.5) == []


@pytest.mark.slow
def test_one_unlabelled_speaker_with_three_utterances_and_no_lexicon_gets_a_table(corpus):
    corpus.add("train", "me", 0, 3)
    corpus.add("test", "you", 0, 2)
    corpus.write(lexicon=False, hmm={"states_per_phone": 1, "min_frames_per_gaussian": 3})
    printed = corpus.run("--nj", "3")
    assert {system for system, _ in corpus.results()} == {"si", "ca2", "sw2", "sgmm", "ssgmm2", "best"}
    assert "not 32" in printed
    assert "nan" not in printed.split("Stage 10")[1]
    assert (corpus.exp / "held_out/text").read_text().split()[0] == "me-1"
    assert "me-1" not in (corpus.exp / "tuning/train/text").read_text()
