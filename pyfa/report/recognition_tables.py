"""The recognition paper's Tables 1 and 2, the comparison with the baseline, and lists of errors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.io.labels import GROUPS
from pyfa.io.results import System
from pyfa.io.tables import read_table
from pyfa.metrics.word_errors import ErrorCounts, Pair, confusions
from pyfa.report.table import Result, Table, screen_table, with_interval

BASELINE = "si"
STARRED = "* adapts to each test speaker, by utt2spk. The paper's systems do not know who speaks."
TERMS = {
    "WER, PER": "The word or phone error rate: insertions, deletions and substitutions, in percent of "
    "what was said.",
    "[low, high]": "A 95% interval, from drawing the test speakers again at random.",
    "best": "The candidate with the fewest errors in tuning, or the first if nothing was tuned.",
    "p": "The chance of so large a difference from si if the two were equally good.",
    "parameters a state": "The means, variances and weights or transition matrices of one HMM state.",
    "voice class": "A group of similar voices, found without labels. A first pass picks each utterance's.",
    "stranded GMM": "A model in which each frame's Gaussian depends on the previous frame's.",
    "mixture transition matrix": "A stranded GMM's probabilities of going from one Gaussian to the next.",
    "speed, warped copies": "The training speech played slower and faster, or with its spectrum stretched.",
    "vocal-tract warping": "VTLN: each utterance's spectrum is stretched toward one common voice.",
    "LDA": "A projection of several neighbouring frames that best tells the HMM states apart.",
    "speaker adaptation": "fMLLR: a linear transform of each speaker's frames, in training and in decoding.",
}
_GAP = "***"
_CONFUSIONS_LISTED = 50

_Published = Mapping[str, Mapping[str, str]]  # system -> group -> figure


class Comparison(NamedTuple):
    """A system's error rate less the baseline's, in points, with a paired 95% interval."""

    system: str
    group: str
    difference: float
    ci_low: float
    ci_high: float
    p: float
    test_set: str


class Scored(NamedTuple):
    """One system on one test set."""

    system: System
    parameters: str
    counts: ErrorCounts
    errors: dict[str, np.ndarray]  # group -> those of each of its speakers
    results: dict[str, Result]  # by group
    comparisons: dict[str, Comparison]  # by group; none for the baseline, or without one
    notes: list[str]

    def cells(self, groups: Iterable[str]) -> list[str]:
        return [self.results[group].with_interval for group in groups]


def read_published(path: Path) -> _Published:
    """From a table whose row `system` names the groups."""
    rows = read_table(path)
    groups = rows.pop("system").fields if "system" in rows else []
    if not groups or any(len(row.fields) != len(groups) for row in rows.values()):
        raise UserError(f"{path}: expected a line 'system GROUP...', and for each system a figure a group")
    return {system: dict(zip(groups, row.fields, strict=True)) for system, row in rows.items()}


def summary(scored: Sequence[Scored], unit: str, about: str, notes: Sequence[str]) -> Table:
    """The table for the screen: all speakers, and beside them the ages or else the sexes."""
    pairs = (("adult", "child"), ("male", "female"))
    groups = next((pair for pair in pairs if any(set(pair) <= own.results.keys() for own in scored)), ())
    figures: dict[System, dict[str, list[str]]] = {}
    for own in scored:
        overall = own.results["all"]
        cells = [f"{own.results[group].value:.2f}" if group in own.results else "" for group in groups]
        figures.setdefault(own.system, {})[overall.test_set] = [overall.with_interval, *cells]
    speech = f", on {about}" if about else ""
    title = f"{unit.capitalize()} errors in percent{speech}. Lower is better."
    return screen_table(title, ["all [95% interval]", *groups], figures, notes)


def full_tables(scored: Sequence[Scored], published: _Published, about: str) -> Iterator[Table]:
    """Of one test set. A table of the paper that would hold the baseline alone is left out."""
    overall = scored[0].results
    ending = f", {about}" if about else ""
    heading = f"{overall['all'].metric.upper()} %{ending}"
    titles = {own.system.table for own in scored if own.system.name != BASELINE}
    for title in sorted(titles, key=lambda title: (not title.startswith("Table"), title)):
        members = [own for own in scored if own.system.table == title or own.system.name == BASELINE]
        yield _by_group(f"{title}: {heading}", members, published)
    if labels := [group for group in overall if group not in GROUPS]:
        rows = [[own.system.name, *own.cells(labels)] for own in scored]
        yield Table(f"By label: {heading}", ["system", *labels], rows)
    kinds = "insertions", "deletions", "substitutions", "errors"
    rows = [[own.system.name, *(f"{getattr(own.counts, kind):,}" for kind in kinds)] for own in scored]
    said = f"{overall['all'].n:,} {'phones' if overall['all'].metric == 'per' else 'words'}"
    yield Table(f"Kinds of error among {said}{ending}", ["system", *kinds], rows)
    yield _against_baseline(f"All systems: {heading}", scored)


def _by_group(title: str, scored: Sequence[Scored], published: _Published) -> Table:
    groups = [group for group in GROUPS[1:] if group in scored[0].results] or ["all"]
    rows, notes = [], []
    for own in scored:
        rows.append([own.system.name, own.parameters, *own.cells(groups)])
        if figures := published.get(own.system.name):
            rows.append(["  paper", "", *(figures.get(group, "") for group in groups)])
            notes = ["'paper' is the published figure for the row above it."]
    return Table(title, ["system", "parameters a state", *groups], rows, notes)


def _against_baseline(title: str, scored: Sequence[Scored]) -> Table:
    overall = scored[0].results
    groups = [group for group in ("all", "adult", "child") if group in overall]
    header = ["system", *(f"{group} ({overall[group].n:,})" for group in groups)]
    rows = [[own.system.name, *own.cells(groups)] for own in scored]
    legend = "Intervals are 95%, from resampling speakers."
    if any(own.comparisons for own in scored):
        header += [f"difference from {BASELINE}", "p"]
        legend += " p is that of a paired test over speakers."
        for row, own in zip(rows, scored, strict=True):
            if c := own.comparisons.get("all"):
                row += [with_interval(c.difference, c.ci_low, c.ci_high, "+"), f"{c.p:.4f}"]
            else:
                row += ["", ""]
    return Table(title, header, rows, [legend])


def utterance_error_lines(
    alignments: Mapping[str, Sequence[Pair]], counts: Mapping[str, ErrorCounts]
) -> Iterator[str]:
    """Each utterance that has errors, worst first, with its two transcripts lined up."""
    for key in sorted((key for key in counts if counts[key].errors), key=lambda key: -counts[key].errors):
        own, pairs = counts[key], [(said or _GAP, heard or _GAP) for said, heard in alignments[key]]
        kinds = f"{own.insertions} ins, {own.deletions} del, {own.substitutions} sub"
        yield f"{key} {own.errors} / {own.words}, {kinds}"
        for side, label in enumerate(("ref", "hyp")):
            yield f"  {label} " + " ".join(pair[side].ljust(max(map(len, pair))) for pair in pairs).rstrip()


def confusion_lines(alignments: Iterable[Sequence[Pair]]) -> Iterator[str]:
    for (said, heard), count in confusions(alignments)[:_CONFUSIONS_LISTED]:
        yield f"{count} {said or _GAP} -> {heard or _GAP}"
