"""What the timing tasks share, and the results that they leave for the reports."""

import json
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from stopwatch import Command, Stopwatch, Timing

from pyfa.errors import UserError
from pyfa.io.tables import decode_file, read_rows, read_text, write_lines

HERE = Path(__file__).parent
WHOLE_SET = 2500  # utterances
SPEED_UP_TARGETS = {
    "mfcc": 2,
    "ubm_stats": 8,
    "u_iteration": 10,
    "train_pass": 3,
    "decode": 5,
    "decode_stranded": 2,
}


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
    def ratio_with_start_up(self) -> float:
        return sum(self.theirs) / sum(self.ours) if self.theirs else math.nan


@dataclass(frozen=True)
class Bench:
    watch: Stopwatch
    scratch: Path

    @property
    def ours(self) -> Path:
        """The folder for pyfa's output."""
        return self.scratch / "pyfa"

    @property
    def theirs(self) -> Path:
        return self.scratch / "peer"

    def time_pyfa(self, *arguments: object) -> Timing:
        """Time a job of run_pyfa_task.py."""
        command: Command = [sys.executable, HERE / "run_pyfa_task.py", *arguments, self.ours]
        return self.watch.time([[*command, "--first"]], [command], self.ours)

    def first_line(self, scp: Path) -> Path:
        """Write a list of the first utterance alone."""
        row = next(read_rows(scp))
        write_lines(self.scratch / "first.scp", [f"{row.key} {row.value}"])
        return self.scratch / "first.scp"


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


def write_comparisons(path: Path, comparisons: Iterable[Comparison]) -> None:
    write_lines(path, [json.dumps(list(comparisons), indent=1)])


def read_comparisons(folder: Path, tasks: Iterable[str]) -> dict[str, Comparison]:
    return {
        task: Comparison(task, peer, Timing(*ours), theirs and Timing(*theirs), remark)
        for name in tasks
        for task, peer, ours, theirs, remark in json.loads(read_text(folder / f"{name}.json"))
    }
