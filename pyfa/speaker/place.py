"""What a verifier learns of one place from other people's recordings there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyfa.speaker.calibration import Calibration, fit_calibration
from pyfa.speaker.evidence import Evidence
from pyfa.speaker.voiceprints import Prints

_DIRECTIONS, _VOICES_A_DIRECTION = 5, 5
_RARE_RATIO = float(np.log(10))
_LONGER_AT_MOST = 3


@dataclass(frozen=True)
class Place:
    directions: (
        np.ndarray
    )  # (K, V), orthonormal: what its voiceprints have in common. The first is their mean's
    presence: float  # a low projection on that, of a voiceprint from there
    seconds: float  # of speech in a usual recording
    calibration: Calibration  # of the scores without those directions
    adapted_on: str

    def ratios(
        self,
        models: Prints,
        tests: Prints,
        indices: Sequence[np.ndarray],
        evidence: Evidence,
        general: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pairs' ratios, and from 0 to 1 how surely both sides are from here.

        The place's own ratio may lower the general one anywhere, but raises it only here.
        """
        local = self.calibration.apply(
            local_scores(self.directions, models, tests, indices, evidence)[:, None]
        )
        sides = [
            (own.voices @ self.directions[0])[at] for own, at in zip((models, tests), indices, strict=True)
        ]
        is_here = (2 * np.minimum(*sides) / self.presence - 1).clip(0, 1)
        is_here *= evidence.seconds[:, 0] < _LONGER_AT_MOST * self.seconds
        return np.minimum(local, general + is_here * (local - general)), is_here


def common_directions(voices: np.ndarray) -> np.ndarray:
    """(K, V): the mean's direction, and then the principal ones of what is left."""
    mean = voices.mean(axis=0) / np.linalg.norm(voices.mean(axis=0))
    rest = voices - np.outer(voices @ mean, mean)
    values, vectors = np.linalg.eigh(rest @ rest.T)
    kept = np.flatnonzero(values > 1e-4)[::-1][: min(_DIRECTIONS, len(voices) // _VOICES_A_DIRECTION) - 1]
    return np.vstack([mean, (vectors[:, kept] / np.sqrt(values[kept])).T @ rest])


def local_scores(
    directions: np.ndarray, models: Prints, tests: Prints, indices: Sequence[np.ndarray], evidence: Evidence
) -> np.ndarray:
    """The normalised score, with these directions projected out of both voices."""
    one, other = ((own.voices @ directions.T)[at] for own, at in zip((models, tests), indices, strict=True))
    lengths = np.sqrt(
        (1 - np.square(one).sum(axis=1)).clip(0.1) * (1 - np.square(other).sum(axis=1)).clip(0.1)
    )
    return evidence._replace(cosine=(evidence.cosine - (one * other).sum(axis=1)) / lengths).score


def local_calibration(
    scores: np.ndarray, is_target: np.ndarray, slope: float, threshold: float
) -> Calibration:
    """From pairs of local recordings. Without targets it keeps the slope.

    The offset is no higher than leaves about 1 impostor in 200 with a ratio above 10. That point is
    extrapolated from the 75th and 95th percentiles, so that a few unlabelled true pairs cannot move it.
    """
    upper, high = np.percentile(scores[~is_target], [75, 95])
    rare = high + 1.1 * (high - upper)
    if is_target.any():
        is_hard = is_target | (scores >= np.median(scores[~is_target]))  # the others are mostly of two sexes
        fitted = fit_calibration(scores[is_hard, None], is_target[is_hard], threshold)
        if fitted.weights[0] > 0:
            return Calibration(
                fitted.weights, min(fitted.offset, float(_RARE_RATIO - fitted.weights[0] * rare))
            )
    return Calibration(np.array([slope]), float(_RARE_RATIO - slope * rare))
