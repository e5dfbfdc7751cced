"""Time-marked words: `utterance channel start duration word`, in seconds from the utterance's start."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pyfa.io.tables import write_lines


class TimedWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str


def write_ctm(path: Path, words: Iterable[TimedWord]) -> None:
    write_lines(path, (f"{w.utterance} 1 {w.start:.3f} {w.duration:.3f} {w.word}" for w in words))
