"""Choose decoding settings from error counts on development data."""

from collections.abc import Sequence

import numpy as np


def best_setting(
    errors: np.ndarray, axes: Sequence[Sequence[float]], defaults: Sequence[float]
) -> list[float]:
    """Pick a point of a grid of error counts, one sorted axis a setting. Ties go toward the defaults.

    Counts on a small set are noisy, so each is first averaged with its neighbours, by weights 1, 2, 1.
    """
    smoothed, distances = errors.astype(float), np.zeros(errors.shape)
    for number, (axis, default) in enumerate(zip(axes, defaults, strict=True)):
        index = np.arange(len(axis))
        neighbours = (smoothed.take(index + step, number, mode="clip") for step in (-1, 1))
        smoothed = 2 * smoothed + sum(neighbours)
        shape = [-1 if other == number else 1 for other in range(len(axes))]
        distances += np.abs(index - np.abs(np.subtract(axis, default)).argmin()).reshape(shape)
    best = np.unravel_index(np.lexsort((distances.ravel(), smoothed.ravel()))[0], errors.shape)
    return [axis[position] for axis, position in zip(axes, best, strict=True)]
