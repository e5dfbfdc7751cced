"""What the timing tasks share, and the results that they leave for the reports."""

import json
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmark_layout import first_of
from kaldi_programs import Kaldi
from stopwatch import Command, Stopwatch, Timing

from pyfa.errors import UserError
from pyfa.io.tables import decode_file, read_text

WHOLE_SET = 2500  # utterances


class Comparison(NamedTuple):
    task: str
    peer: str
    ours: Timing
    theirs: Timing | None  # None if the peer is absent
    remark: str  # the work, and how well the outputs agree

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds if self.theirs else math.nan

    @property
    def ratio_of_work(self) -> float:
        """Without start-up."""
        return self.theirs.work / self.ours.work if self.theirs else math.nan


@dataclass(frozen=True)
class Bench:
    watch: Stopwatch
    ours: Path  # the folder for pyfa's output
    theirs: Path  # and for the peer's
    kaldi: Kaldi | None

    def time_pyfa(self, script: Path, data: Path, *inputs: object) -> Timing:
        """Time `script DATA INPUTS… OUT`."""
        least, whole = ([step_command(script, own, *inputs, self.ours)] for own in (first_of(data), data))
        return self.watch.time(least, whole, self.ours)

    def time_peer(self, commands: Callable[[Path], list[Command]], data: Path) -> Timing:
        """Time the commands that the function gives for a data directory."""
        return self.watch.time(commands(first_of(data)), commands(data), self.theirs)


def step_command(script: Path, *arguments: object) -> Command:
    return [sys.executable, script, "--nj=1", *arguments]


def read_output(path: Path) -> dict[str, str]:
    """A table that a timed command wrote. It will be deleted, so the step must not depend on it."""
    return {key: value for key, _, value in (line.partition(" ") for line in decode_file(path).splitlines())}


def require_agreement(task: str, what: str, difference: float, limit: float) -> str:
    """Refuse to compare the times of outputs that differ by more than the limit. Returns a remark."""
    if not difference <= limit:
        raise UserError(
            f"{task}: the outputs disagree, so their times are not compared: "
            f"{what} {difference:.2g}, and the limit is {limit:g}."
        )
    return f"{what} {difference:.2g} (limit {limit:g})"


def relative_difference(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Σ |a - b| / Σ |b| over the flattened arrays; infinite if their sizes differ."""
    if ours.size != theirs.size:
        return math.inf
    return float(np.abs(ours.ravel() - theirs.ravel()).sum() / np.abs(theirs).sum())


def figure_of(value: float) -> str:
    return "too short" if math.isnan(value) else f"{value:.2f}"


def read_comparisons(folder: Path, tasks: Iterable[str]) -> dict[str, Comparison]:
    return {
        task: Comparison(task, peer, Timing(*ours), theirs and Timing(*theirs), remark)
        for name in tasks
        for task, peer, ours, theirs, remark in json.loads(read_text(folder / f"{name}.json"))
    }
