"""+fine's longer models must not cost a run its other systems."""

import subprocess

from pyfa.run.paths import ROOT

SETTINGS = """
systems: [si, si+fine]
synth: {men: 2, women: 2, boys: 0, girls: 0, utterances: 8}
features: {frame_length_ms: 40, frame_shift_ms: 20}
front_ends: {fine: {frame_length_ms: 30}}
fine: {states_per_phone: 10}
"""


def test_fine_is_left_out_where_the_speech_is_too_fast_for_it(tmp_path):
    (tmp_path / "fast.yaml").write_text(SETTINGS)
    command = [ROOT / "egs/tidigits/run.sh", "--work-dir=.", "--config=fast.yaml", "--stop-stage=2"]
    subprocess.run(command, cwd=tmp_path, check=True)
    plan = tmp_path / "exp/final/train/plan"
    assert (plan / "reported").read_text() == "si\n"
    assert "too short for fine.states_per_phone" in (plan / "notes").read_text()
