"""The recognition paper's Figures 1, 2b and 4, and the mean mixture transition matrices."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from pyfa.report.figure import COLOURS, drawing
from pyfa.report.table import Result

_FAMILY_COLOURS = {"ca": COLOURS[0], "sw": COLOURS[1], "ssgmm": COLOURS[2]}
_REFERENCE_COLOURS = {"si": COLOURS[6], "sgmm": COLOURS[3]}


def plot_class_make_up(path: Path, title: str, groups: Sequence[str], counts: Sequence[np.ndarray]) -> None:
    """Figure 1. Each array is (classes, groups): training utterances."""
    with drawing(path, title, width=8, height=1.2 + 1.5 * len(counts)) as figure:
        panels = figure.subplots(len(counts), squeeze=False)[:, 0]
        for axes, table in zip(panels, counts, strict=True):
            numbers = np.arange(1, len(table) + 1)
            for column, group in enumerate(groups):
                axes.bar(numbers, table[:, column], bottom=table[:, :column].sum(axis=1), label=group)
            axes.set_xticks(numbers)
            axes.set_title(f"{len(table)} classes", loc="left", fontsize="medium")
        panels[-1].set_xlabel("class")
        figure.supylabel("training utterances", fontsize="medium")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(groups))


def plot_class_weights(path: Path, title: str, weights: np.ndarray) -> None:
    """Figure 2b, from weights (Z, S, M): up to three classes, with each one's own Gaussians shaded."""
    classes, _, gaussians = weights.shape
    chosen, own = sorted({(5 * part + 3) * classes // 16 for part in range(3)}), gaussians // classes
    with drawing(path, title, height=1.2 + 1.5 * len(chosen)) as figure:
        panels = figure.subplots(len(chosen), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, index in zip(panels, chosen, strict=True):
            axes.axvspan(index * own + 0.5, (index + 1) * own + 0.5, color="#E8E8E8")
            mean, deviation = weights[index].mean(axis=0), weights[index].std(axis=0)
            axes.bar(np.arange(1, gaussians + 1), mean, yerr=deviation, error_kw={"linewidth": 0.8})
            axes.set_title(f"class {index + 1}", loc="left", fontsize="medium")
        panels[-1].set(xlabel="Gaussian (shaded: the class's own)", ylim=(0, None))
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.supylabel("weight: mean and deviation over states", fontsize="medium")


def plot_mean_mtms(path: Path, title: str, matrices: Mapping[str, np.ndarray]) -> None:
    """One row of heat maps a system, from its (2, M, M) matrices for staying and for leaving."""
    with drawing(path, title, width=8, height=0.6 + 3.2 * len(matrices)) as figure:
        grid = figure.subplots(len(matrices), 2, squeeze=False)
        for row, (system, pair) in zip(grid, matrices.items(), strict=True):
            for axes, move, matrix in zip(row, ("staying", "leaving"), pair, strict=True):
                edge = len(matrix) + 0.5
                image = axes.imshow(matrix, norm=LogNorm(1e-3, 1, clip=True), extent=(0.5, edge, edge, 0.5))
                axes.set_title(f"{system}, {move}: diagonal {np.diag(matrix).mean():.2f}", fontsize="medium")
                axes.set(xlabel="next Gaussian", ylabel="previous Gaussian")
                for axis in (axes.xaxis, axes.yaxis):
                    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        figure.colorbar(image, ax=grid, label="probability", shrink=0.8, format="%g")


def plot_errors_by_classes(path: Path, title: str, results: Sequence[Result]) -> None:
    """Figure 4: each family against its number of classes, with si and sgmm as levels."""
    groups = [group for group in ("adult", "child") if any(r.group == group for r in results)] or ["all"]
    with drawing(path, title, width=2 + 4 * len(groups)) as figure:
        panels = figure.subplots(1, len(groups), squeeze=False)[0]
        for axes, group in zip(panels, groups, strict=True):
            own = {r.system: r for r in results if r.group == group}
            ticks: set[int] = set()
            for system in (system for system in _REFERENCE_COLOURS if system in own):
                colour, result = _REFERENCE_COLOURS[system], own[system]
                axes.axhline(result.value, color=colour, linestyle="--", linewidth=1.2, label=system)
                axes.axhspan(result.ci_low, result.ci_high, color=colour, alpha=0.08, linewidth=0)
            for place, (family, colour) in enumerate(_FAMILY_COLOURS.items()):
                points = {int(z): r for s, r in own.items() if (z := s.removeprefix(family)).isdigit()}
                if points:
                    ticks |= points.keys()
                    values, lows, highs = np.array([r[4:7] for r in points.values()]).T
                    positions = np.log2(list(points)) + 0.08 * (place - 1)
                    axes.vlines(positions, lows, highs, color=colour, linewidth=1)
                    axes.plot(positions, values, "o-", color=colour, label=family)
            axes.set_xticks(np.log2(sorted(ticks)), map(str, sorted(ticks)))
            axes.set(
                title=group, xlabel="classes", ylabel=f"{results[0].metric.upper()} %, with 95% intervals"
            )
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
