"""Time-marked words: `utterance channel start duration word [confidence]`, in seconds from the start."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pyfa.io.archive import write_archive
from pyfa.io.tables import Output, write_lines


class TimedWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str

    @classmethod
    def each(
        cls, utterance: str, frame_seconds: float, names: Sequence[str], spans: np.ndarray
    ) -> list[Self]:
        """From rows of an index into `names`, the first frame, and the frame after the last."""
        return [
            cls(utterance, first * frame_seconds, (end - first) * frame_seconds, names[index])
            for index, first, end in spans.tolist()
        ]


class ConfidentWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str
    confidence: float  # the probability that it was said, among the alternatives that the search kept


class Alignment(NamedTuple):
    states: np.ndarray  # (T,): each frame's
    words: list[TimedWord]
    phones: list[TimedWord]  # with silence


def _line(timed: TimedWord | ConfidentWord) -> str:
    line = f"{timed.utterance} 1 {timed.start:.3f} {timed.duration:.3f} {timed.word}"
    return f"{line} {timed.confidence:.3f}" if isinstance(timed, ConfidentWord) else line


def write_ctm(path: Path, words: Iterable[TimedWord | ConfidentWord]) -> None:
    write_lines(path, map(_line, words))


def write_alignments(output: Output, folder: Path, alignments: Iterable[tuple[str, Alignment]]) -> None:
    with (
        output(folder / "words.ctm").open("w", encoding="utf-8") as words,
        output(folder / "phones.ctm").open("w", encoding="utf-8") as phones,
    ):

        def states() -> Iterator[tuple[str, np.ndarray]]:
            for key, own in alignments:
                words.writelines(f"{timed}\n" for timed in map(_line, own.words))
                phones.writelines(f"{timed}\n" for timed in map(_line, own.phones))
                yield key, own.states

        write_archive(output, folder / "states", states())
