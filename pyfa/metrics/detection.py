"""Equal error rate and minimum detection cost, with intervals from resampling speakers.

A trial is accepted when its score exceeds the threshold. Thresholds lie only between distinct scores,
with accept-all and reject-all at the ends, so the order of tied trials never matters.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from pyfa.metrics.bootstrap import resample_speakers

# NIST's costs and target prior up to 2008: 10 × 0.01 for a miss, 1 × 0.99 for a false alarm. Not normalised.
MISS_WEIGHT = 0.1
FALSE_ALARM_WEIGHT = 0.99
METRICS = ("eer", "min_dcf")


def _sorted_trials(scores: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of rising score, and whether a threshold fits after each trial in that order."""
    if scores.shape != is_target.shape or not np.isfinite(scores).all():
        raise ValueError("need one finite score for each trial")
    if is_target.all() or not is_target.any():
        raise ValueError("need both target and non-target trials")
    order = np.argsort(scores, kind="stable")
    return order, np.append(np.diff(scores[order]) > 0, True)


@dataclass(frozen=True)
class DetCurve:
    """The error rates at every threshold, from accept-all to reject-all."""

    misses: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_target: np.ndarray) -> "DetCurve":
        order, cuts = _sorted_trials(scores, is_target)
        targets, others = (np.append(0, np.cumsum(kind[order])[cuts]) for kind in (is_target, ~is_target))
        return cls(targets / targets[-1], 1 - others / others[-1])

    def corners(self) -> "DetCurve":
        """The same curve without the points that lie inside a level or upright stretch."""
        kept = np.ones(len(self.misses), bool)
        kept[1:-1] = (self.misses[2:] > self.misses[:-2]) & (self.false_alarms[2:] < self.false_alarms[:-2])
        return DetCurve(self.misses[kept], self.false_alarms[kept])

    @property
    def costs(self) -> np.ndarray:
        return MISS_WEIGHT * self.misses + FALSE_ALARM_WEIGHT * self.false_alarms

    @property
    def min_dcf(self) -> float:
        """The least cost, × 100."""
        return 100 * float(self.costs.min())

    @property
    def eer(self) -> float:
        """In percent: where the line between neighbouring points crosses misses = false alarms."""
        return 100 * float(np.interp(0, self.misses - self.false_alarms, self.misses))


@njit(nogil=True, cache=True)
def _weighted_metrics(
    is_target: np.ndarray, cuts: np.ndarray, first: np.ndarray, second: np.ndarray, draws: np.ndarray
) -> tuple[float, float]:
    """Return the EER and least cost of sorted trials, when speaker s counts draws[s] times.

    A trial counts draws[first] × draws[second] times. Both are NaN if one class is left without trials.
    """
    targets = trials = 0
    for i in range(len(cuts)):
        weight = draws[first[i]] * draws[second[i]]
        trials += weight
        targets += weight * is_target[i]
    if targets == 0 or targets == trials:
        return np.nan, np.nan
    miss_step, alarm_step = 1 / targets, 1 / (trials - targets)
    missed, alarms = 0, trials - targets
    eer, cost, last_miss, last_gap = np.nan, FALSE_ALARM_WEIGHT, 0.0, -1.0
    for i in range(len(cuts)):
        weight = draws[first[i]] * draws[second[i]]
        missed += weight * is_target[i]
        alarms -= weight * (1 - is_target[i])
        if cuts[i]:
            miss, alarm = missed * miss_step, alarms * alarm_step
            cost = min(cost, MISS_WEIGHT * miss + FALSE_ALARM_WEIGHT * alarm)
            if last_gap < 0 <= miss - alarm:
                eer = last_miss + (miss - last_miss) * last_gap / (last_gap - (miss - alarm))
            last_miss, last_gap = miss, miss - alarm
    return eer, cost


def bootstrap(
    scores: np.ndarray,
    is_target: np.ndarray,
    model_speakers: np.ndarray,
    test_speakers: np.ndarray,
    replicates: int,
) -> np.ndarray:
    """Return the EER and minDCF, (replicates, 2), when the speakers are drawn again with replacement.

    Each trial's two speakers are indices from 0. A trial of two speakers counts once for every pair of
    their copies, and a trial of one speaker once a copy. The draws depend on the trials alone, so the
    replicates of two systems are paired.
    """
    order, cuts = _sorted_trials(scores, is_target)
    speakers = int(max(model_speakers.max(), test_speakers.max())) + 1
    nobody = speakers  # stands second in a trial of one speaker, and is always drawn once
    second = np.where(is_target | (model_speakers == test_speakers), nobody, test_speakers)
    trials = (
        is_target[order].astype(np.int8),
        cuts,
        model_speakers[order].astype(np.uint32),
        second[order].astype(np.uint32),
    )
    draws = resample_speakers(speakers, replicates)
    return 100 * np.array([_weighted_metrics(*trials, np.append(counts, 1)) for counts in draws])
