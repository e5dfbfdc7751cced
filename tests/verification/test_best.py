"""Folds of held-out speakers, the rows that are calibrated on them, and the exported model."""

import re
import shutil

import numpy as np
import pytest

import pyfa


def test_best_is_the_calibrated_candidate_with_the_lowest_cllr_on_unseen_speakers(experiment):
    run = experiment(speakers=30, systems="best", ivector={"rank": 8}, normalisations=["as"])
    background = run.tables["background"]
    background["utt2occasion"] = {key: f"day{int(key[-1]) // 2}" for key in background["utt2spk"]}
    run.run()

    held_out = []
    for fold in (f"exp/held_out/{name}" for name in "123"):
        trials = [line.split() for line in run.text(f"{fold}/dev/trials").splitlines()]
        people = {key[:3] for trial in trials for key in trial[:2]}
        assert not people & {key[:3] for key in run.table(f"{fold}/subspace/fa_cosine/factors.scp")}
        occasions = {(m[-1] in "01", t[-1] in "23") for m, t, label in trials if label == "target"}
        assert occasions == {(True, True)}
        held_out += people
    assert sorted(held_out) == sorted(background["spk2gender"])

    winner = min(run.rows("exp/calibration/candidates.tsv"), key=lambda row: float(row["cllr"]))["system"]
    assert run.figure("best", "min_dcf") == run.figure(winner, "min_dcf") <= run.figure("best", "act_dcf")
    assert run.figure("best", "cllr") < 0.6
    for note in (
        "another front end needs audio",
        "target trials of 3 folds of held-out background speakers",
        "No model.npz",
    ):
        assert note in run.text("exp/results.txt")


def test_a_dev_set_takes_the_place_of_the_folds(experiment):
    run = experiment(systems="best", best={"among": ["fa"]}, normalisations=[])
    run.add_test_set("dev", [f"d{index:02}" for index in range(6)])
    run.run()
    assert not (run.path / "exp/held_out").exists()
    assert "best is fa, calibrated on 18 target trials of dev/." in run.text("exp/results.txt")
    (measured,) = run.rows("exp/calibration/candidates.tsv")
    assert run.figure("best", "cllr", "exp/results_dev.tsv") == float(measured["cllr"])
    assert {row["test_set"] for row in run.rows()} == {"test"}


def test_with_too_few_speakers_the_plan_says_why_there_is_no_best(experiment):
    rows, notes = experiment(speakers=3, systems="map best").plan()
    assert "best" not in rows
    assert "No best: too few background speakers" in notes


def test_each_fold_trains_every_ending_without_its_own_speakers(audio_run):
    for fold in ("exp/held_out/1", "exp/held_out/2"):
        tested = {line[:3] for line in audio_run.text(f"{fold}/dev/trials").splitlines()}
        for name, sessions, rank in (("fa_aug", 48, 3), ("fa_cosine_wide", 24, 3), ("ivector_mel", 24, 6)):
            factors = audio_run.arrays(f"{fold}/subspace/{name}/factors.scp")
            assert np.shape(list(factors.values())) == (sessions, rank)
            assert not tested & {re.search(r"b\d\d", key)[0] for key in factors}
    models = pyfa.load(audio_run.path / "exp/model.npz").models
    front_ends = [(own.ubm_.front_end.options.type, own.ubm_.front_end.options.low_hz) for own in models]
    assert front_ends == [("lfcc", 20), ("mfcc", 20), ("lfcc", 300)]


def test_an_added_test_set_retrains_nothing_and_changes_no_other_score(audio_run):
    lines = [line.strip() for line in audio_run.printed.splitlines()]
    training = [line for line in lines if re.match(r"train_|choose_cohort|make_folds|perturb", line)]
    assert len(training) > 20
    assert [line for line in training if not line.endswith("up to date")] == []
    kept = [path for path in audio_run.before if path.name in ("model.npz", "test.txt")]
    assert audio_run.path / "exp/model.npz" in kept
    assert [path for path in kept if path.read_bytes() != audio_run.before[path]] == []
    assert {row["test_set"] for row in audio_run.rows() if row["system"] == "best"} == {"test", "added"}


@pytest.mark.parametrize("inputs", ["statistics", "data"])
def test_a_copy_of_the_exported_model_gives_the_scores_of_best_in_the_steps(audio_run, tmp_path, inputs):
    model, (enroll, test) = tmp_path / "copy.npz", ("corpus/test/enroll", "corpus/test/test")
    shutil.copy(audio_run.path / "exp/model.npz", model)
    if inputs == "statistics":
        audio_run.step("accumulate_stats.py", enroll, model, tmp_path / "enroll", config=None)
        audio_run.step("accumulate_stats.py --role test", test, model, tmp_path / "test", config=None)
        enroll, test = tmp_path / "enroll", tmp_path / "test"
    audio_run.step("enroll_speakers.py", enroll, model, tmp_path / "models", config=None)
    paths = model, tmp_path / "models", test, "corpus/test/trials", tmp_path / "scores"
    audio_run.step("score_trials.py", *paths, config=None)
    assert audio_run.scores("scores", folder=tmp_path) == pytest.approx(audio_run.scores("best"), abs=1e-3)


def test_the_exported_model_takes_paths_samples_and_data_directories(audio_run):
    run, model = audio_run, pyfa.load(audio_run.path / "exp/model.npz")
    expected = run.scores("best")["s00", "s01-2"]
    files = [run.file("s00-0"), str(run.file("s00-1"))]
    assert model.score(files, run.file("s01-2")) == pytest.approx(expected, abs=1e-3)
    *enrolment, test = ((run.frames[key], 8000) for key in ("s00-0", "s00-1", "s01-2"))
    assert model.score(enrolment, test) == pytest.approx(expected, abs=1e-3)
    speakers = model.enroll(run.path / "corpus/test/enroll")
    scores = model.score_trials(speakers, run.path / "corpus/test/test")
    np.testing.assert_allclose(scores, run.matrix("best"), atol=1e-3)
