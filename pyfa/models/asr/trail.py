"""What one pass over a shard leaves for the next, so that the next looks only where something was found."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from pyfa.runner import Runner

Model = TypeVar("Model")


@dataclass(frozen=True)
class Trail:
    """An array of marks for each shard: in files that begin with `stem`, or else in memory.

    Passes write to two places in turn, so a job that is run again finds what it found the first time.
    """

    stem: Path | None = None
    passes_done: int = 0
    held: dict[str, np.ndarray] = field(default_factory=dict)

    @contextmanager
    def marks(self, ids: Sequence[str], first: Callable[[], np.ndarray]) -> Iterator[np.ndarray]:
        """Those that the last pass left for these utterances, for this pass to change."""
        name = hashlib.sha1("\n".join(ids).encode()).hexdigest()
        last, own = (f"{name}.{(self.passes_done + step) % 2}" for step in (1, 0))
        if not self.passes_done:
            marks = first()
        else:
            marks = np.load(f"{self.stem}.{last}.npy") if self.stem else self.held[last].copy()
        yield marks
        if self.stem:
            np.save(f"{self.stem}.{own}.npy", marks)
        else:
            self.held[own] = marks


def iterate_in_rounds(
    runner: Runner,
    name: str,
    model: Model,
    rounds: Sequence[range],
    advance: Callable[[Model, int, Trail], Model],
) -> Model:
    """As Runner.iterate. Each round begins with no trail, so a killed step can go on from its start."""
    trail = Trail(runner.scratch())

    def advance_round(model: Model, index: int) -> Model:
        for done, iteration in enumerate(rounds[index]):
            model = advance(model, iteration, replace(trail, passes_done=done))
        return model

    return runner.iterate(name, model, len(rounds), advance_round)


def rounds_of(passes: int, length: Callable[[int], int]) -> list[range]:
    """`length` is given the number of passes before a round."""
    rounds = [range(0)]
    while (start := rounds[-1].stop) < passes:
        rounds.append(range(start, min(start + length(start), passes)))
    return rounds[1:]
