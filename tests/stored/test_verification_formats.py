"""Each kind of file in a released verification run is a valid input of the steps and of pyfa.load."""

import runpy
import sys

import numpy as np
import pytest

import pyfa
from pyfa.io.tables import read_rows, read_table
from pyfa.paths import ROOT

# System -> its model under exp/, its enrolled speakers, and the options that score it.
SYSTEMS = {
    "map": ("ubm", "map", ""),
    "fa": ("subspace/fa", "fa", ""),
    "fa_model": ("subspace/fa/subspace.npz", "fa", "--scoring model_domain"),
    "fa_linear": ("subspace/fa", "fa", "--scoring linear"),
    "fa_cosine_mel": ("subspace/fa_cosine_mel", "fa_cosine_mel", ""),
    "ivector": ("subspace/ivector/plda.npz", "ivector", ""),
    "svm": ("subspace/fa", "svm", "--scoring svm"),
}


@pytest.fixture
def step(old, tmp_path, monkeypatch):
    """Run a step in the old work directory, where NEW is an empty folder."""
    monkeypatch.chdir(old / "speaker")

    def run(line):
        script, *arguments = (word.replace("NEW", str(tmp_path)) for word in line.split())
        monkeypatch.setattr(sys, "argv", [str(ROOT / "steps" / script), *arguments])
        runpy.run_path(sys.argv[0], run_name="__main__")

    return run


def scores_in(folder):
    return {(row.key, row.fields[0]): float(row.fields[1]) for row in read_rows(folder / "test.txt")}


def released(old, row):
    return pytest.approx(scores_in(old / "speaker/exp/scores" / row), abs=1e-3)


def ending_of(system):
    return "_mel" if system.endswith("_mel") else ""


@pytest.mark.parametrize("system", SYSTEMS)
def test_enrolled_speakers_and_statistics_give_their_scores(old, step, tmp_path, system):
    model, enrolled, options = SYSTEMS[system]
    tests = f"exp/stats{ending_of(system)}/test/test"
    step(f"score_trials.py {options} exp/{model} exp/models/{enrolled}/test {tests} data/test/trials NEW")
    assert scores_in(tmp_path) == released(old, system)


@pytest.mark.parametrize("inputs", ["exp/stats{}", "exp/feats{}", "data"])
@pytest.mark.parametrize("system", ["map", "fa", "fa_cosine_mel", "ivector"])
def test_models_enrol_and_score_from_statistics_features_and_audio(old, step, tmp_path, system, inputs):
    model, folder = SYSTEMS[system][0], inputs.format(ending_of(system))
    step(f"enroll_speakers.py {folder}/test/enroll exp/{model} NEW/models")
    step(f"score_trials.py exp/{model} NEW/models {folder}/test/test data/test/trials NEW/scores")
    assert scores_in(tmp_path / "scores") == released(old, system)


def test_features_and_the_ubm_give_statistics_and_a_kaldi_model(old, step, tmp_path):
    step("accumulate_stats.py --role test exp/feats/test/test exp/ubm/ubm.npz NEW/stats")
    step("score_trials.py exp/subspace/fa exp/models/fa/test NEW/stats data/test/trials NEW/scores")
    assert scores_in(tmp_path / "scores") == released(old, "fa")
    step("export_ubm.py exp/ubm NEW/kaldi")
    assert (tmp_path / "kaldi/final.dubm").read_bytes() == (old / "speaker/exp/ubm/final.dubm").read_bytes()


def test_the_backgrounds_statistics_train_the_same_back_ends(old, step, tmp_path):
    fa, extractor = (pyfa.load(f"exp/subspace/{name}") for name in ("fa", "ivector"))
    (tmp_path / "old.yaml").write_text(f"subspace: {{iterations: {len(fa.objectives_)}}}")
    step(
        f"train_subspace.py --config NEW/old.yaml --rank {fa.subspace_.shape[2]} exp/stats/background NEW/fa"
    )
    np.testing.assert_allclose(pyfa.load(tmp_path / "fa").subspace_, fa.subspace_, atol=1e-4)
    plda = pyfa.PLDA(extractor).fit("exp/stats/background")
    np.testing.assert_allclose(plda.backend_.plda.between, extractor.backend_.plda.between, rtol=1e-3)

    step("choose_cohort.py exp/stats/background NEW/cohort")
    step("train_svm.py --cohort NEW/cohort exp/stats/background exp/subspace/fa NEW/svm")
    step("enroll_speakers.py exp/stats/test/enroll NEW/svm NEW/models")
    tests = "exp/stats/test/test data/test/trials"
    step(f"score_trials.py --cohort NEW/cohort NEW/svm NEW/models {tests} NEW/scores")
    for norm in ("", "+z", "+t", "+zt", "+as"):
        assert scores_in(tmp_path / f"scores{norm}") == released(old, f"svm{norm}")


@pytest.mark.parametrize("system", ["fusion", "best"])
def test_a_calibration_gives_its_ratios(old, step, tmp_path, system):
    step(f"calibrate_scores.py exp/calibration/{system}.npz data/test/trials exp/scores NEW")
    assert scores_in(tmp_path) == released(old, system)
    calibrator = pyfa.load(f"exp/calibration/{system}.npz")
    parts = [scores_in(old / "speaker/exp/scores" / row) for row in calibrator.fusion_.names]
    ratios = calibrator.transform(np.squeeze([list(part.values()) for part in parts]))
    assert dict(zip(parts[0], ratios, strict=True)) == released(old, system)


def test_the_exported_model_serves_the_steps(old, step, tmp_path):
    step("enroll_speakers.py data/test/enroll exp/model.npz NEW/models")
    step("score_trials.py exp/model.npz NEW/models data/test/test data/test/trials NEW/scores")
    assert scores_in(tmp_path / "scores") == released(old, "best")


@pytest.mark.parametrize("system", ["map", "fa", "fa_cosine_mel", "ivector"])
def test_python_loads_a_model_and_saves_it_whole(old, tmp_path, system):
    pyfa.load(old / "speaker/exp" / SYSTEMS[system][0]).save(tmp_path)
    model, data = pyfa.load(tmp_path), old / "speaker/data/test"
    speakers, tests = model.enroll(data / "enroll"), read_table(data / "test/utt2spk")
    scores = model.score_trials(speakers, data / "test")
    found = {(name, test): scores[i, j] for i, name in enumerate(speakers) for j, test in enumerate(tests)}
    assert found == released(old, system)
