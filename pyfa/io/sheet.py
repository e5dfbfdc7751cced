"""Tables with a header row, as spreadsheets save them: CSV, TSV and workbooks."""

import io
import logging
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import decode_text, read_bytes, shown
from pyfa.io.tracking import note_read

logger = logging.getLogger(__name__)

MAX_COLUMNS, MAX_CELLS = 1000, 100_000_000
MAX_WORKBOOK_BYTES = 2**29  # unpacked
_DELIMITERS = "\t,;|"
_HEADER_WITHIN_LINES = 20
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
# Most programs quote no cell of a TSV file, so a quote that does not enclose its cell is text.
_TSV_QUOTES = re.compile(r'(?<![^\t\n]) *(?:"(?:[^"\t]|"")*"(?= *(?:[\t\n]|\Z))|("[^\t\n]*))')

Records = list[tuple[int, list[str]]]  # each row's line and cells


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
    note_read(path)
    content, name = read_bytes(path), shown(path)
    names = {name: column for column, others in columns.items() for name in (column, *others)}

    def matches(titles: list[str]) -> int:
        found = [names[title] for title in map(plain_title, titles) if title in names]
        return len(found) if set(found).issuperset(required) else 0

    if content.startswith(_WORKBOOKS):
        delimiter, sheets = "", _workbook(content, name)
    else:
        delimiter, sheets = _delimited(decode_text(content, path), name, matches)
    tables = [
        own[i:] for own in sheets for i, (_, cells) in enumerate(own[:_HEADER_WITHIN_LINES]) if matches(cells)
    ]
    if not tables:
        raise UserError(
            f"{name}:1: no header row names the columns {' and '.join(required)}, "
            "separated by commas, semicolons or tabs"
        )
    if len(tables) > 1 and not delimiter:
        raise UserError(f"{name}: more than one of its tables has these columns. Put the rows into one")
    (start, titles), *records = tables[0]
    header = [names.get(plain_title(title)) for title in titles]
    faults = [
        f"{name}:{start}: more than one column gives the {own}" for own in columns if header.count(own) > 1
    ]
    if unused := [title for title, column in zip(titles, header, strict=True) if title and not column]:
        logger.warning("Columns not used: %s. The known ones are %s", ", ".join(unused), ", ".join(columns))

    rows = []
    width = max(index for index, title in enumerate(titles) if title) + 1
    for line, cells in records:
        where = f"{name}:{line}"
        if delimiter and any(cells[width:]):
            faults.append(f"{where}: more cells than columns. Put a cell that holds {delimiter!r} in quotes")
        elif delimiter and any(
            cell.partition("\n")[2].count(delimiter) >= max(1, width - 1) for cell in cells
        ):
            faults.append(f"{where}: a quote that opens here takes in the next rows")
        elif any(cells):
            known = {column: cell for column, cell in zip(header, cells, strict=False) if column and cell}
            faults += [f"{where}: the {column} is empty" for column in required if column not in known]
            rows.append(SheetRow(where, known, delimiter == ";"))
    raise_faults(faults or ([] if rows else [f"{name}: there are no rows under the header"]))
    return rows


def plain_title(title: str) -> str:
    """'Start (s)' and 'Speaker_ID' become 'start' and 'speakerid'."""
    return re.sub(r"\((s|sec|seconds|years)\)|[\W_]", "", title.lower())


def _workbook(content: bytes, name: str) -> list[Records]:
    import pandas as pd
    from python_calamine import CalamineError

    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(b"PK") else []
        if sum(part.file_size for part in parts) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{name}: past the limit of 512 MB for an unpacked workbook. Save it as CSV")
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except (CalamineError, zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise UserError(
            f"{name}: not a workbook that can be read ({error}). Save it as .xlsx or CSV"
        ) from None
    return [list(_numbered(sheet.to_numpy().tolist(), 1, "\0")) for sheet in sheets.values()]


def _delimited(text: str, name: str, matches: Callable[[list[str]], int]) -> tuple[str, list[Records]]:
    """The delimiter that shows the most known columns in the header, and the rows from there on."""
    import pandas as pd

    lines = text.split("\n")
    best = (max((matches(line.split(own, MAX_COLUMNS)), own) for own in _DELIMITERS) for line in lines)
    headers = ((i, own) for i, (found, own) in zip(range(_HEADER_WITHIN_LINES), best, strict=False) if found)
    start, delimiter = next(headers, (0, ""))
    if not delimiter:
        return ",", []
    line, widest = lines[start], max(own.count(delimiter) for own in lines[start:]) + 1
    width = line.count(delimiter) + widest
    if line.count(delimiter) >= MAX_COLUMNS or width > 2 * MAX_COLUMNS:
        raise UserError(f"{name}: past the limit of {MAX_COLUMNS:,} columns")
    if len(lines) * widest > MAX_CELLS:
        raise UserError(f"{name}: past the limit of {MAX_CELLS:,} cells, with each row as wide as the widest")
    body = "\n".join(lines[start:])
    if delimiter == "\t":
        body = _TSV_QUOTES.sub(
            lambda cell: '"{}"'.format(cell[1].replace('"', '""')) if cell[1] else cell[0], body
        )
    options = {"names": range(width), "dtype": str, "na_filter": False, "skip_blank_lines": False}
    try:
        table = pd.read_csv(
            io.StringIO(body), sep=delimiter, skipinitialspace=True, index_col=False, **options
        )
    except pd.errors.ParserError as error:
        row = re.search(r"row (\d+)", str(error))
        raise UserError(
            f"{name}:{start + 1 + int(row[1] if row else 0)}: a quote opens here or below, and never closes. "
            "Inside a quoted cell, write each quote twice"
        ) from None
    return delimiter, [list(_numbered(table.fillna("").to_numpy().tolist(), start + 1, "\n"))]


def _numbered(rows: list[list[str]], line: int, line_end: str) -> Iterator[tuple[int, list[str]]]:
    for cells in rows:
        yield line, [cell.strip() for cell in cells]
        line += 1 + "".join(cells).count(line_end)
