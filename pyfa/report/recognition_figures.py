"""The recognition paper's Figure 4."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyfa.report.figure import COLOURS, drawing
from pyfa.report.recognition_tables import Scored

_FAMILY_COLOURS = {"ca": COLOURS[0], "sw": COLOURS[1], "ssgmm": COLOURS[2]}
_REFERENCE_COLOURS = {"si": COLOURS[6], "sgmm": COLOURS[3]}


def plot_errors_by_classes(path: Path, title: str, swept: Sequence[Scored], levels: Sequence[Scored]) -> None:
    """Figure 4: each family against its number of classes, with si and sgmm as levels."""
    groups: list[str] = [group for group in ("adult", "child") if group in swept[0].results] or ["all"]
    ticks = {own.system.size or 1 for own in swept}
    with drawing(path, title, width=2 + 4 * len(groups)) as figure:
        panels = figure.subplots(1, len(groups), squeeze=False)[0]
        for axes, group in zip(panels, groups, strict=True):
            for result in (own.results[group] for own in levels):
                colour = _REFERENCE_COLOURS[result.system]
                axes.axhline(result.value, color=colour, linestyle="--", linewidth=1.2, label=result.system)
                axes.axhspan(result.ci_low, result.ci_high, color=colour, alpha=0.08, linewidth=0)
            for place, (family, colour) in enumerate(_FAMILY_COLOURS.items()):
                members = [
                    (own.system.size, own.results[group]) for own in swept if own.system.family == family
                ]
                if points := sorted((size, own.value, own.ci_low, own.ci_high) for size, own in members):
                    sizes, values, lows, highs = np.array(points).T
                    positions = np.log2(sizes) + 0.08 * (place - 1)
                    axes.vlines(positions, lows, highs, color=colour, linewidth=1)
                    axes.plot(positions, values, "o-", color=colour, label=family)
            axes.set_xticks(np.log2(sorted(ticks)), map(str, sorted(ticks)))
            metric = swept[0].results[group].metric.upper()
            axes.set(title=group, xlabel="classes", ylabel=f"{metric} %, with 95% intervals")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
