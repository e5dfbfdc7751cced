"""Results as rows of exp/results.tsv, and tables for people to read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pyfa.io.tables import read_text, write_lines
from pyfa.io.tracking import exists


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
        return f"{self.value:.2f} [{self.ci_low:.2f}, {self.ci_high:.2f}]"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def as_text(self) -> str:
        """Aligned columns: the first to the left, the figures to the right."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]

        def line(cells: Sequence[str]) -> str:
            figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
            return "  ".join([cells[0].ljust(widths[0]), *figures]).rstrip()

        rule = ["-" * width for width in widths]
        return "\n".join([self.title, line(self.header), line(rule), *map(line, self.rows), *self.notes])


def write_results(path: Path, results: Iterable[Result]) -> None:
    def line(result: Result) -> str:
        return "\t".join([*result[:4], *(f"{number:.4f}" for number in result[4:7]), str(result.n)])

    write_lines(path, ["\t".join(Result._fields), *map(line, results)])


def read_remarks(path: Path) -> list[str]:
    """The lines of an optional file such as data/description or data/notes."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()] if exists(path) else []
