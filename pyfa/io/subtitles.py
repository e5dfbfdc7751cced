"""Timed words as SubRip subtitles."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from pyfa.io.ctm import Timed
from pyfa.io.tables import write_lines

_LINE_CHARACTERS, _CUE_CHARACTERS = 42, 76
_CUE_SECONDS, _PAUSE_SECONDS = 7.0, 0.7
_NO_MARKUP = str.maketrans("<>{}", "‹›()")  # players take these for tags, and have no escape


def write_srt(path: Path, words: Sequence[Timed]) -> None:
    lines = []
    for number, cue in enumerate(_cues(words), 1):
        text = " ".join(word.word for word in cue).translate(_NO_MARKUP)
        lines += [str(number), f"{_stamp(cue[0].start)} --> {_stamp(_end(cue[-1]))}"]
        lines += [*textwrap.wrap(text, _LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False), ""]
    write_lines(path, lines)


def _cues(words: Sequence[Timed]) -> Iterator[Sequence[Timed]]:
    """A cue ends at a long pause or, when it is full, at the longest pause in its second half."""
    pauses = [later.start - _end(word) for word, later in pairwise(words)] + [_PAUSE_SECONDS]
    first = 0
    for index, word in enumerate(words):
        while first < index and (
            sum(len(own.word) + 1 for own in words[first : index + 1]) > _CUE_CHARACTERS
            or _end(word) - words[first].start > _CUE_SECONDS
        ):
            last = max(range((first + index) // 2, index), key=lambda own: (round(pauses[own], 2), own))
            yield words[first : last + 1]
            first = last + 1
        if pauses[index] >= _PAUSE_SECONDS:
            yield words[first : index + 1]
            first = index + 1


def _end(word: Timed) -> float:
    return word.start + word.duration


def _stamp(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"
