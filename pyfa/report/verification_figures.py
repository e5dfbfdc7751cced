"""DET curves, Tippett plots, error by the rank of U, and U's objective. Dictionaries go by heading."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from pyfa.io.results import System
from pyfa.metrics.detection import DetCurve
from pyfa.report.figure import COLOURS, drawing
from pyfa.report.table import Result

_DET_TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60])
_DET_LIMITS = 0.0005, 0.65
_DET_ROWS = ("map", "map+zt", "fa", "fa+zt", "svm", "svm+zt", "best")
_DASHES = {"": "-", "z": ":", "t": "-.", "zt": "--", "as": (0, (5, 1, 1, 1, 1, 1))}
_AXIS_LABELS = {"eer": "EER (%)", "min_dcf": "minDCF × 100"}


def draw_det(path: Path, curves: Mapping[str, Mapping[System, DetCurve]]) -> None:
    """One panel a test set. It shows the paper's three systems, `best` and the user's, or else the first."""
    with drawing(path, "Detection error trade-off", 1.4 + 4.6 * len(curves), 5.2) as figure:
        (panels,) = figure.subplots(1, len(curves), squeeze=False)
        rows = list(dict.fromkeys(row for own in curves.values() for row in own))
        chosen = [row for name in _DET_ROWS for row in rows if row.name == name]
        rows = chosen + [row for row in rows if row.is_own] or rows[: len(COLOURS)]
        systems = list(dict.fromkeys(row.family for row in rows))
        handles = {}
        for axes, (heading, own) in zip(panels, curves.items(), strict=True):
            for row in filter(own.__contains__, rows):
                colour, dashes = (
                    COLOURS[systems.index(row.family) % len(COLOURS)],
                    _DASHES.get(row.variant, "-"),
                )
                handles[row.name] = _draw_curve(axes, own[row], colour, dashes)
            _probit_axes(axes, heading)
        for marker, name in (("o", "EER"), ("s", "minDCF")):
            handles[name] = Line2D([], [], marker=marker, color="grey", linestyle="")
        figure.legend(handles.values(), handles.keys(), loc="outside right center")


def _probit(rates: np.ndarray | float) -> np.ndarray:
    """Rates beyond the axes are drawn at their edge."""
    return ndtri(np.clip(rates, _DET_LIMITS[0], 1 - _DET_LIMITS[0]))


def _draw_curve(axes: Axes, curve: DetCurve, colour: str, dashes: Any) -> Line2D:
    (line,) = axes.plot(
        _probit(curve.false_alarms), _probit(curve.misses), linestyle=dashes, color=colour, linewidth=1.3
    )
    best = curve.costs.argmin()
    for marker, rates in (
        ("o", [curve.eer / 100] * 2),
        ("s", [curve.false_alarms[best], curve.misses[best]]),
    ):
        face = colour if dashes == "-" else "white"
        is_inside = max(rates) <= _DET_LIMITS[1]
        point = _probit(np.array(rates))
        axes.plot(*point, marker, color=colour, markerfacecolor=face, zorder=3, clip_on=not is_inside)
    return line


def _probit_axes(axes: Axes, heading: str) -> None:
    limits, labels = ndtri(_DET_LIMITS), [f"{tick:g}" for tick in _DET_TICKS]
    axes.plot(limits, limits, color="#BBBBBB", linewidth=0.8, zorder=1)
    axes.set_xticks(ndtri(_DET_TICKS / 100), labels)
    axes.set_yticks(ndtri(_DET_TICKS / 100), labels)
    axes.set(xlim=limits, ylim=limits, xlabel="False alarms (%)", ylabel="Misses (%)", title=heading)
    axes.grid()


def draw_tippett(
    path: Path, system: str, trials: Mapping[str, tuple[np.ndarray, np.ndarray]], threshold: float
) -> None:
    """One panel a test set, from its natural log-likelihood ratios and whether each is a target's."""
    with drawing(path, f"Tippett plot of {system}", 1.4 + 4.6 * len(trials), 4.6) as figure:
        (panels,) = figure.subplots(1, len(trials), squeeze=False)
        for axes, (heading, (ratios, is_target)) in zip(panels, trials.items(), strict=True):
            decades = ratios / np.log(10)
            axes.ecdf(decades[is_target], label="Same speaker: share below")
            axes.ecdf(decades[~is_target], complementary=True, label="Different speakers: share above")
            axes.axvline(threshold / np.log(10), color="grey", linestyle="--", label="Threshold")
            axes.set(xlabel="log₁₀ of the likelihood ratio", ylabel="Share of trials", title=heading)
            axes.grid()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center")


def draw_ranks(path: Path, sweeps: Mapping[str, Sequence[tuple[int, Result]]]) -> None:
    with drawing(path, "Factor analysis by the rank of U, with 95% intervals", 9.5, 4.2) as figure:
        for axes, (metric, label) in zip(figure.subplots(1, 2), _AXIS_LABELS.items(), strict=True):
            for heading, sweep in sweeps.items():
                points = sorted(
                    (rank, r.value, r.ci_low, r.ci_high) for rank, r in sweep if r.metric == metric
                )
                ranks, values, lows, highs = np.array(points).T
                (line,) = axes.plot(ranks, values, "o-", label=heading)
                axes.fill_between(ranks, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
            axes.set(xlabel="Rank (0 is MAP)", ylabel=label, xticks=ranks, ylim=(0, None))
            axes.grid()
        axes.legend()


def draw_objectives(path: Path, objectives: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    with drawing(path, "Training U", 2.4 + 4.0 * len(objectives), 4.2) as figure:
        (panels,) = figure.subplots(1, len(objectives), squeeze=False)
        for axes, (heading, subspaces) in zip(panels, objectives.items(), strict=True):
            for index, (name, values) in enumerate(subspaces.items()):
                style = (".-", "x--", "+:")[index // len(COLOURS) % 3]  # once the colours repeat
                axes.plot(np.arange(1, len(values) + 1), values, style, markersize=4, label=name)
            axes.set(xlabel="Iteration", ylabel="Objective per frame (nats over the UBM)", title=heading)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid()
            axes.legend(loc="lower right", fontsize="small", ncols=2)
