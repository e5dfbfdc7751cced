"""Z-, T- and ZT-norm, and adaptive S-norm."""

from dataclasses import dataclass

import numpy as np

KINDS = ("z", "t", "zt")  # of `normalise`
ADAPTIVE = "as"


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


def adaptive_normalise(
    scores: np.ndarray,
    models: np.ndarray,
    tests: np.ndarray,
    of_models: np.ndarray,
    of_tests: np.ndarray,
    top: int,
) -> np.ndarray:
    """The mean of Z and T, each from its `top` highest scores: of_models (M, Z) and of_tests (C, N)."""
    total = np.zeros(len(scores))
    for index, impostor_scores in ((models, of_models), (tests, of_tests.T)):
        means, deviations = _moments(np.sort(impostor_scores, axis=1)[:, -top:])
        total += (scores - means[index]) / deviations[index]
    return total / 2
