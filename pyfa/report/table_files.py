"""A run's tables on disk: as text, Markdown, LaTeX, and the JSON that the report is made from."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from pyfa.io.tables import read_text, write_lines
from pyfa.report.markup import as_latex, as_markdown
from pyfa.report.table import Table

TABLES_FILE = "tables.json"


def write_table_files(output: Callable[[Path], Path], folder: Path, tables: Sequence[Table]) -> None:
    """`output` is a step's."""
    write_lines(output(folder / "results.txt"), (f"\n{table.as_text()}" for table in tables))
    write_lines(output(folder / "results.md"), ["\n\n".join(map(as_markdown, tables))])
    write_lines(output(folder / "results.tex"), [r"% Needs \usepackage{booktabs}.", *map(as_latex, tables)])
    write_lines(output(folder / TABLES_FILE), [json.dumps(list(map(dataclasses.asdict, tables)))])


def read_tables(folder: Path) -> list[Table]:
    return [Table(**fields) for fields in json.loads(read_text(folder / TABLES_FILE))]
