"""Z-, T- and ZT-norm."""

from dataclasses import dataclass

import numpy as np

KINDS = ("z", "t", "zt")


class FlatCohortError(ValueError):
    """Impostor scores that do not vary cannot standardise anything."""


@dataclass(frozen=True)
class CohortScores:
    """Scores that involve the cohort, with models as rows. NaN marks a pair to leave out."""

    models: np.ndarray  # (M, Z): enrolled models on the cohort's sessions
    tests: np.ndarray  # (C, N): the cohort's models on the tests
    cohort: np.ndarray  # (C, Z): the cohort's models on the cohort's sessions


def _moments(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of each row."""
    if (np.count_nonzero(~np.isnan(scores), axis=1) < 2).any():
        raise FlatCohortError
    means, deviations = np.nanmean(scores, axis=1), np.nanstd(scores, axis=1)
    if (deviations <= 1e-6 * np.maximum(np.abs(means), 1e-3)).any():  # no more than rounding
        raise FlatCohortError
    return means, deviations


def normalise(
    kind: str, scores: np.ndarray, models: np.ndarray, tests: np.ndarray, cohort: CohortScores
) -> np.ndarray:
    """Normalise the trials' scores. `models` and `tests` give each trial's index into M and N.

    Z standardises by the model's scores on impostor sessions, and T by the test's scores against impostor
    models. ZT is Z, on the impostor models too, and then T.
    """
    impostor_scores = cohort.tests
    if "z" in kind:
        means, deviations = _moments(cohort.models)
        scores = (scores - means[models]) / deviations[models]
    if kind == "zt":
        means, deviations = _moments(cohort.cohort)
        impostor_scores = (impostor_scores - means[:, None]) / deviations[:, None]
    if "t" in kind:
        means, deviations = _moments(impostor_scores.T)
        scores = (scores - means[tests]) / deviations[tests]
    return scores
