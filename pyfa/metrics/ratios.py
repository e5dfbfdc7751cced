"""How good log-likelihood ratios are as evidence, and as decisions at any operating point."""

from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.jit import compiled
from pyfa.metrics.detection import (
    FALSE_ALARM_WEIGHT,
    MISS_WEIGHT,
    DetCurve,
    checked_trials,
    sorted_trials,
    trial_draws,
)

_AT_ONCE = 100_000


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


@compiled()
def _stretch_weights(
    is_target: np.ndarray, stretch: np.ndarray, first: np.ndarray, second: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """(2, stretches, B): the sum of draws[first, b] × draws[second, b] over each class's trials there."""
    weights = np.zeros((2, stretch[-1] + 1, draws.shape[1]), np.float32)
    for i in range(len(stretch)):
        kind, place, one, other = is_target[i], stretch[i], first[i], second[i]
        for b in range(draws.shape[1]):
            weights[kind, place, b] += draws[one, b] * draws[other, b]
    return weights


def bootstrap_ratios(
    ratios: np.ndarray,
    is_target: np.ndarray,
    model_speakers: np.ndarray,
    test_speakers: np.ndarray,
    replicates: int,
    threshold: float,
) -> dict[str, tuple[float, np.ndarray]]:
    """Each of `mean_losses` and minimum Cllr, with its replicates on the draws of `detection.bootstrap`."""
    from scipy.sparse import coo_array

    second, draws = trial_draws(is_target, model_speakers, test_speakers, replicates)

    def totals(values: np.ndarray, own: np.ndarray) -> np.ndarray:
        by_speakers = coo_array((values[own], (model_speakers[own], second[own])), (len(draws),) * 2).tocsr()
        return (draws * (by_speakers @ draws)).sum(axis=0)

    classes = [(own, totals(np.ones(len(ratios)), own)) for own in (is_target, ~is_target)]
    order, cuts = sorted_trials(ratios, is_target)
    labels = is_target[order].astype(np.uint8), np.cumsum(cuts) - cuts
    others, targets = _stretch_weights(*labels, model_speakers[order], second[order], draws)
    with np.errstate(invalid="ignore"):
        each = _losses(ratios, is_target, threshold)
        rows = [sum(totals(losses, own) / count for own, count in classes) for losses in each]
    least = [
        _least_cllr(one / one.sum(), other / other.sum()) if one.any() and other.any() else np.nan
        for one, other in zip(targets.T.astype(float), others.T.astype(float), strict=True)
    ]
    values = [*mean_losses(ratios, is_target, threshold), ratio_figures(ratios, is_target).min_cllr]
    names = "act_dcf", "cllr", "miss", "false_alarm", "min_cllr"
    return dict(zip(names, zip(values, map(np.asarray, [*rows, least]), strict=True), strict=True))
