"""DECODE and SCORES: a folder a system, with <set>.txt for each test set, and beside it what made that."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pyfa.errors import UserError
from pyfa.io.labels import parse_number
from pyfa.io.tables import Output, read_remarks, read_rows, read_table, read_text, shown, write_lines
from pyfa.io.tracking import exists, note_searched

SUFFIXES = (".txt", ".ctm", ".json")


class System(NamedTuple):
    """What a name means, for tables and figures."""

    name: str
    description: str
    table: str  # the title of the one that it belongs in
    family: str = ""
    size: int | None = None  # its classes, or its rank in the sweep
    variant: str = ""  # its later methods, or its normalisation
    is_headline: bool = True
    is_own: bool = False  # a recipe's user added it


def write_origin(output: Output, folder: Path, name: str, **facts: Any) -> None:
    write_lines(output(folder / f"{name}.json"), [json.dumps(facts, indent=1)])


def read_origin(folder: Path, name: str) -> dict[str, Any]:
    """Nothing for another toolkit's results."""
    return json.loads(read_text(folder / f"{name}.json")) if exists(folder / f"{name}.json") else {}


def write_weights(path: Path, weights: Mapping[str, Sequence[float]]) -> None:
    lines = (" ".join([name, *map(str, own)]) for name, own in weights.items())
    write_lines(path, ["system lm_weight penalty smoothing", *lines])


def read_weights(path: Path, name: str) -> tuple[float, float, float]:
    if not (row := read_table(path).get(name)):
        raise UserError(f"{shown(path)} has no line for {name}")
    try:
        lm_weight, penalty, smoothing = (parse_number(field, "weight") for field in row.fields)
        if min(lm_weight, smoothing) < 0:
            raise ValueError("only the penalty may be negative")
    except ValueError as error:
        raise UserError(f"{row.where}: expected '{name} lm_weight penalty smoothing': {error}") from None
    return lm_weight, penalty, smoothing


def by_name(tests: Sequence[Path], name: str | None) -> dict[str, Path]:
    named = {name or os.path.basename(os.path.abspath(path)): path for path in tests}
    if len(named) < len(tests):
        raise UserError("test sets go by their folders' names, which must differ")
    return named


def description_in(folder: Path | None) -> str:
    """What the speech is, such as "synthetic speech"."""
    return "; ".join(read_remarks(folder / "description")) if folder else ""


def merged_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """A note that holds for only some of the parts names its own."""
    each = (
        note if all(note in others for others in notes.values()) else f"{part}: {note}"
        for part, own in notes.items()
        for note in own
    )
    return list(dict.fromkeys(each))


@dataclass
class Plan:
    """What run.sh is to build, and the rows that the tables are to have. No modelling step reads it."""

    jobs: dict[str, Sequence[object]] = field(default_factory=dict)
    fold_jobs: dict[str, Sequence[object]] = field(default_factory=dict)
    rows: dict[str, list[str]] = field(default_factory=dict)  # system -> its test sets
    notes: list[str] = field(default_factory=list)

    def write(self, output: Output, folder: Path) -> None:
        tables: dict[str, Mapping[str, Sequence[object]]]
        tables = {"jobs": self.jobs, "jobs_in_folds": self.fold_jobs, "rows": self.rows}
        for name, table in tables.items():
            lines = (" ".join([key, *map(str, values)]) for key, values in table.items())
            write_lines(output(folder / name), lines)
        write_lines(output(folder / "notes"), self.notes)

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        jobs, rows = ({row.key: row.fields for row in read_rows(folder / name)} for name in ("jobs", "rows"))
        return cls(dict(jobs), {}, rows, read_remarks(folder / "notes"))

    @classmethod
    def for_report(
        cls, folder: Path | None, about: Path | None, results: Path, sets: Mapping[str, Path]
    ) -> "Plan":
        """With the notes on the data. Without a plan, the rows are all the results that are there."""
        notes = [
            note for own in filter(None, [about, *sets.values()]) for note in read_remarks(own / "notes")
        ]
        if folder:
            plan = cls.read(folder)
            return replace(plan, notes=list(dict.fromkeys(notes + plan.notes)))
        note_searched(results)
        systems = sorted(path for path in results.iterdir() if path.is_dir() and path.name[0] != ".")
        rows = {path.name: [name for name in sets if exists(path / f"{name}.txt")] for path in systems}
        if not any(rows.values()):
            raise UserError(f"{shown(results)} has no SYSTEM/SET.txt for the sets {', '.join(sets)}")
        return cls(rows=rows, notes=notes)

    def systems_of(self, test_set: str) -> list[str]:
        return [system for system, sets in self.rows.items() if test_set in sets]
