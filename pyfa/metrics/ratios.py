"""How good log-likelihood ratios are as evidence, and as decisions at any operating point."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.jit import kernel
from pyfa.metrics.detection import (
    FALSE_ALARM_WEIGHT,
    MISS_WEIGHT,
    DetCurve,
    checked_trials,
    sorted_trials,
    trial_draws,
)

_AT_ONCE, _BOOTSTRAP_AT_ONCE = 100_000, 1_000_000  # trials
_WEIGHTS_AT_ONCE = 2_000_000
_PLOTTED = 20_000


class Figures(NamedTuple):
    """Rates are in percent, costs × 100, and Cllr in bits."""

    eer: float
    min_dcf: float
    act_dcf: float
    cllr: float
    min_cllr: float
    miss: float
    false_alarm: float
    threshold: float

    def lines(self) -> list[str]:
        names = "EER", "minDCF", "actDCF", "Cllr", "minCllr", "misses", "false_alarms", "threshold"
        return [
            f"{name} {value:z.{3 if 'Cllr' in name else 2}f}" for name, value in zip(names, self, strict=True)
        ]


def ratio_figures(
    ratios: Any, is_target: Any, prior: float = 0.01, miss_cost: float = 10.0, false_alarm_cost: float = 1.0
) -> Figures:
    """Of natural log-likelihood ratios. The costs and the two rates are those of this operating point."""
    if not (0 < prior < 1 and 0 < miss_cost < np.inf and 0 < false_alarm_cost < np.inf):
        raise UserError("the prior must lie between 0 and 1, and the costs must be positive")
    ratios, is_target = checked_trials(ratios, is_target)
    weights = np.array([prior * miss_cost, (1 - prior) * false_alarm_cost])
    threshold = np.log(weights[1] / weights[0])
    _, cllr, *rates = mean_losses(ratios, is_target, threshold)
    curve = DetCurve.of(ratios, is_target)
    least_cost = 100 * (weights @ [curve.misses, curve.false_alarms]).min()
    least_cllr = _least_cllr(np.diff(curve.misses), -np.diff(curve.false_alarms))
    return Figures(*map(float, (curve.eer, least_cost, weights @ rates, cllr, least_cllr, *rates, threshold)))


def _losses(ratios: np.ndarray, is_target: np.ndarray, threshold: float) -> np.ndarray:
    """(4, trials): actDCF at NIST's operating point, Cllr, and misses and false alarms at the threshold.

    A metric is the mean loss of the targets plus that of the non-targets.
    """
    is_costly = (ratios > np.log(FALSE_ALARM_WEIGHT / MISS_WEIGHT)) != is_target
    costs = 100 * is_costly * np.where(is_target, MISS_WEIGHT, FALSE_ALARM_WEIGHT)
    bits = np.logaddexp(0, np.where(is_target, -ratios, ratios)) / (2 * np.log(2))
    errors = 100 * ((ratios > threshold) != is_target)
    return np.stack([costs, bits, errors * is_target, errors * ~is_target])


def mean_losses(ratios: np.ndarray, is_target: np.ndarray, threshold: float) -> np.ndarray:
    total, counts = np.zeros(4), np.array([np.count_nonzero(~is_target), np.count_nonzero(is_target)])
    for own in (slice(start, start + _AT_ONCE) for start in range(0, len(ratios), _AT_ONCE)):
        total += _losses(ratios[own], is_target[own], threshold) @ (1 / counts)[is_target[own].astype(int)]
    return total


def _least_cllr(targets: np.ndarray, others: np.ndarray) -> float:
    """Cllr after the best rising map of the scores, from each class's share of each stretch of them.

    That map pools adjacent violators: it is the isotonic regression of the stretches' target shares.
    """
    from scipy.optimize import isotonic_regression
    from scipy.special import xlogy

    used = targets + others > 0
    targets, others = targets[used], others[used]
    posterior = isotonic_regression(targets / (targets + others), weights=targets + others).x
    return abs(float((xlogy(targets, posterior) + xlogy(others, 1 - posterior)).sum())) / (2 * np.log(2))


@kernel
def _add_stretch_weights(
    is_target: np.ndarray,
    cuts: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    draws: np.ndarray,
    weights: np.ndarray,
) -> None:
    """To weights (2, stretches, B), add draws[first, b] × draws[second, b] of each class's trials there."""
    stretch = 0
    for i in range(len(cuts)):
        kind, one, other = is_target[i], first[i], second[i]
        for b in range(draws.shape[1]):
            weights[kind, stretch, b] += draws[one, b] * draws[other, b]
        stretch += cuts[i]


def _least_cllrs(ratios: np.ndarray, is_target: np.ndarray, *labels: np.ndarray) -> Iterator[float]:
    """In each replicate. The labels are each trial's two speakers, and the draws."""
    order, cuts = sorted_trials(ratios, is_target)
    *speakers, draws = labels
    trials = (
        is_target[order].view(np.uint8),
        cuts,
        *(own.astype(np.uint32, copy=False)[order] for own in speakers),
    )
    stretches = int(np.count_nonzero(cuts))
    for start in range(0, draws.shape[1], step := max(1, _WEIGHTS_AT_ONCE // stretches)):
        own = draws[:, start : start + step].copy()
        _add_stretch_weights(*trials, own, weights := np.zeros((2, stretches, own.shape[1])))
        for others, targets in weights.transpose(2, 0, 1):
            has_both = targets.any() and others.any()
            yield _least_cllr(targets / targets.sum(), others / others.sum()) if has_both else np.nan


def bootstrap_ratios(
    ratios: np.ndarray,
    is_target: np.ndarray,
    model_speakers: np.ndarray,
    test_speakers: np.ndarray,
    replicates: int,
    threshold: float,
) -> dict[str, tuple[float, np.ndarray]]:
    """Each of `mean_losses` and minimum Cllr, with its replicates on the draws of `detection.bootstrap`."""
    from scipy.sparse import csr_array

    second, draws = trial_draws(is_target, model_speakers, test_speakers, replicates)
    draws = np.column_stack([np.ones(len(draws), np.float32), draws])  # first the trials as they are
    totals = np.zeros((2, 5, 1 + replicates))  # by class: the count, and then each loss
    for start in range(0, len(ratios), _BOOTSTRAP_AT_ONCE):
        for kind in 0, 1:
            own = start + np.flatnonzero(is_target[start : start + _BOOTSTRAP_AT_ONCE] == kind)
            for row, values in enumerate(
                [np.ones(len(own)), *_losses(ratios[own], is_target[own], threshold)]
            ):
                used = own[values != 0]
                by_speakers = csr_array(
                    (values[values != 0], (model_speakers[used], second[used])), (len(draws),) * 2
                )
                totals[kind, row] += np.einsum("sb,sb->b", draws, by_speakers @ draws)
    with np.errstate(invalid="ignore"):
        rows = (totals[:, 1:] / totals[:, :1]).sum(axis=0)
    least = np.fromiter(_least_cllrs(ratios, is_target, model_speakers, second, draws), float)
    names = "act_dcf", "cllr", "miss", "false_alarm", "min_cllr"
    return {name: (float(own[0]), own[1:]) for name, own in zip(names, [*rows, least], strict=True)}


def thinned(ratios: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced in rank, at most as many of each class as a plot can show."""
    classes = [np.sort(ratios[is_target == kind]) for kind in (False, True)]
    kept = [own[np.linspace(0, len(own) - 1, min(len(own), _PLOTTED)).round().astype(int)] for own in classes]
    return np.concatenate(kept), np.repeat([False, True], list(map(len, kept)))
