"""Time commands as processes of their own, held to some of the cores."""

import contextlib
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmark_layout import CONF, SCRIPTS

from pyfa.errors import UserError
from pyfa.io.tracking import note_read
from pyfa.paths import PACKAGE, ROOT
from pyfa.run.records import STORE
from pyfa.run.script import LIFELINE

Command = Sequence[object]

_PEAK_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
# These choose OpenBLAS's kernels, and could hold either side back.
_BLAS_CHOICES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int  # of the largest process


class Timing(NamedTuple):
    seconds: float  # with start-up
    start_up: float

    @property
    def work(self) -> float:
        """The seconds without start-up, or NaN if the work was too short to tell from it."""
        return self.seconds - self.start_up if self.seconds > self.start_up else math.nan


def depend_on_timed_code() -> None:
    """A step's record sees only its own modules, and a time is stale once the code that was timed changes."""
    files = [*PACKAGE.rglob("*.py"), *ROOT.glob("steps/*.py"), *ROOT.glob("conf/[as]*.yaml")]
    for path in (*files, *SCRIPTS.glob("*.py"), CONF / "cepstra.yaml", CONF / "phones.yaml"):
        note_read(path)


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Hold this thread, and the processes that it starts, to this many cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usable)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usable)


def measure(command: Command, cores: int) -> Usage:
    """Run a command on this machine, without this run's settings, stages or cluster."""
    kept = (LIFELINE, "PYFA_ROOT")
    environment = {key: value for key, value in os.environ.items() if key in kept or key[:5] != "PYFA_"}
    for name in _BLAS_CHOICES:
        environment.pop(name, None)
    environment["PYFA_CONFIG"] = os.devnull  # a recipe that is run within another starts from this file
    started = time.perf_counter()
    with pinned(cores), tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=environment, close_fds=False
        )
        _, process.returncode, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise UserError(f"{command[0]} failed:\n{log.read()[-2000:].decode(errors='replace')}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * _PEAK_UNIT_BYTES)


def empty_folder(folder: Path) -> Path:
    """With a store of its own, so that a step that writes here is never up to date."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / STORE).mkdir(parents=True)
    return folder


@dataclass(frozen=True)
class Stopwatch:
    clock: str
    repeats: int
    enough_seconds: float

    def best(self, run: Callable[[], float]) -> float:
        times = [run()]
        while len(times) < self.repeats and sum(times) < self.enough_seconds:
            times.append(run())
        return min(times)

    def time(self, least: Sequence[Command], whole: Sequence[Command], out_dir: Path) -> Timing:
        """Start-up is the time of the same commands on the least input. out_dir keeps the whole's output."""

        def run(commands: Sequence[Command]) -> float:
            empty_folder(out_dir)
            return sum(getattr(measure(command, cores=1), self.clock) for command in commands)

        run(least)  # compiles the kernels, on first use
        start_up = self.best(lambda: run(least))
        return Timing(self.best(lambda: run(whole)), start_up)
