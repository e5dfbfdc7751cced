"""Spliced frames, and the projection of them that best tells the HMM states apart."""

from dataclasses import dataclass

import numpy as np

from pyfa.gmm.covariances import diagonalise
from pyfa.jit import kernel


def splice(frames: np.ndarray, statics: int, context: int) -> np.ndarray:
    """Return (T, (2 context + 1) statics): each frame's first columns, between those of its neighbours."""
    spliced = np.empty((len(frames), (2 * context + 1) * statics), frames.dtype)
    _splice(np.require(frames, None, ["C", "W"]), statics, context, spliced)
    return spliced


@kernel
def _splice(frames: np.ndarray, statics: int, context: int, spliced: np.ndarray) -> None:
    for t in range(len(frames)):
        for place in range(2 * context + 1):
            source, target = (
                frames[min(max(t + place - context, 0), len(frames) - 1)],
                spliced[t, place * statics :],
            )
            for d in range(statics):
                target[d] = source[d]


@dataclass(frozen=True)
class Projection:
    statics: int
    context: int
    matrix: np.ndarray  # (D', (2 context + 1) statics) float32

    def apply(self, frames: np.ndarray) -> np.ndarray:
        return splice(frames, self.statics, self.context) @ self.matrix.T


@dataclass(frozen=True)
class ScatterStats:
    counts: np.ndarray  # (S,)
    sums: np.ndarray  # (S, K)
    scatter: np.ndarray  # (K, K): Σ x xᵀ

    def __add__(self, other: "ScatterStats") -> "ScatterStats":
        return ScatterStats(self.counts + other.counts, self.sums + other.sums, self.scatter + other.scatter)


def accumulate_scatter(frames: np.ndarray, labels: np.ndarray, classes: int) -> ScatterStats:
    sums = np.stack([np.bincount(labels, column, classes) for column in frames.T], axis=1)
    return ScatterStats(np.bincount(labels, minlength=classes), sums, (frames.T @ frames).astype(np.float64))


def discriminants(stats: ScatterStats, dimension: int) -> np.ndarray:
    """Return up to `dimension` rows that make the covariance within classes I, and between them largest."""
    seen, total = stats.counts > 0, stats.counts.sum()
    of_means = (stats.sums[seen].T / stats.counts[seen]) @ stats.sums[seen] / total
    mean = stats.sums.sum(axis=0) / total
    directions, _ = diagonalise(stats.scatter / total - of_means, of_means - np.outer(mean, mean), floor=1e-5)
    return directions[:, : max(1, min(dimension, seen.sum() - 1))].T
