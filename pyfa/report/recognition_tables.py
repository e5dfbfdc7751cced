"""The recognition paper's Tables 1 and 2, the comparison with the baseline, and lists of errors."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pyfa.metrics.word_errors import ErrorCounts, Pair, confusions
from pyfa.report.table import Result, Table

BASELINE = "si"
_KNOWN_GROUP_SYSTEMS = ("si_adult", "oracle_age", "oracle_sex_age")
_GAP = "***"
_CONFUSIONS_LISTED = 50


class Comparison(NamedTuple):
    """A system's error rate less the baseline's, in points, with a paired 95% interval."""

    system: str
    group: str
    difference: float
    ci_low: float
    ci_high: float
    p: float


def _cell(value: float, low: float, high: float, sign: str = "") -> str:
    digits = 1 if max(abs(low), abs(high)) >= 10 else 2
    return f"{value:{sign}.2f}" + (
        "" if math.isnan(low) else f" [{low:{sign}.{digits}f}, {high:{sign}.{digits}f}]"
    )


def paper_tables(
    results: Sequence[Result],
    parameters: Mapping[str, str],
    published: Mapping[str, Mapping[str, str]],
    about: str,
) -> Iterator[Table]:
    """Tables 1 and 2, and the later methods. A table that would hold the baseline alone is left out."""
    cells = {(r.system, r.group): _cell(r.value, r.ci_low, r.ci_high) for r in results}
    groups = [group for group in dict.fromkeys(r.group for r in results) if group != "all"] or ["all"]
    beyond = [system for system in parameters if "+" in system or system == "best"]
    parts = {
        "Table 1. Training on adults or on everyone, and adapting to known groups": [
            system for system in parameters if system == BASELINE or system in _KNOWN_GROUP_SYSTEMS
        ],
        "Table 2. Unsupervised classes and stranded GMMs": [
            s for s in parameters if s not in _KNOWN_GROUP_SYSTEMS and s not in beyond
        ],
        "Beyond the paper": [system for system in parameters if system == BASELINE or system in beyond],
    }
    for title, systems in parts.items():
        if set(systems) <= {BASELINE}:
            continue
        rows = []
        for system in systems:
            rows.append([system, parameters[system], *(cells[system, group] for group in groups)])
            if system in published:
                rows.append(["  paper", "", *(published[system].get(group, "") for group in groups)])
        notes = ["'paper' is Gorin and Jouvet's figure on TIDIGITS."] if published.keys() & systems else []
        yield Table(f"{title}: {about}", ["system", "parameters a state", *groups], rows, notes)


def summary_table(
    results: Sequence[Result], comparisons: Sequence[Comparison], about: str, notes: Sequence[str]
) -> Table:
    """Every system on all speakers, on adults and on children, and against the baseline if that ran."""
    cells = {(r.system, r.group): _cell(r.value, r.ci_low, r.ci_high) for r in results}
    counts = {r.group: r.n for r in results if r.group in ("all", "adult", "child")}
    against = {c.system: [_cell(*c[2:5], "+"), f"{c.p:.4f}"] for c in comparisons if c.group == "all"}
    extra = [f"all, less {BASELINE}", "p"] if against else []
    rows = [
        [system, *(cells[system, group] for group in counts), *against.get(system, [""] * len(extra))]
        for system in dict.fromkeys(r.system for r in results)
    ]
    legend = (
        "Intervals are 95%, from resampling speakers."
        + " p is that of a paired test over speakers." * bool(extra)
    )
    header = ["system", *(f"{group} ({count:,})" for group, count in counts.items()), *extra]
    return Table(f"All systems: {about}", header, rows, [legend, *notes])


def mark(table: Table, systems: Collection[str]) -> Table:
    """Star the rows of systems that use the test speakers' ids."""
    if not any(row[0] in systems for row in table.rows):
        return table
    rows = [[f"{name} *" if name in systems else name, *cells] for name, *cells in table.rows]
    note = "* adapts to each test speaker, by utt2spk. The paper's systems do not know who speaks."
    return replace(table, rows=rows, notes=[note, *table.notes])


def comparison_lines(comparisons: Iterable[Comparison]) -> Iterator[str]:
    yield "\t".join(Comparison._fields)
    for comparison in comparisons:
        yield "\t".join([*comparison[:2], *(f"{number:.4f}" for number in comparison[2:])])


def utterance_error_lines(alignments: Mapping[str, Sequence[Pair]]) -> Iterator[str]:
    """Each utterance that has errors, worst first, with its two transcripts lined up."""
    counts = {key: ErrorCounts.of(pairs) for key, pairs in alignments.items()}
    for key in sorted((key for key in counts if counts[key].errors), key=lambda key: -counts[key].errors):
        own, pairs = counts[key], [(said or _GAP, heard or _GAP) for said, heard in alignments[key]]
        kinds = f"{own.insertions} ins, {own.deletions} del, {own.substitutions} sub"
        yield f"{key} {own.errors} / {own.words}, {kinds}"
        for side, label in enumerate(("ref", "hyp")):
            yield f"  {label} " + " ".join(pair[side].ljust(max(map(len, pair))) for pair in pairs).rstrip()


def confusion_lines(alignments: Iterable[Sequence[Pair]]) -> Iterator[str]:
    for (said, heard), count in confusions(alignments)[:_CONFUSIONS_LISTED]:
        yield f"{count} {said or _GAP} -> {heard or _GAP}"
