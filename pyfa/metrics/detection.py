"""Equal error rate and least detection cost, with intervals from resampling speakers.

A trial is accepted when its score exceeds the threshold. Thresholds lie only between distinct scores,
with accept-all and reject-all at the ends, so the order of tied trials never matters.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.jit import kernel
from pyfa.metrics.bootstrap import resample_speakers

# NIST's costs and target prior up to 2008: 10 × 0.01 for a miss, 1 × 0.99 for a false alarm. Not normalised.
MISS_WEIGHT = 0.1
FALSE_ALARM_WEIGHT = 0.99
METRICS = ("eer", "min_dcf")


def sorted_trials(scores: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of rising score, and whether the DET curve turns after each trial in that order.

    A threshold inside a run of one class adds nothing, however the trials are weighted.
    """
    if scores.shape != is_target.shape or not np.isfinite(scores).all():
        raise ValueError("need one finite score for each trial")
    if is_target.all() or not is_target.any():
        raise ValueError("need both target and non-target trials")
    order, cuts = np.argsort(scores).astype(np.min_scalar_type(len(scores))), np.zeros(len(scores), bool)
    _find_corners(scores[order].astype(float, copy=False), is_target[order], cuts)
    return order, cuts


@kernel
def _find_corners(scores: np.ndarray, is_target: np.ndarray, cuts: np.ndarray) -> None:
    """Mark the end of each run of equal scores, unless it and the next are both of one and the same class."""
    first, targets, last_share = 0, 0, -1.0
    for i in range(len(scores)):
        targets += is_target[i]
        if i + 1 == len(scores) or scores[i + 1] > scores[i]:
            share = targets / (i + 1 - first)
            if first and share == last_share and share % 1 == 0:
                cuts[first - 1] = False
            cuts[i], first, targets, last_share = True, i + 1, 0, share


@dataclass(frozen=True)
class DetCurve:
    """The error rates at the corners of the curve, from accept-all to reject-all."""

    misses: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_target: np.ndarray) -> "DetCurve":
        order, cuts = sorted_trials(scores, is_target)
        rejected = np.append(0, np.flatnonzero(cuts) + 1)
        targets = np.searchsorted(np.flatnonzero(is_target[order]), rejected)
        others = rejected - targets
        return cls(targets / targets[-1], 1 - others / others[-1])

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


def checked_trials(scores: Any, is_target: Any) -> tuple[np.ndarray, np.ndarray]:
    """Flat arrays, from a user's scores and their truths of any one shape."""
    if np.shape(scores) != np.shape(is_target):
        raise UserError(f"the scores have the shape {np.shape(scores)}, and the truths {np.shape(is_target)}")
    if not np.isin(is_target, (0, 1)).all():
        raise UserError("each truth must be True for a target trial, or False")
    if len(np.unique(is_target)) < 2:
        raise UserError("error rates need both target and non-target trials")
    if not np.isfinite(scores).all():
        raise UserError("error rates need one finite score for each trial")
    return np.ravel(scores).astype(float, copy=False), np.ravel(is_target).astype(bool, copy=False)


def detection_errors(scores: Any, is_target: Any) -> tuple[float, float]:
    """The EER in percent and minDCF × 100."""
    curve = DetCurve.of(*checked_trials(scores, is_target))
    return curve.eer, curve.min_dcf


@kernel
def _weighted_metrics(
    is_target: np.ndarray,
    cuts: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    draws: np.ndarray,
    metrics: np.ndarray,
    totals: np.ndarray,
    rejected: np.ndarray,
    last: np.ndarray,
) -> None:
    """Fill metrics (2, B) with the EER and least cost of sorted trials, in B replicates at once.

    In replicate b a trial counts draws[first, b] × draws[second, b] times. One with a single class is NaN.
    The last three start as zeros (2, B). totals and rejected are of the non-targets and of the targets.
    """
    replicates = draws.shape[1]
    for i in range(len(cuts)):
        kind, one, other = is_target[i], first[i], second[i]
        for b in range(replicates):
            totals[kind, b] += draws[one, b] * draws[other, b]
    for b in range(replicates):
        last[1, b], metrics[0, b], metrics[1, b] = -1, np.nan, np.nan
        if totals[0, b] > 0 and totals[1, b] > 0:
            metrics[1, b] = FALSE_ALARM_WEIGHT
    for i in range(len(cuts)):
        kind, one, other = is_target[i], first[i], second[i]
        for b in range(replicates):
            rejected[kind, b] += draws[one, b] * draws[other, b]
        for b in range(replicates if cuts[i] else 0):
            miss, alarm = rejected[1, b] / totals[1, b], 1 - rejected[0, b] / totals[0, b]
            cost, gap = MISS_WEIGHT * miss + FALSE_ALARM_WEIGHT * alarm, miss - alarm
            last_miss, last_gap = last[0, b], last[1, b]
            if cost < metrics[1, b]:
                metrics[1, b] = cost
            if last_gap < 0 <= gap:
                metrics[0, b] = last_miss + (miss - last_miss) * last_gap / (last_gap - gap)
            last[0, b], last[1, b] = miss, gap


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
    order, cuts = sorted_trials(scores, is_target)
    second, draws = trial_draws(is_target, model_speakers, test_speakers, replicates)
    first, second = (indices.astype(np.uint32, copy=False)[order] for indices in (model_speakers, second))
    scratch = np.zeros((4, 2, replicates))
    _weighted_metrics(is_target[order].view(np.uint8), cuts, first, second, draws, *scratch)
    return 100 * scratch[0].T


def trial_draws(
    is_target: np.ndarray, model_speakers: np.ndarray, test_speakers: np.ndarray, replicates: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each trial's second speaker, and how often each speaker is drawn, (speakers + 1, replicates)."""
    speakers = int(max(model_speakers.max(), test_speakers.max())) + 1
    nobody = speakers  # stands second in a trial of one speaker, and is always drawn once
    draws = np.ones((speakers + 1, replicates), np.float32)
    draws[:speakers] = resample_speakers(speakers, replicates).T
    return np.where(is_target | (model_speakers == test_speakers), np.uint32(nobody), test_speakers), draws
