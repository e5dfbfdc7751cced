import json
import subprocess
import sys
from pathlib import Path

import pytest

TASKS = {"sre05": "speaker", "tidigits": "asr"}

# Values for the keys where halving, doubling and the like find none that acts.
VALUES = {
    "best.among": [["si"]],
    "fusion.systems": [["map"]],
    "classes.counts": [[4]],
    "cohort.sessions": [5],
    "features.sample_rate": [7000],
    "perturbation.speeds": [[1.1]],
    "perturbation.warps": [[0.9]],
    "search.max_active": [100, 10],
    "sub.widening": [0.1],
    "ubm.kaldi_model": ["exp/ubm/final.dubm"],
}

# Keys that their steps only hand on, in a model or the plan, and a value that must change the results.
HANDED_ON = {
    "sre05": {"augmentation.rank": 2, "best.among": ["map"], "submission.system": "map"},
    "tidigits": {
        "fine.states_per_phone": 2,
        "perturbation.gaussian_factor": 2,
        "sub.weight": 0.1,
        "sub.gmm_weight": 3,
    },
}

# Keys that act only on input that the built-in corpora do not have. Each has a test that gives it to them.
TESTED_ELSEWHERE = [
    "align.adapt",
    "align.min_fit",
    "calibration.min_targets",
    "classifier.rank",
    "enroll.iterations",
    "features.channel",
    "language.case_sensitive",
    "nist.sre05_trials",
    "nist.sre06_trials",
    "skip.max_count",
    "skip.max_fraction",
    "sub.passes",
]

pytestmark = pytest.mark.slow


def test_every_setting_changes_the_work_of_a_step(unbroken):
    probe = [sys.executable, Path(__file__).with_name("probe_settings.py"), TASKS[unbroken.recipe]]
    left_out = [*TESTED_ELSEWHERE, *HANDED_ON[unbroken.recipe]]
    if unbroken.recipe == "tidigits":  # there it cannot change without features.delta_deltas
        left_out.append("features.keep_energy")
    command = [*probe, json.dumps(VALUES), *left_out]
    done = subprocess.run(command, cwd=unbroken.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    found = json.loads(done.stdout)
    assert found["not_repeatable"] == []
    assert " ".join(found["idle"]) == ""


def test_a_setting_that_is_handed_on_changes_the_results(unbroken, tmp_path):
    for key, value in HANDED_ON[unbroken.recipe].items():
        run = unbroken.copy(tmp_path / key, {key: value})
        run.finish(run.start())
        assert run.results() != unbroken.results(), key
