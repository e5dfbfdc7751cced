import runpy
import sys

import numpy as np
import pytest
import yaml

from pyfa.io.audio import write_audio, write_sphere
from pyfa.paths import ROOT


@pytest.fixture
def local(tmp_path, monkeypatch, capsys):
    """Run a script of egs/*/local/ in this process, with settings by section, and return what it prints.

    A script that fails raises SystemExit with its message.
    """
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, **settings):
        (script,) = ROOT.glob(f"egs/*/local/{name}.py")
        (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
        monkeypatch.syspath_prepend(script.parent)
        monkeypatch.setattr(sys, "argv", [str(script), "--config", "settings.yaml", *map(str, arguments)])
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def table():
    """Read a table as a dict from each line's first field to the rest."""
    return lambda path: dict(line.split(" ", 1) for line in path.read_text().splitlines())


@pytest.fixture(scope="session")
def put():
    """Write a file and its folders: text if given, or else noise in the format of the file's suffix."""

    def write(path, text=None, *, seconds=0.1, rate=8000, channels=1):
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            path.write_bytes(text.encode())
            return None
        samples = np.random.default_rng(0).integers(-3000, 3000, (round(seconds * rate), channels))
        if path.suffix.lower() == ".sph":
            write_sphere(path, samples, rate, "pcm")
        else:
            write_audio(path, samples, rate)
        return samples

    return write
