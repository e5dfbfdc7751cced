"""exp/model.npz, moved away from its run, gives what the recipe gave."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import pyfa
from pyfa.errors import UserError
from pyfa.io.audio import write_audio
from pyfa.io.data_dir import DataDir
from pyfa.io.models import describe_model
from pyfa.io.tables import read_rows, read_table
from pyfa.paths import ROOT

pytestmark = pytest.mark.slow

# What some of a run's models hold, and a line that follows from the sizes in conftest.py.
DESCRIPTIONS = {
    "sre05": {
        "exp": ("robust verifier", "prior: 0.01"),
        "exp/ubm": ("back end", "means: float64 (16, 50)"),
        "exp/subspace/fa": ("back end", "basis: float32 (16, 50, 4)"),
    },
    "tidigits": {
        "exp": ("transcriber", "states_per_phone: 4"),
        "exp/final/si": ("recogniser", "hmm.gaussians: 2"),
        "exp/final/classes/2": ("classes", "weights: float64 (2, 8)"),
    },
}


def attempt(*arguments):
    code = "from pyfa.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def command(*arguments, status=0):
    done = attempt(*arguments)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else done.stdout


def check_verifier(folder, model):
    enroll, test = (DataDir(folder / "data/sre05" / part) for part in ("enroll", "test"))
    verifier, tried = pyfa.load(model), 0
    for row in read_rows(folder / "exp/scores/best/sre05.txt"):
        (known,), (key, score) = enroll.speaker_utterances[row.key], row.fields
        if (side := enroll.channel[known]) == test.channel[key]:
            files, expected, tried = (enroll.audio[known], test.audio[key]), float(score), tried + 1
            channel = "AB"[side]
            assert verifier.score(*files, channel) == pytest.approx(expected, abs=1e-3)
    assert tried >= 5
    ratio, decision = command("verify", model, *files, "--channel", channel).split()
    assert float(ratio) == pytest.approx(expected, abs=1e-3)
    assert decision == ("accept" if expected > np.log(9.9) else "reject")
    for prior, decision in ((1e-200, "reject"), (1 - 1e-15, "accept")):
        assert command("verify", model, *files, "--channel", channel, "--prior", prior).split()[1] == decision
    assert command("verify", model, files[0], "--channel", channel, files[1]).split()[0] == ratio
    with pytest.raises(UserError, match="must be 'A' or 'B', not 1"):
        verifier.score(*files, channel=1)
    assert "2 channels. Choose one" in command("verify", model, *files, status=1)
    assert "is for `pyfa verify`" in command("transcribe", model, files[0], status=1)
    with pytest.raises(UserError, match=r"silent\.wav: digital silence"):
        verifier.score(files[0], model.with_name("silent.wav"), channel)


def check_transcriber(folder, model):
    data, expected = DataDir(folder / "data/test"), read_table(folder / "exp/decode/best/test.txt")
    transcriber = pyfa.load(model)
    for keys in data.speaker_utterances.values():
        files = [data.audio[key] for key in keys]
        found = [[timed.word for timed in own] for own in transcriber.timed_words(files)]
        assert found == [expected[key].fields for key in keys]
    lines = [
        line.split("\t")
        for line in command("transcribe", "--one-speaker", "--times", model, *files).splitlines()
    ]
    batch = [row.fields for row in read_rows(folder / "exp/decode/best/test.ctm") if row.key in keys]
    assert [(float(start), word) for _, start, _, word in lines] == [(float(own[1]), own[3]) for own in batch]
    silent = model.with_name("silent.wav")
    assert (
        command("transcribe", model, silent, files[0])
        == f"{silent}\t\n{files[0]}\t{' '.join(transcriber.transcribe(files[0]))}\n"
    )
    assert transcriber.timed_words(files[0]) == transcriber.timed_words([files[0]])
    for options in [], ["--one-speaker"]:
        done = attempt("transcribe", model, "absent.wav", *options, *files, "gone.wav")
        assert (done.returncode, done.stdout) == (1, command("transcribe", model, *options, *files))
        assert all(name in done.stderr for name in ("absent.wav", "gone.wav"))
    assert "absent.wav" in command("transcribe", model, "absent.wav", status=1)
    assert "best *" in (folder / "exp/results.txt").read_text()


def check_stranded_transcriber(folder, out_dir):
    script = [sys.executable, ROOT / "steps/export_transcriber.py", "--weights", "exp/tuned/weights.txt"]
    subprocess.run([*script, "exp/lang", "exp/final/ssgmm2+sp", out_dir], cwd=folder, check=True)
    data, expected = DataDir(folder / "data/test"), read_table(folder / "exp/decode/ssgmm2+sp/test.txt")
    transcriber = pyfa.load(out_dir / "model.npz")
    assert all(transcriber.transcribe(data.audio[key]) == expected[key].fields for key in data.utterances)


def test_the_exported_model_gives_the_recipes_results(unbroken, tmp_path):
    model = tmp_path / "my model.npz"
    shutil.copy(unbroken.folder / "exp/model.npz", model)
    write_audio(tmp_path / "silent.wav", np.zeros(8000), 8000)
    {"sre05": check_verifier, "tidigits": check_transcriber}[unbroken.recipe](unbroken.folder, model)
    assert "sample_rate: 8000" in command("info", model)
    if unbroken.recipe == "tidigits":
        check_stranded_transcriber(unbroken.folder, tmp_path)


def test_every_stored_model_can_be_described(unbroken):
    described = {
        str(path.parent.relative_to(unbroken.folder)): describe_model(path)
        for path in unbroken.folder.glob("exp/**/*.npz")
    }
    for folder, (kind, line) in DESCRIPTIONS[unbroken.recipe].items():
        assert described[folder][:2] == ["format version: 2", f"holds: {kind}"]
        assert line in map(str.strip, described[folder])
    assert "not a pyfa model" in command("info", unbroken.folder / "exp/results.tsv", status=1)
