"""The verification paper's Tables 1 to 4, the systems beyond them, and the paired gains."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.tables import read_rows, write_lines
from pyfa.report.table import Result, Table

Published = Mapping[tuple[str, str], str]  # (system, test set) -> "minDCF / EER"

METRIC_NAMES = {"min_dcf": "minDCF", "eer": "EER"}
_CALIBRATION_NAMES = {"act_dcf": "actDCF", "cllr": "Cllr"}
# A row goes to the first table whose pattern it fits.
_TABLES = {
    "Table 1. The MAP baseline": r"map(\+z?t?)?",
    "Table 2. Factor analysis by the rank of U": r"fa_r\d+",
    "Table 3. Factor analysis": r"fa(\+z?t?)?",
    "Table 4. An SVM on compensated supervectors": r"svm(\+z?t?)?",
    "Systems that the paper gives no figures for": r".*",
}
_LEGEND = (
    "EER is in percent, the DCFs are × 100 and not normalised. Brackets hold 95% intervals over speakers."
)


class Gain(NamedTuple):
    """How much lower a system's error is than a baseline's, with a paired 95% interval."""

    system: str
    baseline: str
    test_set: str
    metric: str
    value: float
    ci_low: float
    ci_high: float


def write_gains(path: Path, gains: Iterable[Gain]) -> None:
    lines = ("\t".join([*gain[:4], *(f"{number:.4f}" for number in gain[4:])]) for gain in gains)
    write_lines(path, ["\t".join(Gain._fields), *lines])


def read_published(path: Path) -> Published:
    """Lines of `system test_set min_dcf eer`, below a header."""
    figures = {}
    for row in list(read_rows(path))[1:]:
        if len(row.fields) != 3:
            raise UserError(f"{row.where}: expected 'system test_set min_dcf eer'")
        figures[row.key, row.fields[0]] = " / ".join(row.fields[1:])
    return figures


def paper_tables(
    results: Sequence[Result], gains: Sequence[Gain], published: Published, label: str, notes: Sequence[str]
) -> list[Table]:
    """`label` says what the speech is, and goes into every title. The notes go below the last table."""
    cells = {(r.system, r.test_set, r.metric): r.with_interval for r in results if r.group == "all"}
    test_sets = list(dict.fromkeys(result.test_set for result in results))
    remaining = list(dict.fromkeys(result.system for result in results))
    tables = []
    for title, pattern in _TABLES.items():
        if rows := [system for system in remaining if re.fullmatch(pattern, system)]:
            remaining = [system for system in remaining if system not in rows]
            tables.append(_table(title, rows, test_sets, cells, published))
    if rows := list(
        dict.fromkeys(result.system for result in results if result.metric in _CALIBRATION_NAMES)
    ):
        tables.append(_table("Calibrated systems", rows, test_sets, cells, {}, _CALIBRATION_NAMES))

    gain_cells = {
        (
            f"{g.system} over {g.baseline}",
            g.test_set,
            g.metric,
        ): f"{g.value:.2f} [{g.ci_low:.2f}, {g.ci_high:.2f}]"
        for g in gains
        if g.system in ("fa", "fa+zt", "best")
    }
    if rows := list(dict.fromkeys(row for row, _, _ in gain_cells)):
        tables.append(_table("Fall in error, with paired intervals", rows, test_sets, gain_cells, {}))
    legend = [_LEGEND]
    if any("paper" in table.header for table in tables):
        legend.append("paper: the published minDCF / EER on that year's male trials (Matrouf, 2012).")
    tables[-1] = replace(tables[-1], notes=["", *legend, *notes])
    return [replace(table, title=f"{table.title} ({label})") if label else table for table in tables]


def _table(
    title: str,
    rows: Sequence[str],
    test_sets: Sequence[str],
    cells: Mapping[tuple[str, str, str], str],
    published: Published,
    metrics: Mapping[str, str] = METRIC_NAMES,
) -> Table:
    columns = [["system", *rows]]
    for test_set in test_sets:
        for metric, name in metrics.items():
            columns.append([f"{test_set} {name}", *(cells.get((row, test_set, metric), "") for row in rows)])
        if any((row, test_set) in published for row in rows):
            columns.append(["paper", *(published.get((row, test_set), "") for row in rows)])
    header, *body = zip(*columns, strict=True)
    return Table(title, header, body)
