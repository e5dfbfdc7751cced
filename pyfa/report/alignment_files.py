"""The files of an alignment: a TextGrid for each recording, and tables of them all."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pyfa.asr.lexicon import SILENCE_PHONE
from pyfa.io.ctm import FAILED, AlignedWord, Alignment, Timed, ctm_line
from pyfa.io.tables import write_lines
from pyfa.io.textgrid import Interval, Tier, intervals_of
from pyfa.models.asr.corpus_aligning import AlignedRecording

KINDS = ("words", "phones")


class Checked(NamedTuple):
    """A row of utterances.csv."""

    file: str
    speaker: str
    start: float
    end: float
    status: str
    fit: float
    words: int
    left_out: int
    missing: int
    reason: str
    where: str


def checked(result: AlignedRecording) -> Iterator[Checked]:
    recording = result.recording
    if recording.fault:
        yield Checked(
            recording.name, "", 0.0, math.nan, FAILED, math.nan, 0, 0, 0, recording.fault, recording.name
        )
    for turn, own in zip(recording.turns, result.alignments, strict=True):
        span = turn.cut.start, turn.cut.end or result.seconds or math.nan
        counts = len(own.words) + len(own.left_out), len(own.left_out), len(own.missing)
        yield Checked(
            recording.name, turn.speaker, *span, own.status, own.fit, *counts, own.reason, turn.where
        )


def spoken(alignment: Alignment, kind: str) -> Sequence[Timed]:
    return (
        alignment.words if kind == "words" else [own for own in alignment.phones if own.word != SILENCE_PHONE]
    )


def tiers_of(result: AlignedRecording) -> list[Tier]:
    """A speaker's utterances that overlap take further tiers. `check` is there only if something is amiss."""
    tiers, pairs = [], list(zip(result.recording.turns, result.alignments, strict=True))
    for speaker in result.recording.tiers:
        lanes: list[list[Alignment]] = [[]]
        own_pairs = [pair for pair in pairs if pair[0].tier == speaker]
        for alignment in sorted(
            (own for _, own in own_pairs if own.words), key=lambda own: own.words[0].start
        ):
            free = (own for own in lanes if not own or _end(own[-1]) <= alignment.words[0].start + 1e-6)
            if (lane := next(free, None)) is None:
                lanes.append(lane := [])
            lane.append(alignment)
        for number, lane in enumerate(lanes, 1):
            for kind in KINDS:
                intervals = intervals_of(timed for own in lane for timed in spoken(own, kind))
                tiers.append(
                    Tier(f"{speaker} - " * bool(speaker) + kind + f" {number}" * (number > 1), intervals)
                )
        doubts = [interval for _, own in own_pairs for interval in intervals_of(own.doubts)]
        doubts += [
            Interval(turn.cut.start, turn.cut.end or result.seconds, own.reason)
            for turn, own in own_pairs
            if own.status == FAILED
        ]
        tiers += [Tier(f"{speaker} - check" if speaker else "check", _merged(doubts))] * bool(doubts)
    return tiers


def _end(alignment: Alignment) -> float:
    return alignment.words[-1].start + alignment.words[-1].duration


def _merged(intervals: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for own in sorted(intervals):
        if merged and own.start < (last := merged[-1]).end - 1e-6:
            merged[-1] = Interval(last.start, max(last.end, own.end), f"{last.text}; {own.text}")
        else:
            merged.append(own)
    return merged


class Sheet:
    """A CSV file whose text a spreadsheet shows as text, and never runs."""

    def __init__(self, path: Path, header: Sequence[str], files: ExitStack) -> None:
        file = path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        self._writer = csv.writer(files.enter_context(file), lineterminator="\n")
        self._writer.writerow(header)

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        self._writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else round(value, 4)
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def sheet_rows(result: AlignedRecording, kind: str) -> Iterator[tuple[Any, ...]]:
    """Words that have no place follow the others of their utterance, with no times."""
    for turn, alignment in zip(result.recording.turns, result.alignments, strict=True):
        owner = result.recording.name, turn.speaker
        for own in spoken(alignment, kind):
            assert isinstance(own, AlignedWord)
            yield *owner, own.start, own.start + own.duration, own.word, round(own.fit, 2), alignment.status
        for word in alignment.left_out if kind == "words" else ():
            yield *owner, "", "", word, "", alignment.status


def ctm_lines(result: AlignedRecording, kind: str) -> Iterator[str]:
    name = re.sub(r"\s", lambda space: quote(space[0]), result.recording.name)
    timed = sorted(
        (own for alignment in result.alignments for own in spoken(alignment, kind)), key=lambda own: own.start
    )
    return (f"{ctm_line(own._replace(utterance=name))}\n" for own in timed)


def write_missing_words(path: Path, counts: Counter[str], places: Mapping[str, str]) -> None:
    """A lexicon with the phones left blank, commonest word first."""
    head = "# Write each word's phones after it, and give this file as --lexicon. You may leave some blank."
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    write_lines(
        path, [head, *(f"{word}\t\t# said {counts[word]}×, first in {places[word]!r}" for word in ranked)]
    )
