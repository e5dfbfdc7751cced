"""The verification paper's Tables 1 to 4, the systems beyond them, and the paired gains."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.results import System
from pyfa.io.tables import read_rows
from pyfa.report.table import Result, Table, screen_table, with_interval
from pyfa.report.verification_measures import Gain

Published = Mapping[tuple[str, str], str]  # (system, test set) -> "minDCF / EER"

METRIC_NAMES = {"min_dcf": "minDCF", "eer": "EER"}
_OF_RATIOS = {
    "Calibrated systems": {"act_dcf": "actDCF", "cllr": "Cllr", "min_cllr": "minCllr"},
    "Errors in percent at the threshold of the settings `decision`": {
        "miss": "misses",
        "false_alarm": "false alarms",
    },
}
_LEGEND = (
    "EER is in percent, the DCFs are × 100 and not normalised. Brackets hold 95% intervals over speakers."
)
TERMS = {
    "trial": "One test recording against one enrolled speaker. In a target trial they are the same person.",
    "EER": "The equal error rate, in percent: where targets are missed as often as impostors are accepted.",
    "minDCF": "The least 10 × P(miss) + 99 × P(false alarm) of any threshold. Rejecting everything costs 10.",
    "actDCF": "The same cost at the threshold that a true log-likelihood ratio would take.",
    "Cllr": "How far scores are from true log-likelihood ratios, in bits. Saying nothing costs 1.",
    "minCllr": "Cllr after the best calibration for these very trials. The gap is what calibration loses.",
    "Tippett plot": "For each ratio, the share of targets that lie below it and of impostors that lie above.",
    "[low, high]": "A 95% interval, from drawing the speakers again at random.",
    "UBM, MAP": "One GMM of all speech, and the adaptation of its means to a speaker.",
    "supervector": "All the means of an adapted GMM, as one vector.",
    "U, rank": "The directions in which one speaker's sessions differ, and their number.",
    "factor analysis": "Estimates each session's share along U, and takes it out.",
    "i-vector": "A short vector for a whole session.",
    "PLDA": "A model of how such vectors vary within and between speakers.",
    "SVM": "A linear classifier of one speaker against others.",
    "nuisance projection": "The removal of session directions before the SVM is trained.",
    "cohort": "Background sessions that serve as impostors, to standardise scores.",
    "Z-, T-, ZT-norm": "Standardise by the model's scores on the cohort, by the test's, or by both in turn.",
    "adaptive S-norm": "The mean of Z- and T-norm, each from the highest cohort scores only.",
    "whole band, mel cepstra": "Features that keep all frequencies, with linear or mel filters.",
    "fusion": "A weighted sum of several systems' scores, calibrated as a log-likelihood ratio.",
}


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
    overall = [result for result in results if result.group == "all"]
    costs = {(r.system, r.test_set): r.value for r in overall if r.metric == "min_dcf"}
    shown = [system for system in systems.values() if system.is_headline] or list(systems.values())
    figures: dict[System, dict[str, list[str]]] = {system: {} for system in shown}
    for r in overall:
        if r.metric == "eer" and systems[r.system] in figures:
            figures[systems[r.system]][r.test_set] = [r.with_interval, f"{costs[r.system, r.test_set]:.2f}"]
    title = _labelled("Equal error rate in percent, and least detection cost × 100", label)
    if len(shown) < len(systems):
        notes = [*notes, f"The report has all {len(systems)} rows."]
    return screen_table(f"{title}. Lower is better.", ["EER [95% interval]", "minDCF"], figures, notes)


def full_tables(
    systems: Mapping[str, System],
    results: Sequence[Result],
    gains: Sequence[Gain],
    published: Published,
    label: str,
    notes: Sequence[str],
) -> list[Table]:
    """`label` says what the speech is, and goes into every title. The notes go below the last table."""
    table = partial(_table, list(dict.fromkeys(result.test_set for result in results)), published)
    overall = {(r.system, r.test_set, r.metric): r.with_interval for r in results if r.group == "all"}
    tables = []
    titles = {system.table for system in systems.values()}
    for title in sorted(titles, key=lambda title: (not title.startswith("Table"), title)):
        cells = {key: cell for key, cell in overall.items() if systems[key[0]].table == title}
        tables.append(table(title, cells))
    for title, metrics in _OF_RATIOS.items():
        tables.append(
            table(title, {key: cell for key, cell in overall.items() if key[2] in metrics}, metrics)
        )
    by_label = {
        (f"{r.system}, {r.group}", r.test_set, r.metric): r.with_interval
        for r in results
        if r.group != "all" and systems[r.system].is_headline
    }
    tables.append(table("By label", by_label))
    falls = {
        (f"{g.system} over {g.baseline}", g.test_set, g.metric): with_interval(g.value, g.ci_low, g.ci_high)
        for g in gains
        if g.system in ("fa", "fa+zt", "best") or systems[g.system].is_own
    }
    tables.append(table("Fall in error, with paired intervals", falls))

    tables = [replace(own, title=_labelled(own.title, label)) for own in tables if own.rows]
    legend = [_LEGEND]
    if any("paper" in own.header for own in tables):
        legend.append("paper: the published minDCF / EER on that year's male trials (Matrouf, 2012).")
    tables[-1] = replace(tables[-1], notes=["", *legend, *notes])
    return tables


def _labelled(title: str, label: str) -> str:
    return f"{title} ({label})" if label else title


def _table(
    test_sets: Sequence[str],
    published: Published,
    title: str,
    cells: Mapping[tuple[str, str, str], str],
    metrics: Mapping[str, str] = METRIC_NAMES,
) -> Table:
    """`cells` go by row, test set and metric."""
    rows = list(dict.fromkeys(row for row, _, _ in cells))
    columns = [["system", *rows]]
    for test_set in test_sets:
        for metric, name in metrics.items():
            columns.append([f"{test_set} {name}", *(cells.get((row, test_set, metric), "") for row in rows)])
        if any((row, test_set) in published for row in rows):
            columns.append(["paper", *(published.get((row, test_set), "") for row in rows)])
    header, *body = zip(*columns, strict=True)
    return Table(title, header, body)
