"""A run's tables on disk: as text, Markdown, LaTeX, and the JSON that the report is made from."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from pyfa.io.tables import Output, read_text, write_lines
from pyfa.report.markup import as_latex, as_markdown
from pyfa.report.table import Table

TABLES_FILE, SUMMARY_FILE = "tables.json", "summary.txt"


def write_table_files(
    output: Output, folder: Path, summary: Table, tables: Sequence[Table], names: Sequence[Table]
) -> None:
    """`names` explain the systems and the terms."""
    write_lines(output(folder / SUMMARY_FILE), [summary.as_text()])
    write_lines(output(folder / "results.txt"), (f"\n{table.as_text()}" for table in (*tables, names[0])))
    write_lines(output(folder / "results.md"), ["\n\n".join(map(as_markdown, (*tables, names[0])))])
    write_lines(output(folder / "results.tex"), [r"% Needs \usepackage{booktabs}.", *map(as_latex, tables)])
    sections = {"Results": tables, "Names": names}
    write_lines(output(folder / TABLES_FILE), [json.dumps(sections, default=dataclasses.asdict)])


def read_tables(folder: Path) -> dict[str, list[Table]]:
    return {
        name: [Table(**own) for own in tables]
        for name, tables in json.loads(read_text(folder / TABLES_FILE)).items()
    }
