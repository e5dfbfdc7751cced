"""The two verification recipes, whole."""

import csv
import subprocess

import pytest

from pyfa.paths import ROOT

TINY = """
systems: [fa]
nist: {test_sets: sre05}
synth:
  {ubm_calls: 0, background_speakers: 5, background_sessions: 2,
   test_speakers: 3, test_sessions: 2, seconds: 4}
ubm: {gaussians: 4, iterations: 2}
"""
NORMALISED = [
    "map",
    "fa",
    "fa_model",
    "fa_linear",
    "svm",
    "nap",
    "ivector",
    "fa_cosine",
    "fa_cosine_wide",
    "fa_cosine_mel",
]
PLAIN = ["fusion", "best", "fa_unlabelled", *(f"fa_r{rank}" for rank in range(0, 101, 20))]


def run(recipe, work_dir, *options):
    command = [ROOT / "egs" / recipe / "run.sh", "--work-dir", work_dir, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def step_lines(printed):
    return [line.strip() for line in printed.splitlines() if ".py " in line]


def figures(work_dir, test_sets, more=()):
    """(row, test set, metric) -> value, once every row is known to be there with a score for each trial."""
    lines = (work_dir / "exp/results.tsv").read_text().splitlines()
    results = [row for row in csv.DictReader(lines, delimiter="\t") if row["group"] == "all"]
    rows = [f"{system}{kind}" for system in (*NORMALISED, *more) for kind in ("", "+z", "+t", "+zt", "+as")]
    assert {(r["system"], r["test_set"]) for r in results} == {
        (row, name) for row in rows + PLAIN for name in test_sets
    }
    for result in results:
        scores = work_dir / "exp/scores" / result["system"] / f"{result['test_set']}.txt"
        assert len(scores.read_text().splitlines()) == int(result["n"])
    return {(r["system"], r["test_set"], r["metric"]): float(r["value"]) for r in results}


def test_sre05_resumes_and_does_not_depend_on_the_jobs(tmp_path):
    config, work_dir = tmp_path / "tiny.yaml", tmp_path / "a run"
    config.write_text(TINY)
    assert "Table 3. Factor analysis (synthetic" in run("sre05", work_dir, "--config", config, "--nj", "2")
    scores, submission = (work_dir / "exp" / name / "sre05.txt" for name in ("scores/fa+zt", "submission"))
    first = scores.read_text()
    assert len(first.splitlines()) == len(submission.read_text().splitlines()) > 0

    assert all(line.endswith("up to date") for line in step_lines(run("sre05", work_dir)))
    again = step_lines(run("sre05", work_dir, "--stage", "6", "--stop-stage", "6", "--nj", "1", "--force"))
    assert again == [
        "score_trials.py fa exp/scores",
        "calibrate_scores.py exp/calibration",
        "export_verifier.py exp",
    ]
    assert scores.read_text() == first


@pytest.mark.slow
def test_sre05_on_the_built_in_corpus(tmp_path):
    assert "synthetic" in run("sre05", tmp_path)
    value = figures(tmp_path, ["sre05", "sre06"])
    for name, model_prefix in (("sre05", "M"), ("sre06", "T")):
        assert value["fa", name, "min_dcf"] < value["map", name, "min_dcf"]
        submission = (tmp_path / f"exp/submission/{name}.txt").read_text()
        assert submission.startswith(f"1conv4w n 1conv4w m {model_prefix}")


@pytest.mark.slow
def test_librispeech(tmp_path, corpora):
    assert "13,507 trials, 459 of them targets" in run("librispeech", tmp_path, "--corpus", corpora)
    value = figures(tmp_path, ["recorded", "channels"], ["fa_linear_aug", "map_wide"])
    for condition in ("recorded", "channels"):
        assert value["fa", condition, "min_dcf"] < value["map", condition, "min_dcf"]
    assert value["fa", "channels", "eer"] <= 0.8 * value["map", "channels", "eer"]
    assert value["best", "recorded", "min_dcf"] <= 1.4
    for metric in ("eer", "min_dcf"):
        assert value["best", "channels", metric] <= 0.5 * value["map", "channels", metric]
