"""Run the commands of docs/tutorial-verification.md as they stand."""

import csv
import os
import re
import subprocess

import pytest

from pyfa.paths import ROOT


@pytest.mark.slow
def test_the_tutorial_ends_with_an_exported_model_and_a_system_of_the_readers_own(tmp_path):
    (tmp_path / "pyfa").symlink_to(ROOT)
    (folder := tmp_path / "my tutorial").mkdir()
    page = (ROOT / "docs/tutorial-verification.md").read_text("utf-8")
    commands = "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL))
    env = os.environ | {"HOME": str(tmp_path), "LC_ALL": "C"}
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    baseline, fa, normalised, exported = map(float, re.findall(r"^EER (\S+)$", done.stdout, re.MULTILINE))
    assert max(fa, exported) < baseline < 15
    assert normalised < 15
    assert re.search(r"^-?\d+\.\d{4} (accept|reject)$", done.stdout, re.MULTILINE)
    with (folder / "recipe/exp/results.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["metric"] == "eer"]
    eer = {row["system"]: float(row["value"]) for row in rows if row["test_set"] == "sre05"}
    assert (eer["map"], eer["fa"]) == pytest.approx((baseline, fa), abs=0.006)
    assert max(eer["blind"], eer["blind+zt"]) < 25
    assert re.search(r"^blind +A system of your own", done.stdout, re.MULTILINE)
