"""The recognition paper's Tables 1 and 2, the comparison with the baseline, and lists of errors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.io.labels import GROUPS
from pyfa.io.results import System
from pyfa.io.tables import read_table
from pyfa.metrics.word_errors import ErrorCounts, Pair, confusions
from pyfa.report.table import Result, Table, screen_table, with_interval

BASELINE = "si"
STARRED = ["* adapts to each test speaker, by utt2spk. The paper's systems do not know who speaks."]
TERMS = {
    "WER, PER": "The word or phone error rate: insertions, deletions and substitutions, in percent of what was said.",
    "[low, high]": "A 95% interval, from drawing the test speakers again at random.",
    "p": "The chance of so large a difference from si if the two were equally good, by a paired test over speakers.",
    "parameters a state": "The means, variances and weights or transition matrices of one HMM state.",
    "voice class": "A group of similar voices that is found without labels. A first pass picks each utterance's.",
    "stranded GMM": "A model in which each frame's Gaussian depends on the previous frame's.",
    "mixture transition matrix": "A stranded GMM's probabilities of going from one Gaussian to the next.",
    "speed, warped copies": "More training speech: the same played slower and faster, or with its spectrum stretched.",
    "vocal-tract warping": "VTLN: each utterance's spectrum is stretched toward one common voice.",
    "LDA": "A projection of several neighbouring frames that best tells the HMM states apart.",
    "speaker adaptation": "fMLLR: a linear transform of the frames for each speaker, in training and in decoding.",
}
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
    test_set: str


class Scored(NamedTuple):
    """One system on one test set."""

    system: System
    parameters: str
    results: dict[str, Result]  # by group
    counts: ErrorCounts

    def cells(self, groups: Iterable[str]) -> list[str]:
        return [self.results[group].with_interval for group in groups]


def read_published(path: Path) -> dict[str, dict[str, str]]:
    """System -> group -> figure, from a table whose row `system` names the groups."""
    rows = read_table(path)
    groups = rows.pop("system").fields
    return {system: dict(zip(groups, row.fields, strict=True)) for system, row in rows.items()}


def summary(scored: Mapping[str, Sequence[Scored]], unit: str, about: str, notes: Sequence[str]) -> Table:
    every = [own for each in scored.values() for own in each]
    pairs = (("adult", "child"), ("male", "female"))
    groups = next((pair for pair in pairs if any(set(pair) <= own.results.keys() for own in every)), ())
    figures: dict[System, dict[str, list[str]]] = {}
    for own in every:
        cells = [
            *own.cells(["all"]),
            *(f"{own.results[group].value:.2f}" if group in own.results else "" for group in groups),
        ]
        figures.setdefault(own.system, {})[own.results["all"].test_set] = cells
    title = f"{unit.capitalize()} errors in percent{f', on {about}' * bool(about)}. Lower is better."
    return screen_table(title, ["all [95% interval]", *groups], figures, notes)


def full_tables(
    scored: Sequence[Scored],
    comparisons: Sequence[Comparison],
    published: Mapping[str, Mapping[str, str]],
    about: str,
) -> Iterator[Table]:
    """Of one test set. A table that would hold the baseline alone is left out."""
    overall = scored[0].results
    groups = [group for group in GROUPS[1:] if group in overall] or ["all"]
    for title in sorted(
        {own.system.table for own in scored if own.system.name != BASELINE},
        key=lambda own: (own[:5] != "Table", own),
    ):
        rows = []
        for own in (own for own in scored if own.system.table == title or own.system.name == BASELINE):
            rows.append([own.system.name, own.parameters, *own.cells(groups)])
            if figures := published.get(own.system.name):
                rows.append(["  paper", "", *(figures.get(group, "") for group in groups)])
        notes = ["'paper' is Gorin and Jouvet's figure on TIDIGITS."] * any(
            row[0] == "  paper" for row in rows
        )
        yield Table(f"{title}: {about}", ["system", "parameters a state", *groups], rows, notes)
    if labels := [group for group in overall if group not in GROUPS]:
        yield Table(
            f"By label: {about}",
            ["system", *labels],
            [[own.system.name, *own.cells(labels)] for own in scored],
        )

    kinds = "insertions", "deletions", "substitutions"
    rows = [
        [own.system.name, *(f"{getattr(own.counts, kind):,}" for kind in (*kinds, "errors"))]
        for own in scored
    ]
    yield Table(
        f"Kinds of error, counted in {scored[0].counts.words:,}: {about.replace(' %', '')}",
        ["system", *kinds, "errors"],
        rows,
    )

    shown, test_set = (
        [group for group in ("all", "adult", "child") if group in overall],
        overall["all"].test_set,
    )
    against = {
        c.system: [with_interval(*c[2:5], "+"), f"{c.p:.4f}"]
        for c in comparisons
        if (c.group, c.test_set) == ("all", test_set)
    }
    extra = [f"all, less {BASELINE}", "p"] if against else []
    rows = [
        [own.system.name, *own.cells(shown), *against.get(own.results["all"].system, [""] * len(extra))]
        for own in scored
    ]
    legend = (
        "Intervals are 95%, from resampling speakers."
        + " p is that of a paired test over speakers." * bool(extra)
    )
    yield Table(
        f"All systems: {about}",
        ["system", *(f"{group} ({overall[group].n:,})" for group in shown), *extra],
        rows,
        [legend],
    )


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
