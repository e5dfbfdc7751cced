"""Praat's TextGrid files."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.ctm import Timed
from pyfa.io.tables import read_text, shown, write_lines

# Praat reads only the texts and numbers, and takes all else for comment, in its long and short forms.
# praatio's reader drops minus signs, and the rest of a file that is cut short.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<![^\s=])([-+]?\.?\d[^\s"]*)')
_DECIMALS = 4


class Interval(NamedTuple):
    start: float
    end: float
    text: str
    line: int = 0


class Tier(NamedTuple):
    name: str
    intervals: Sequence[Interval]


def read_textgrid(path: Path) -> list[Tier]:
    """The interval tiers, with the intervals that hold text."""
    fields = _Fields(path)
    if not re.match(r'\s*(File type\s*=\s*)?"ooTextFile', fields.content):
        raise UserError(f"{shown(path)}: not a TextGrid. In Praat, choose 'Save as text file'")
    fields.text()
    if fields.text() != "TextGrid":
        raise UserError(f"{shown(path)}: it is one of Praat's files, but not a TextGrid")
    fields.numbers(2)
    tiers = []
    for _ in range(0 if "<absent>" in fields.content[:500] else int(fields.numbers(1)[0])):
        has_intervals, name, intervals = fields.text() == "IntervalTier", fields.text().strip(), []
        for _ in range(int(fields.numbers(3)[2])):
            times, text = fields.numbers(1 + has_intervals), fields.text().strip()
            if has_intervals and text:
                intervals.append(Interval(times[0], times[1], text, fields.line))
        tiers += [Tier(name, intervals)] * has_intervals
    if next(fields.tokens, None):
        raise fields.fault("there is more here than the sizes above allow")
    return tiers


class _Fields:
    def __init__(self, path: Path) -> None:
        self._path, self.content, self.line = path, read_text(path), 1
        self.tokens = self._tokens()

    def _tokens(self) -> Iterator[re.Match[str]]:
        place = 0
        for token in _TOKEN.finditer(self.content):
            self.line, place = self.line + self.content.count("\n", place, token.start()), token.start()
            if token.lastindex:
                yield token

    def fault(self, cause: str) -> UserError:
        return UserError(f"{shown(self._path)}:{self.line}: {cause}")

    def _next(self, group: int, kind: str) -> str:
        if not (token := next(self.tokens, None)):
            raise self.fault("the TextGrid is cut short")
        if token[group] is None:
            raise self.fault(f"expected {kind}, found {token[0][:40]}")
        return token[group]

    def text(self) -> str:
        return self._next(1, "a text in quotes").replace('""', '"')

    def numbers(self, count: int) -> list[float]:
        return [self._number(self._next(2, "a number")) for _ in range(count)]

    def _number(self, typed: str) -> float:
        try:
            if math.isfinite(value := float(typed.replace(",", "."))):
                return value
        except ValueError:
            pass
        raise self.fault(f"expected a number, found {typed[:40]}")


def intervals_of(words: Iterable[Timed]) -> list[Interval]:
    return [Interval(own.start, own.start + own.duration, own.word) for own in words]


def write_textgrid(path: Path, seconds: float, tiers: Sequence[Tier]) -> None:
    """In the long form. Each tier's intervals are in order, and the gaps between them become empty ones."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {seconds}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers, 1):
        whole = list(_without_gaps(intervals, seconds))
        fields = 'class = "IntervalTier"', f"name = {_quoted(name)}", "xmin = 0", f"xmax = {seconds}"
        lines.append(_item(1, f"item [{number}]:", *fields, f"intervals: size = {len(whole)}"))
        lines += (
            _item(2, f"intervals [{index}]:", f"xmin = {start}", f"xmax = {end}", f"text = {_quoted(text)}")
            for index, (start, end, text) in enumerate(whole, 1)
        )
    write_lines(path, lines)


def _item(depth: int, *lines: str) -> str:
    return "    " * depth + f"\n{'    ' * (depth + 1)}".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _without_gaps(intervals: Iterable[Interval], seconds: float) -> Iterator[tuple[float, float, str]]:
    """Rounded, so that neighbours meet exactly."""
    last = 0.0
    for start, end, text, _ in intervals:
        start, end = max(round(float(start), _DECIMALS), last), round(float(end), _DECIMALS)
        if start < (end := seconds if end > seconds - 10**-_DECIMALS else end):
            yield from [(last, start, "")] * (last < start)
            yield start, (last := end), text
    yield from [(last, seconds, "")] * (last < seconds)
