import json
import subprocess
import sys
from pathlib import Path

import pytest

TASKS = {"sre05": "speaker", "tidigits": "asr"}

# Values for the keys where halving, doubling and the like find none that acts.
VALUES = {
    "best.among": [["si"], ["map"]],
    "fusion.systems": [["map"]],
    "classes.counts": [[4]],
    "cohort.sessions": [5],
    "features.sample_rate": [7000],
    "perturbation.speeds": [[1.1]],
    "perturbation.warps": [[0.9]],
    "submission.system": ["map"],
    "ubm.kaldi_model": ["exp/ubm/final.dubm"],
}

# Keys that act only on input that the built-in corpora do not have, and the test that gives it to them.
TESTED_ELSEWHERE = {
    "enroll.iterations": "pipeline/speaker/test_inputs.py",
    "language.case_sensitive": "pipeline/asr/test_preparation.py",
    "nist.sre05_trials": "egs/test_prepare_nist.py",
    "nist.sre06_trials": "egs/test_prepare_nist.py",
    "features.channel": "pipeline/test_features.py",
    "skip.max_count": "pipeline/test_skipping.py",
    "skip.max_fraction": "pipeline/test_skipping.py",
}


@pytest.mark.slow
def test_every_setting_changes_some_output(unbroken):
    probe = [sys.executable, Path(__file__).with_name("probe_settings.py"), TASKS[unbroken.recipe]]
    done = subprocess.run([*probe, json.dumps(VALUES)], cwd=unbroken.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    found = json.loads(done.stdout)
    assert found["not_repeatable"] == []
    assert " ".join(key for key in found["idle"] if key not in TESTED_ELSEWHERE) == ""
