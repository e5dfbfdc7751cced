"""Run the commands of docs/new-corpus.md as they stand, on a small synthetic corpus in awkward paths."""

import csv
import os
import re
import subprocess

import numpy as np
import pytest

from pyfa.features import resample
from pyfa.io.audio import FULL_SCALE, write_audio
from pyfa.paths import ROOT
from pyfa.synth.articulation import draw_speaker
from pyfa.synth.phones import digit_phones
from pyfa.synth.voice import add_noise, speak

PEOPLE = [("man", "Male", 40), ("woman", "F", 30)] * 4 + [("boy", "m", 9), ("girl", "female", 8)] * 2


def record_corpus(folder):
    rng = np.random.default_rng(0)
    speakers, recordings = ["Speaker;Sex;Age"], ["Our recordings", "", "File;Speaker;Session;Text"]
    for number, (group, sex, age) in enumerate(PEOPLE):
        name, voice = f"{number:04}" if number else "l'é 1", draw_speaker(group, rng)
        speakers.append(f"{name};{sex};{age}")
        for take in range(9):
            words = rng.choice(["ONE", "TWO", "SIX", "OH"], 4).tolist()
            path = folder / "recordings" / name / f"day {take % 3}" / f"{take}.{'wav' if take else 'flac'}"
            path.parent.mkdir(parents=True, exist_ok=True)
            samples = FULL_SCALE * add_noise(speak(voice, digit_phones(words, rng), 16000, rng), 30, rng)
            rate = 16000 if take % 2 else 8000
            write_audio(path, resample(samples.astype(np.float32), 16000, rate), rate)
            path.with_suffix(".txt").write_text(f"{' '.join(words).capitalize()}.\n")
            recordings.append(f"{path.relative_to(folder)};{name};day {take % 3};{' '.join(words)}")
    for name, lines in (("speakers.csv", speakers), ("recordings.csv", recordings)):
        (folder / name).write_text("\n".join(lines), "utf-8-sig", newline="\r\n")


def results(path):
    with path.open() as file:
        return {
            (row["system"], row["group"], row["metric"]): row for row in csv.DictReader(file, delimiter="\t")
        }


@pytest.mark.slow
def test_the_walkthrough_ends_with_a_table_for_both_tasks(tmp_path):
    folder = tmp_path / "my corpus"
    record_corpus(folder)
    (tmp_path / "pyfa").symlink_to(ROOT)
    page = (ROOT / "docs/new-corpus.md").read_text("utf-8")
    commands = "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL))
    env = os.environ | {"HOME": str(tmp_path), "LC_ALL": "C"}
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    for table in ("wav.scp", "utt2spk", "utt2session"):
        assert (folder / "from_sheet" / table).read_bytes() == (folder / "all" / table).read_bytes()
    words = results(folder / "words_run/exp/results.tsv")
    assert words["si", "all", "wer"]["n"] == str(4 * 9 * 4)
    assert float(words["si", "all", "wer"]["value"]) < 15
    voices = results(folder / "voices_run/exp/results.tsv")
    assert int(voices["map", "all", "eer"]["n"]) == (folder / "voices/trials").read_bytes().count(b"\n")
    assert float(voices["map", "all", "eer"]["value"]) < 25
