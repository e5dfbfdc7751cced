import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pyfa.paths import ROOT


class Toy:
    """A copy of the toy recipe, in a path with a space and a quote."""

    def __init__(self, folder):
        self.folder = Path(shutil.copytree(Path(__file__).with_name("toy"), folder / "it's a toy"))
        self.caller = folder
        self.env = dict(os.environ)
        self.started = []
        shutil.copy(ROOT / "egs/sre05/cmd.sh", self.folder)
        path = shlex.quote(f"{Path(sys.executable).parent}:{ROOT / 'utils'}")
        (self.folder / "path.sh").write_text(f"export PATH={path}:$PATH\n")

    def start(self, *options, **popen):
        process = subprocess.Popen(
            [self.folder / "run.sh", *map(str, options)], cwd=self.caller, env=self.env, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True, **popen,
        )  # fmt: skip
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        output = process.communicate(timeout=180)[0]
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def run(self, *options, status=0, **popen):
        return self.finish(self.start(*options, **popen), status)

    def calls(self):
        """(iteration, process id) of each shard that was begun."""
        path = self.folder / "calls"
        return (
            [tuple(map(int, line.split())) for line in path.read_text().splitlines()] if path.exists() else []
        )

    def start_and_hold(self, iteration, *options):
        (self.folder / f"hold{iteration}").touch()
        process = self.start(*options)
        self.wait_until(
            lambda: any(call[0] == iteration for call in self.calls()) or process.poll() is not None
        )
        assert process.poll() is None, process.stdout.read()
        return process

    def release(self):
        for hold in self.folder.glob("hold*"):
            hold.unlink()

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @staticmethod
    def expected(numbers=(1, 2, 0.1, 7), seed=0):
        total = seed
        for _ in range(4):
            parts, total = [number / (1 + total) for number in numbers], 0
            for part in parts:
                total += part
        return f"seed {seed}: total {total}\n"


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path)
    yield toy
    toy.release()
    for process in toy.started:
        process.terminate()
        process.wait()
