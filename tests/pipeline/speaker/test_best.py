"""Folds of held-out speakers, and the rows that are calibrated on them."""

import pytest

from pyfa.io.trials import write_trials


def test_best_is_the_calibrated_candidate_with_the_lowest_cllr_on_unseen_speakers(small_run):
    run = small_run(speakers=30, systems="best", ivector={"rank": 8})
    background = run.tables["background"]
    background["utt2occasion"] = {key: f"day{int(key[-1]) // 2}" for key in background["utt2spk"]}
    run.score().report()

    held_out = []
    for fold in (f"exp/held_out/{name}" for name in "123"):
        trials = [line.split() for line in run.text(f"{fold}/data/test/trials").splitlines()]
        people = {key[:3] for trial in trials for key in trial[:2]}
        assert not people & {key[:3] for key in run.table(f"{fold}/exp/subspace/fa_cosine/factors.scp")}
        assert {(m[-1] in "01", t[-1] in "23") for m, t, label in trials if label == "target"} == {
            (True, True)
        }
        held_out += people
    assert sorted(held_out) == sorted(background["spk2gender"])

    winner = min(run.rows("exp/calibration/candidates.tsv"), key=lambda row: float(row["cllr"]))["system"]
    results = {
        (r["system"], r["metric"]): float(r["value"])
        for r in run.rows("exp/results.tsv")
        if r["group"] == "all"
    }
    assert results["best", "min_dcf"] == results[winner, "min_dcf"] <= results["best", "act_dcf"]
    assert results["best", "cllr"] < 0.6
    assert "another front end needs audio" in run.text("exp/results.txt")
    assert "calibrated on 3 folds of held-out background speakers" in run.text("exp/results.txt")


def test_a_dev_set_takes_the_place_of_the_folds(small_run):
    run = small_run(systems="best", best={"among": ["fa"]})
    run.tables |= {f"dev/{part}": run.tables[f"test/{part}"] for part in ("enroll", "test")}
    (run.path / "data/dev").mkdir(parents=True)
    write_trials(run.path / "data/dev/trials", run.trials[:60])
    run.score().report()
    assert run.text("exp/held_out/folds") == ""
    assert "best is fa, calibrated on dev/." in run.text("exp/results.txt")
    (measured,) = run.rows("exp/calibration/candidates.tsv")
    figures = {
        r["metric"]: r["value"]
        for r in run.rows("exp/results_dev.tsv")
        if (r["system"], r["group"]) == ("best", "all")
    }
    assert figures["cllr"] == measured["cllr"]


def test_with_too_few_speakers_the_table_says_why_there_is_no_best(small_run):
    run = small_run(speakers=3, systems="map best").score().report()
    assert "best" not in {row["system"] for row in run.rows("exp/results.tsv")}
    assert "no best: too few background speakers" in run.text("exp/results.txt")


@pytest.mark.parametrize(
    ("among", "message"),
    [
        ("svm+as", "cannot be part"),
        ("svm_wide", "not a system"),
        ("fa_wide+as", "cannot be part"),
        ("fa+zt", "cannot be part"),
        ("ivectr", "'ivector'"),
        ([], "must name"),
    ],
)
def test_a_candidate_that_one_file_cannot_hold_is_refused_at_once(small_run, among, message):
    with pytest.raises(SystemExit, match=message):
        small_run(systems="best", best={"among": among}).step("check_speaker_systems")
