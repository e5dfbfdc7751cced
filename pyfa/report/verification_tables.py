"""The verification paper's Tables 1 to 4, the systems beyond them, and the paired gains."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.results import System
from pyfa.io.tables import read_rows
from pyfa.report.table import Result, Table, screen_table, with_interval

Published = Mapping[tuple[str, str], str]  # (system, test set) -> "minDCF / EER"

METRIC_NAMES = {"min_dcf": "minDCF", "eer": "EER"}
_CALIBRATION_NAMES = {"act_dcf": "actDCF", "cllr": "Cllr"}
_LEGEND = (
    "EER is in percent, the DCFs are × 100 and not normalised. Brackets hold 95% intervals over speakers."
)
TERMS = {
    "trial": "One test recording against one enrolled speaker, a model. In a target trial they are the same person.",
    "EER": "The equal error rate, in percent: where as many targets are missed as impostors are accepted.",
    "minDCF": "The least cost of 10 × misses + 99 × false alarms over all thresholds. Rejecting everything costs 10.",
    "actDCF": "The same cost at the threshold that a true log-likelihood ratio would take.",
    "Cllr": "How far scores are from true log-likelihood ratios, in bits. Saying nothing costs 1.",
    "[low, high]": "A 95% interval, from drawing the speakers again at random.",
    "UBM, MAP": "One GMM of all speech, and the adaptation of its means to a speaker.",
    "supervector": "All the means of an adapted GMM, as one vector.",
    "factor analysis, U": "U holds the directions in which a speaker's sessions differ. Each session's share is taken out.",
    "rank": "The number of U's directions.",
    "i-vector, PLDA": "A short vector for a whole session, and a model of how such vectors vary within and between speakers.",
    "SVM, nuisance projection": "A linear classifier of one speaker against others, and the removal of session directions first.",
    "cohort": "Background sessions that serve as impostors, to standardise scores.",
    "Z-, T-, ZT-norm": "Scores standardised by the model's on the cohort, by the test's against it, or by both in turn.",
    "adaptive S-norm": "The mean of Z- and T-norm, each from the highest cohort scores only.",
    "whole band, mel cepstra": "Features of their own, which keep all frequencies, with linear or mel filters.",
    "fusion": "A weighted sum of several systems' scores, calibrated as a log-likelihood ratio.",
}


class Gain(NamedTuple):
    """How much lower a system's error is than a baseline's, with a paired 95% interval."""

    system: str
    baseline: str
    test_set: str
    metric: str
    value: float
    ci_low: float
    ci_high: float


def read_published(path: Path) -> Published:
    """Lines of `system test_set min_dcf eer`, below a header."""
    figures = {}
    for row in list(read_rows(path))[1:]:
        if len(row.fields) != 3:
            raise UserError(f"{row.where}: expected 'system test_set min_dcf eer'")
        figures[row.key, row.fields[0]] = " / ".join(row.fields[1:])
    return figures


def summary(
    systems: Mapping[str, System], results: Sequence[Result], label: str, notes: Sequence[str]
) -> Table:
    cells = {(r.system, r.test_set, r.metric): r for r in results if r.group == "all"}
    shown = [own for own in systems.values() if own.is_headline] or list(systems.values())
    figures = {
        own: {
            test: [r.with_interval, f"{cells[row, test, 'min_dcf'].value:.2f}"]
            for (row, test, metric), r in cells.items()
            if (row, metric) == (own.name, "eer")
        }
        for own in shown
    }
    title = f"Equal error rate in percent, and least detection cost × 100{f' ({label})' * bool(label)}. Lower is better."
    more = [f"The report has all {len(systems)} rows."] * (len(shown) < len(systems))
    return screen_table(title, ["EER [95% interval]", "minDCF"], figures, [*notes, *more])


def full_tables(
    systems: Mapping[str, System],
    results: Sequence[Result],
    gains: Sequence[Gain],
    published: Published,
    label: str,
    notes: Sequence[str],
) -> list[Table]:
    """`label` says what the speech is, and goes into every title. The notes go below the last table."""
    cells = {(r.system, r.test_set, r.metric): r.with_interval for r in results if r.group == "all"}
    test_sets = list(dict.fromkeys(result.test_set for result in results))
    tables = [
        _table(
            title, [row for row, own in systems.items() if own.table == title], test_sets, cells, published
        )
        for title in sorted(
            {own.table for own in systems.values()}, key=lambda own: (own[:5] != "Table", own)
        )
    ]
    if rows := list(
        dict.fromkeys(result.system for result in results if result.metric in _CALIBRATION_NAMES)
    ):
        tables.append(_table("Calibrated systems", rows, test_sets, cells, {}, _CALIBRATION_NAMES))
    by_label = {
        (f"{r.system}, {r.group}", r.test_set, r.metric): r.with_interval
        for r in results
        if r.group != "all" and systems[r.system].is_headline
    }
    gain_cells = {
        (f"{g.system} over {g.baseline}", g.test_set, g.metric): with_interval(*g[4:])
        for g in gains
        if g.system in ("fa", "fa+zt", "best")
    }
    for title, own in {"By label": by_label, "Fall in error, with paired intervals": gain_cells}.items():
        tables += (
            [_table(title, list(dict.fromkeys(row for row, _, _ in own)), test_sets, own, {})] if own else []
        )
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
