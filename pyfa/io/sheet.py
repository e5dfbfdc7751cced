"""CSV and TSV tables with a header row, as spreadsheets save them."""

import csv
import io
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import read_text, shown

logger = logging.getLogger(__name__)

_DELIMITERS = "\t,;|"
_HEADER_WITHIN_LINES = 20


class SheetRow(NamedTuple):
    where: str  # file:line
    cells: dict[str, str]  # by column; empty cells are left out
    decimal_comma: bool


def read_sheet(
    path: Path, columns: Mapping[str, Collection[str]], required: Collection[str]
) -> list[SheetRow]:
    """The rows under the header, which is the first line that names the required columns.

    `columns` gives each column's other names. Names match in any letter case and order.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{shown(path)}: save the sheet as CSV UTF-8, and give that file")
    lines = io.StringIO(read_text(path)).readlines()
    names = {name: column for column, others in columns.items() for name in (column, *others)}
    start, delimiter, titles = _find_header(path, lines, names, required)
    header = [names.get(plain_title(title)) for title in titles]
    faults = [
        f"{shown(path)}:{start}: more than one column gives the {column}"
        for column in columns
        if header.count(column) > 1
    ]
    if unused := [
        title for title, column in zip(titles, header, strict=True) if title.strip() and not column
    ]:
        logger.warning("Columns not used: %s. The known ones are %s", ", ".join(unused), ", ".join(columns))

    rows = []
    width = max(index for index, title in enumerate(titles) if title.strip()) + 1
    for where, cells in _records(path, lines, start, delimiter):
        if any(cells[width:]):
            faults.append(f"{where}: more cells than columns. Put a cell that holds {delimiter!r} in quotes")
        elif any(cell.partition("\n")[2].count(delimiter) >= max(1, width - 1) for cell in cells):
            faults.append(f"{where}: a quote that opens here takes in the next rows")
        elif any(cells):
            known = {column: cell for column, cell in zip(header, cells, strict=False) if column and cell}
            faults += [f"{where}: the {column} is empty" for column in required if column not in known]
            rows.append(SheetRow(where, known, delimiter == ";"))
    raise_faults(faults or ([] if rows else [f"{shown(path)}: there are no rows under the header"]))
    return rows


def plain_title(title: str) -> str:
    """'Start (s)' and 'Speaker_ID' become 'start' and 'speakerid'."""
    return re.sub(r"\((s|sec|seconds|years)\)|[\W_]", "", title.lower())


def _find_header(
    path: Path, lines: list[str], names: Mapping[str, str], required: Collection[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], start=1):
        candidates = [
            (sum(plain_title(title) in names for title in titles), delimiter, titles)
            for delimiter in _DELIMITERS
            for titles in csv.reader(
                [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
            )
            if {names.get(plain_title(title)) for title in titles}.issuperset(required)
        ]
        if candidates:
            return number, *max(candidates)[1:]
    raise UserError(
        f"{shown(path)}:1: no header row names the columns {' and '.join(required)}, "
        "separated by commas, semicolons or tabs"
    )


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(
        (line.rstrip(" \n") + "\n" for line in lines[start:]),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    name, line = shown(path), start + 1
    try:
        for cells in reader:
            yield f"{name}:{line}", [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{name}:{line}: {error}. Inside a quoted cell, write each quote twice") from None
