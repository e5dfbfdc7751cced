"""Results as rows of exp/results.tsv, and tables for people to read."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from pyfa.io.results import System
from pyfa.io.tables import write_lines

SCREEN_WIDTH = 100


class Result(NamedTuple):
    """One line of results.tsv. The interval is 95%; n counts trials, words or phones."""

    system: str
    test_set: str
    group: str
    metric: str
    value: float
    ci_low: float
    ci_high: float
    n: int

    @property
    def with_interval(self) -> str:
        return with_interval(self.value, self.ci_low, self.ci_high)


def with_interval(value: float, low: float, high: float, sign: str = "") -> str:
    digits = 1 if max(abs(low), abs(high)) >= 10 else 2
    interval = "" if math.isnan(low) else f" [{low:{sign}z.{digits}f}, {high:{sign}z.{digits}f}]"
    return f"{value:{sign}z.2f}{interval}"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: int = 1  # these go to the left, and the figures to the right

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]

        def line(cells: Sequence[str]) -> str:
            padded = (
                cell.ljust(width) if index < self.text_columns else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
            )
            return "  ".join(padded).rstrip()

        wrap = textwrap.TextWrapper(SCREEN_WIDTH, subsequent_indent="  ").fill
        rows = self.header, ["-" * width for width in widths], *self.rows
        return "\n".join([wrap(self.title), *map(line, rows), *map(wrap, self.notes)])


def write_tsv(path: Path, fields: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = ([f"{own:z.4f}" if isinstance(own, float) else str(own) for own in row] for row in rows)
    write_lines(path, map("\t".join, [fields, *cells]))


def screen_table(
    title: str,
    header: Sequence[str],
    figures: Mapping[System, Mapping[str, Sequence[str]]],
    notes: Sequence[str],
) -> Table:
    """Each system in words, with its figures for each test set. The words wrap to fit the screen."""
    has_sets = len({name for own in figures.values() for name in own}) > 1
    header = ["test set", *header] if has_sets else header
    lines = {
        system: [[name, *cells] if has_sets else cells for name, cells in own.items()]
        for system, own in figures.items()
    }
    columns = zip(header, *(row for own in lines.values() for row in own), strict=True)
    widths = [max(map(len, column)) for column in columns]
    room = SCREEN_WIDTH - sum(widths) - 2 * (len(widths) + 1)
    name_width = min(max(len("system"), *(len(system.name) for system in lines)), max(room // 2, 6))
    rows = [
        [name or "", words or "", *(cells or [""] * len(header))]
        for system, own in lines.items()
        for name, words, cells in zip_longest(
            textwrap.wrap(system.name, name_width),
            textwrap.wrap(system.description, max(room - name_width, 10)),
            own,
        )
    ]
    return Table(title, ["system", "what it is", *header], rows, notes, 3 if has_sets else 2)


def glossary(systems: Iterable[System], terms: Mapping[str, str]) -> list[Table]:
    meanings = [[system.name, system.description] for system in systems]
    return [
        Table("Systems", ["name", "what it is"], meanings, text_columns=2),
        Table("Terms", ["term", "meaning"], [list(own) for own in terms.items()], text_columns=2),
    ]
