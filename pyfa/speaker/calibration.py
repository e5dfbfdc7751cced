"""Turn one system's scores, or several systems', into log-likelihood ratios, and those into decisions."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Decision:
    prior: float  # that a trial is a target
    miss_cost: float
    false_alarm_cost: float

    def __post_init__(self) -> None:
        if not (
            0 < self.prior < 1 and 0 < self.miss_cost < math.inf and 0 < self.false_alarm_cost < math.inf
        ):
            raise ValueError("the prior must lie between 0 and 1, and the costs must be positive")

    @property
    def threshold(self) -> float:
        """Accepting the trials whose log-likelihood ratio exceeds this has the least expected cost."""
        odds = math.log1p(-self.prior) - math.log(self.prior)
        return odds + math.log(self.false_alarm_cost) - math.log(self.miss_cost)


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray  # (N,)
    offset: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """From scores (..., N) of N systems."""
        return scores @ self.weights + self.offset


def fit_calibration(scores: np.ndarray, is_target: np.ndarray, threshold: float) -> Calibration:
    """Logistic regression on scores (trials, N), with the classes weighted as at this threshold.

    Each class also gets one trial spread over the other's scores, by Laplace's rule of succession. Otherwise
    trials that the scores separate would drive the ratios to infinity.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import, and applying does not need it

    prior = 1 / (1 + math.exp(threshold))
    priors = np.where(is_target, prior, 1 - prior)
    sizes = np.where(is_target, is_target.sum(), (~is_target).sum())
    as_own, as_other = priors * (sizes + 1) / (sizes + 2), (1 - priors) / (len(sizes) - sizes + 2)
    mean, deviation = scores.mean(axis=0), scores.std(axis=0) + 1e-30
    standard = (scores - mean) / deviation
    regression = LogisticRegression(C=1e6, solver="newton-cholesky", tol=1e-8).fit(
        np.vstack([standard, standard]),
        np.append(is_target, ~is_target),
        sample_weight=np.append(as_own / sizes, as_other / sizes),
    )
    weights = regression.coef_[0] / deviation
    return Calibration(weights, float(regression.intercept_[0] - mean @ weights + threshold))
