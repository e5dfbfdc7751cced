"""What a pair of voiceprints shows: how alike the voices are, and what else could make them seem so."""

from typing import NamedTuple, Self

import numpy as np

from pyfa.speaker.voiceprints import Prints

_SHORT_SECONDS, _SHARED_RIPPLES, _UNCLEAR_ODDS = 8, (0.15, 0.45), 8.5
_UNFAMILIAR = "the speech is unlike what the model knows, so the ratio is held down. `pyfa adapt` may help"


class Evidence(NamedTuple):
    """Of N pairs. Fields of the shape (N, 2) have a value for each side, the lesser first."""

    cosine: np.ndarray
    cohort_mean: np.ndarray  # of the two sides, weighted so that `score` is adaptive S-norm
    cohort_deviation: np.ndarray
    ripple_correlation: np.ndarray
    ripple_covariance: np.ndarray
    pause_correlation: np.ndarray
    sounds_product: np.ndarray
    seconds: np.ndarray  # (N, 2), as are the rest
    clarity: np.ndarray
    distance: np.ndarray
    sounds_length: np.ndarray

    @classmethod
    def of(cls, models: Prints, tests: Prints, model_index: np.ndarray, test_index: np.ndarray) -> Self:
        rows, row_index = np.unique(model_index, return_inverse=True)
        columns, column_index = np.unique(test_index, return_inverse=True)

        def products(name: str) -> np.ndarray:
            one, other = getattr(models, name), getattr(tests, name)
            if len(rows) * len(columns) > len(one) * len(other) / 2:
                return (one @ other.T)[model_index, test_index]
            return (one[rows] @ other[columns].T)[row_index, column_index]

        def sides(name: str) -> np.ndarray:
            return np.column_stack([getattr(models, name)[model_index], getattr(tests, name)[test_index]])

        weights, ripples = 1 / sides("cohort_deviation"), products("ripples")
        return cls(
            products("voices"),
            np.average(sides("cohort_mean"), axis=1, weights=weights),
            1 / weights.mean(axis=1),
            ripples,
            ripples * sides("ripple_length").prod(axis=1) / models.ripples.shape[1],
            products("pause_ripples"),
            products("sounds"),
            *(np.sort(sides(name), axis=1) for name in cls._fields[7:]),
        )

    @property
    def score(self) -> np.ndarray:
        return (self.cosine - self.cohort_mean) / self.cohort_deviation

    @property
    def scores(self) -> np.ndarray:
        return np.column_stack([self.score, self.cosine])

    @property
    def plain(self) -> np.ndarray:
        """(N, 4): all that matters where nothing is shared."""
        lengths = np.log(self.seconds)
        return np.column_stack([self.score, self.score * lengths[:, 0], lengths])

    @property
    def sharing(self) -> np.ndarray:
        """From 0 to 1, how plainly the ripples show one room or one noise."""
        return np.interp(np.maximum(self.ripple_correlation, self.pause_correlation), _SHARED_RIPPLES, (0, 1))

    @property
    def circumstances(self) -> np.ndarray:
        """(N, 12). None depends on the cohort or the nuisances, since those are others in each fold."""
        return np.column_stack(
            [
                np.log(self.ripple_correlation.clip(0) + 0.1),
                np.sqrt(self.ripple_covariance.clip(0) + 0.002),
                np.log(self.pause_correlation.clip(0) + 0.1),
                self.sounds_product,
                np.log(self.seconds),
                *self[8:],
            ]
        )

    @property
    def common_traits(self) -> np.ndarray:
        """(N, 4), of the lesser side, so that they are unusual only if both sides are."""
        lesser = np.log(self.seconds), self.distance, self.sounds_length
        return np.column_stack([*(own[:, 0] for own in lesser), self.sounds_product])

    def reasons(self, usual_seconds: float, familiarity: float) -> list[str]:
        """Why the first pair's evidence is weak, in words."""
        is_short = (seconds := self.seconds[0, 0]) < min(_SHORT_SECONDS, usual_seconds / 2)
        reasons = {
            f"one side has only {seconds:.1f} s of speech": is_short,
            "both sides seem to share a room, a microphone or a noise": self.sharing[0] > 0.8,
            "noise or echo blurs the speech": self.clarity[0, 0] < _UNCLEAR_ODDS,
            _UNFAMILIAR: familiarity < (0.2 if is_short else 0.8),
        }
        return [reason for reason, holds in reasons.items() if holds]
