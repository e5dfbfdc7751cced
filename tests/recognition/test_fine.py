"""+fine must not cost a run its other systems."""

import subprocess

import pytest

from pyfa.paths import ROOT

CORPUS = "synth: {men: 2, women: 2, boys: 0, girls: 0, utterances: 8}"
TOO_FAST = """
systems: [si, si+fine]
features: {frame_length_ms: 40, frame_shift_ms: 20}
front_ends: {fine: {frame_length_ms: 30}}
fine: {states_per_phone: 10}
"""


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (TOO_FAST, "too short for fine.states_per_phone"),
        ("systems: [si, si+fine+vtln]\n", "set front_ends.fine.normalise to mean"),
    ],
    ids=["fast speech", "vtln"],
)
def test_fine_is_left_out_with_the_setting_to_change(tmp_path, settings, reason):
    (tmp_path / "own.yaml").write_text(settings + CORPUS)
    command = [ROOT / "egs/tidigits/run.sh", "--work-dir=.", "--config=own.yaml", "--stop-stage=2"]
    subprocess.run(command, cwd=tmp_path, check=True)
    plan = tmp_path / "exp/plan"
    assert (plan / "rows").read_text() == "si test\n"
    assert reason in (plan / "notes").read_text()
