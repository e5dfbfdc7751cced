"""Follow docs/tutorial-recognition.md as it stands, in an empty folder."""

import csv
import os
import re
import subprocess

import pytest

from pyfa.paths import ROOT


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def error_rates(path):
    rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
    return {(row["system"], row["group"]): float(row["value"]) for row in rows}


@pytest.mark.slow
def test_the_tutorial_builds_its_systems_and_adds_a_stage(tmp_path):
    folder = tmp_path / "tutorial"
    folder.mkdir()
    (tmp_path / "pyfa").symlink_to(ROOT)

    def run(commands):
        env = os.environ | {"HOME": str(tmp_path)}
        done = subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    page = (ROOT / "docs/tutorial-recognition.md").read_text("utf-8")
    *by_hand, last = blocks(page, "bash")
    assert "%WER" in run("".join(by_hand))
    rates = error_rates(folder / "results/results.tsv")
    for system in ("si", "sgmm", "ssgmm2", "by_voice"):
        assert rates[system, "all"] < 20
        assert rates[system, "voice=low"] == rates[system, "man"]

    name, stage = blocks(page, "sh")  # the two edits
    script = folder / "recipe/run.sh"
    edited = (
        script.read_text().replace('own_systems=""\n', name).replace("if stage 8", f"{stage}\nif stage 8")
    )
    script.write_text(edited)
    assert re.search(r"^noisy ", run(last), re.MULTILINE)
    assert error_rates(folder / "run/exp/results.tsv")["noisy", "all"] < 20
    for summary in ("results/summary.txt", "run/exp/summary.txt"):
        assert "synthetic" in (folder / summary).read_text()
    assert "noisy" in (folder / "run/exp/tuned/weights.txt").read_text()
