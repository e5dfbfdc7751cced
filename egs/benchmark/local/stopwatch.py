"""Time commands as processes of their own, held to some of the cores."""

import contextlib
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.tracking import note_read
from pyfa.paths import PACKAGE, ROOT
from pyfa.run.records import STORE
from pyfa.run.script import LIFELINE

Command = Sequence[object]

_PEAK_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int  # of the largest process
    lines: list[tuple[float, str]]  # each printed line, after the seconds that it took to come


class Timing(NamedTuple):
    seconds: float  # without start-up; NaN if the work was too short to tell from it
    start_up: float


def depend_on_timed_code() -> None:
    """A step's record sees only its own modules, and a time is stale once the code that was timed changes."""
    for folder, pattern in ((PACKAGE, "**/*.py"), (ROOT, "steps/*.py"), (ROOT, "conf/[as]*.yaml")):
        for path in sorted(folder.glob(pattern)):
            note_read(path, by_content=True)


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
    lines, started = [], time.perf_counter()
    with pinned(cores):
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment | {"PYFA_CONFIG": os.devnull},
            close_fds=False,
        )
    with process:
        previous = started
        for line in process.stdout or ():
            now = time.perf_counter()
            lines.append((now - previous, line.decode(errors="replace").rstrip()))
            previous = now
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    if status:
        raise UserError("\n".join([f"{command[0]} failed:", *(line for _, line in lines[-15:])]))
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * _PEAK_UNIT_BYTES, lines)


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
        seconds = self.best(lambda: run(whole)) - start_up
        return Timing(seconds if seconds > 0 else math.nan, start_up)

    def time_call(self, function: Callable[[], object]) -> float:
        clock = time.perf_counter if self.clock == "wall" else time.process_time

        def run() -> float:
            started = clock()
            function()
            return clock() - started

        with pinned(1):
            return self.best(run)
