"""Feature-space MLLR (Gales, 1998): the affine map W = [A b] of frames under which a model fits them best.

With ξ = [o, 1], row d of W maximises β log |A| + w_d · k_d - ½ w_dᵀ G_d w_d, where over the frames' Gaussians

    β = Σ_t 1      k_d = Σ_t ξ_t m_td / σ²_td      G_d = Σ_t ξ_t ξ_tᵀ / σ²_td
"""

import math
from dataclasses import dataclass

import numpy as np

from pyfa.asr.emissions import Emissions, Workspace, find_slot, make_emissions, start_utterance
from pyfa.gmm import DiagGmm
from pyfa.jit import kernel
from pyfa.jit.simd import LANES

_SWEEPS = 30
_BLOCK_FRAMES, _BLOCK_GAUSSIANS = 1024, 256


@dataclass(frozen=True)
class FmllrStats:
    count: float
    linear: np.ndarray  # (D, D + 1)
    quadratic: np.ndarray  # (D, (D + 1) (D + 2) / 2): each G_d's upper triangle

    def __add__(self, other: "FmllrStats") -> "FmllrStats":
        return FmllrStats(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )


def apply_transform(transform: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return frames @ transform[:, :-1].T + transform[:, -1]


def best_gaussians(gmm: DiagGmm, frames: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance (T, D) of the likeliest Gaussian of each frame's state, from mixtures (S, M)."""
    emissions = make_emissions(gmm.packed, (LANES, frames.shape[1]), Workspace(), shares=True)
    best, states = np.empty(len(frames), np.int32), states.astype(np.int32)
    _find_best(emissions, np.require(frames, np.float32, ["C", "W"]), states, gmm.gaussians, best)
    return gmm.means[states, best], gmm.variances[states, best]


@kernel
def _find_best(
    emissions: Emissions, frames: np.ndarray, states: np.ndarray, gaussians: int, best: np.ndarray
) -> None:
    for t in range(len(frames)):
        if t % LANES == 0:
            start_utterance(emissions, frames[t : t + LANES])
        shares = emissions.shares[find_slot(emissions, t % LANES, states[t]), t % LANES]
        winner = 0
        for m in range(1, gaussians):
            if shares[m] > shares[winner]:
                winner = m
        best[t] = winner


def accumulate(frames: np.ndarray, means: np.ndarray, variances: np.ndarray) -> FmllrStats:
    """The statistics of frames (T, D), each given to one Gaussian."""
    size = frames.shape[1] + 1
    extended = np.ones((size, len(frames)), np.float32)
    extended[:-1] = frames.T
    precisions, quadratic = (1 / variances).astype(np.float32), np.zeros((size * (size + 1) // 2, size - 1))
    for start in range(0, len(frames), _BLOCK_FRAMES):
        own = slice(start, start + _BLOCK_FRAMES)
        quadratic += _pairs(extended[:, own]) @ precisions[own]
    return FmllrStats(len(frames), (extended @ (means / variances)).T, quadratic.T)


def _pairs(rows: np.ndarray) -> np.ndarray:
    """The products of each row with itself and with those after it."""
    pairs = np.empty((len(rows) * (len(rows) + 1) // 2, rows.shape[1]), rows.dtype)
    _fill_pairs(np.ascontiguousarray(rows), pairs)
    return pairs


@kernel
def _fill_pairs(rows: np.ndarray, pairs: np.ndarray) -> None:
    place = 0
    for i in range(len(rows)):
        for j in range(i, len(rows)):
            first, second, pair = rows[i], rows[j], pairs[place]
            for t in range(len(pair)):
                pair[t] = first[t] * second[t]
            place += 1


def expected_stats(gmm: DiagGmm, frames: float) -> FmllrStats:
    """Those of this many frames drawn from the model's own Gaussians. As a prior, they pull W to [I 0]."""
    weights, means, variances = (part[gmm.weights > 0] for part in (gmm.weights, gmm.means, gmm.variances))
    counts = frames * weights[:, None] / gmm.weights.sum()
    extended = np.hstack([means, np.ones_like(counts)])
    rows, columns = np.triu_indices(gmm.dimension + 1)
    quadratic = np.zeros((gmm.dimension, len(rows)))
    for start in range(0, len(means), _BLOCK_GAUSSIANS):
        own = slice(start, start + _BLOCK_GAUSSIANS)
        pairs = _pairs(np.ascontiguousarray(extended[own].T))
        pairs[np.flatnonzero(rows == columns)[:-1]] += variances[own].T
        quadratic += (pairs @ (counts[own] / variances[own])).T
    return FmllrStats(frames, (counts * means / variances).T @ extended, quadratic)


def estimate(stats: FmllrStats) -> np.ndarray:
    """Return float32 W (D, D + 1), row by row from the identity. Each G_d must be invertible."""
    dimension = len(stats.linear)
    rows, columns = np.triu_indices(dimension + 1)
    grams = np.empty((dimension, dimension + 1, dimension + 1))
    grams[:, rows, columns] = grams[:, columns, rows] = stats.quadratic
    inverses, transform = np.linalg.inv(grams), np.eye(dimension, dimension + 1)
    solutions = (inverses @ stats.linear[..., None])[..., 0]
    _sweep(
        float(stats.count), inverses, solutions, np.eye(dimension), np.empty((2, dimension + 1)), transform
    )
    return transform.astype(np.float32)


@kernel
def _sweep(
    count: float,
    inverses: np.ndarray,
    solutions: np.ndarray,
    cofactors: np.ndarray,
    scratch: np.ndarray,
    transform: np.ndarray,
) -> None:
    """w_d = α G_d⁻¹ c_d + G_d⁻¹ k_d, where c_d is row d of A⁻ᵀ, which `cofactors` keeps up to date.

    α is the positive root of α² c G⁻¹ c + α c G⁻¹ k = β.
    """
    dimension, direction, change = len(transform), scratch[0], scratch[1]
    for _ in range(_SWEEPS):
        for d in range(dimension):
            for j in range(dimension + 1):
                direction[j] = 0.0
            for i in range(dimension):
                for j in range(dimension + 1):
                    direction[j] += cofactors[d, i] * inverses[d, i, j]
            a = b = 0.0
            for j in range(dimension):
                a, b = a + cofactors[d, j] * direction[j], b + cofactors[d, j] * solutions[d, j]
            alpha = (math.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            for j in range(dimension + 1):
                new = alpha * direction[j] + solutions[d, j]
                change[j], transform[d, j] = new - transform[d, j], new
            for j in range(dimension):
                direction[j] = cofactors[d, j] / (alpha * a + b)
            for i in range(dimension):
                overlap = 0.0
                for j in range(dimension):
                    overlap += cofactors[i, j] * change[j]
                for j in range(dimension):
                    cofactors[i, j] -= overlap * direction[j]
