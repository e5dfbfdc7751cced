"""Time-marked words: `utterance channel start duration word [confidence]`, in seconds from the start."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np

from pyfa.io.archive import Entry, Item
from pyfa.io.archive_jobs import ArchiveJob
from pyfa.io.tables import Output, write_lines, write_table


class Clock(NamedTuple):
    """Turns the number of an utterance's frame into the time at which that frame takes over from the last."""

    frame_seconds: float
    boundary_seconds: float
    start: float = 0.0

    def seconds(self, frames: np.ndarray) -> np.ndarray:
        return self.start + np.where(frames > 0, frames * self.frame_seconds + self.boundary_seconds, 0.0)


class TimedWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str

    @classmethod
    def each(cls, utterance: str, clock: Clock, names: Sequence[str], spans: np.ndarray) -> list[Self]:
        """From rows of an index into `names`, the first frame, and the frame after the last."""
        rows = zip(spans[:, 0].tolist(), clock.seconds(spans[:, 1:]).tolist(), strict=True)
        return [cls(utterance, start, end - start, names[index]) for index, (start, end) in rows]


class ConfidentWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str
    confidence: float  # the probability that it was said, among the alternatives that the search kept


class AlignedWord(NamedTuple):
    utterance: str
    start: float
    duration: float
    word: str
    fit: float  # NaN for general speech


Timed = TimedWord | ConfidentWord | AlignedWord
OK, PARTIAL, MISMATCH, FAILED = "ok", "partial", "mismatch", "failed"


class Alignment(NamedTuple):
    states: np.ndarray  # (T,): each frame's, or below 0 where it is in none of the model's
    words: Sequence[Timed]
    phones: Sequence[Timed]  # with silence
    fit: float = math.nan
    status: str = OK
    reason: str = ""  # for any other status
    doubts: Sequence[TimedWord] = ()  # the stretches to check, each with what is amiss
    left_out: Sequence[str] = ()  # the words that have no place
    missing: Sequence[str] = ()  # those that the lexicon lacks


def ctm_line(timed: Timed) -> str:
    start, end = round(timed.start, 3), round(timed.start + timed.duration, 3)
    line = f"{timed.utterance} 1 {start:.3f} {end - start:.3f} {timed.word}"
    return f"{line} {timed.confidence:.3f}" if isinstance(timed, ConfidentWord) else line


def write_ctm(path: Path, words: Iterable[Timed]) -> None:
    write_lines(path, map(ctm_line, words))


class AlignedPart(NamedTuple):
    """Of some utterances: where their states are, and their lines of each CTM file."""

    states: Mapping[str, Item]
    words: str
    phones: str

    @classmethod
    def written(cls, job: ArchiveJob, alignments: Iterable[tuple[str, Alignment]]) -> Self:
        words, phones = list[str](), list[str]()

        def states() -> Iterator[tuple[str, np.ndarray]]:
            for key, own in alignments:
                words.extend(f"{line}\n" for line in map(ctm_line, own.words))
                phones.extend(f"{line}\n" for line in map(ctm_line, own.phones))
                yield key, own.states

        return cls(job.keep(states()), "".join(words), "".join(phones))


def write_alignments(output: Output, folder: Path, parts: Iterable[AlignedPart]) -> None:
    with (
        output(folder / "words.ctm").open("w", encoding="utf-8") as words,
        output(folder / "phones.ctm").open("w", encoding="utf-8") as phones,
    ):
        places: dict[str, str] = {}
        for part in parts:
            words.write(part.words)
            phones.write(part.phones)
            places |= {key: cast(Entry, entry).location for key, entry in part.states.items()}
    write_table(output(folder / "states.scp"), places)
