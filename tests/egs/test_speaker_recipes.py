"""The two verification recipes, whole."""

import csv
import subprocess
import sys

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
# Another CPU rounds differently and so finds another UBM, which moves an EER by up to about a point.
TOLERANCES = {"eer": 1.5, "min_dcf": 0.6, "act_dcf": 0.8, "cllr": 0.05}


def run(recipe, work_dir, *options):
    command = [ROOT / "egs" / recipe / "run.sh", "--work-dir", work_dir, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def step_lines(printed):
    return [line.strip() for line in printed.splitlines() if ".py " in line]


def overall(path):
    with path.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["group"] == "all"]
    return {(row["system"], row["test_set"], row["metric"]): row for row in rows}


def figures(recipe, work_dir):
    """(row, test set, metric) -> value, once each is known to be near the expected one."""
    ours, expected = overall(work_dir / "exp/results.tsv"), overall(ROOT / f"tests/egs/expected/{recipe}.tsv")
    assert {key for key in ours if key[2] in TOLERANCES} == expected.keys()
    for (system, test_set, metric), theirs in expected.items():
        row = ours[system, test_set, metric]
        scores = work_dir / "exp/scores" / system / f"{test_set}.txt"
        assert len(scores.read_text().splitlines()) == int(row["n"]) == int(theirs["n"])
        assert float(row["value"]) == pytest.approx(float(theirs["value"]), abs=TOLERANCES[metric]), row
    return {key: float(row["value"]) for key, row in ours.items()}


def test_sre05_resumes_and_does_not_depend_on_the_jobs(tmp_path):
    config, work_dir = tmp_path / "tiny.yaml", tmp_path / "a run"
    config.write_text(TINY)
    assert "(synthetic" in run("sre05", work_dir, "--config", config, "--nj", "2")
    assert "Table 3. Factor analysis (synthetic" in (tables := (work_dir / "exp/results.txt").read_text())
    assert "published" not in tables
    scores, submission = (work_dir / "exp" / name / "sre05.txt" for name in ("scores/fa+zt", "submission"))
    first = scores.read_text()
    assert len(first.splitlines()) == len(submission.read_text().splitlines()) > 0

    assert {line.rpartition(": ")[2] for line in step_lines(run("sre05", work_dir))} == {"up to date"}
    again = step_lines(run("sre05", work_dir, "--stage", "6", "--stop-stage", "6", "--nj", "1", "--force"))
    assert [line.split()[0] for line in again] == ["score_trials.py"]
    assert scores.read_text() == first


@pytest.mark.slow
def test_sre05_on_the_built_in_corpus(tmp_path):
    assert "synthetic" in run("sre05", tmp_path)
    value = figures("sre05", tmp_path)
    for name, model_prefix in (("sre05", "M"), ("sre06", "T")):
        assert value["fa", name, "min_dcf"] < value["map", name, "min_dcf"]
        assert value["best", name, "min_dcf"] < value["map", name, "min_dcf"]
        submission = (tmp_path / f"exp/submission/{name}.txt").read_text()
        assert submission.startswith(f"1conv4w n 1conv4w m {model_prefix}")


@pytest.mark.slow
def test_librispeech(tmp_path, corpora):
    assert "13,507 trials, 459 of them targets" in run("librispeech", tmp_path, "--corpus", corpora)
    value = figures("librispeech", tmp_path)
    for condition in ("recorded", "channels"):
        assert value["fa", condition, "min_dcf"] < value["map", condition, "min_dcf"]
    assert value["fa", "channels", "eer"] <= 0.8 * value["map", "channels", "eer"]
    assert value["best", "recorded", "min_dcf"] <= 1.7
    for metric in ("eer", "min_dcf"):
        assert value["fusion", "channels", metric] <= 0.5 * value["map", "channels", metric]
        assert value["best", "channels", metric] <= 0.6 * value["map", "channels", metric]

    (music := tmp_path / "no music").mkdir()
    folders = (
        tmp_path / "data/recorded/test",
        corpora / "air",
        corpora / "esc10",
        music,
        corpora / "speechocean762",
    )
    script = ROOT / "egs/librispeech/local/measure_shared_conditions.py"
    printed = subprocess.check_output(
        [sys.executable, script, tmp_path / "exp/model.npz", *folders], text=True
    )
    rows = {row["condition"]: row for row in csv.DictReader(printed.splitlines(), delimiter="\t")}
    assert max(float(row["impostors"]) for row in rows.values() if row["family"] != "noise") < 3
    assert max(float(row["impostors"]) for row in rows.values()) < 8
    assert min(float(rows[name]["true_speakers"]) for name in ("25 s", "adapted")) > 75
