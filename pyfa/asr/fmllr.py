"""Feature-space MLLR (Gales, 1998): the affine map W = [A b] of frames under which a model fits them best.

With ξ = [o, 1], row d of W maximises β log |A| + w_d · k_d - ½ w_dᵀ G_d w_d, where over the frames' Gaussians

    β = Σ_t 1      k_d = Σ_t ξ_t m_td / σ²_td      G_d = Σ_t ξ_t ξ_tᵀ / σ²_td
"""

import math
from dataclasses import dataclass

import numpy as np

from pyfa.asr.emissions import Emissions, Workspace, find_slot, make_emissions, start_utterance
from pyfa.gmm import DiagGmm
from pyfa.jit import kernel, simd
from pyfa.jit.simd import LANES

_SWEEPS = 30
_BLOCK_GAUSSIANS = 128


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


def best_gaussians(gmm: DiagGmm, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(T,): the likeliest Gaussian of each frame's state, counted through all of the mixtures (S, M)."""
    best, order = np.zeros(len(frames), np.int32), np.argsort(states, kind="stable")
    if gmm.gaussians > 1:
        emissions = make_emissions(gmm.packed, (LANES, frames.shape[1]), Workspace(), shares=True)
        found, sorted_frames = np.empty_like(best), frames[order].astype(np.float32, copy=False)
        _find_best(emissions, sorted_frames, states[order].astype(np.int32), gmm.gaussians, found)
        best[order] = found
    return states.astype(np.int64) * gmm.gaussians + best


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


def accumulate(
    frames: np.ndarray, chosen: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> FmllrStats:
    """The statistics of frames (T, D), each given to one (T,) of the Gaussians (..., D)."""
    order = np.argsort(chosen, kind="stable")
    firsts = np.flatnonzero(np.diff(chosen[order], prepend=-1))
    means, variances = (own.reshape(-1, frames.shape[1])[chosen[order[firsts]]] for own in (means, variances))
    return FmllrStats(
        len(frames), *_sums(frames[order], np.append(firsts, len(frames)), means, 1 / variances)
    )


def _sums(
    frames: np.ndarray, bounds: np.ndarray, means: np.ndarray, precisions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """k and G, where Gaussian g has the frames from bounds[g] to bounds[g + 1]."""
    dimension, extended = frames.shape[1], np.zeros((len(frames), frames.shape[1] + LANES), np.float32)
    extended[:, :dimension], extended[:, dimension] = frames, 1
    is_single = np.triu_indices(dimension + 1)[1] == dimension  # the products with ξ's 1
    pairs = np.empty((_BLOCK_GAUSSIANS, len(is_single) + LANES), np.float32)
    linear, quadratic = np.zeros((dimension, dimension + 1)), np.zeros((dimension, len(is_single)))
    for start in range(0, len(means), _BLOCK_GAUSSIANS):
        own = slice(start, start + _BLOCK_GAUSSIANS)
        _fill_pairs(extended, bounds[start : own.stop + 1], pairs)
        products = pairs[: len(means[own]), : len(is_single)]
        linear += (means[own] * precisions[own]).T @ products[:, is_single]
        quadratic += precisions[own].T.astype(np.float32) @ products
    return linear, quadratic


@kernel
def _fill_pairs(extended: np.ndarray, bounds: np.ndarray, pairs: np.ndarray) -> None:
    """pairs[g] is the upper triangle of Σ ξ ξᵀ over Gaussian g's frames. Both have 15 columns to spare."""
    size = extended.shape[1] - LANES + 1
    for g in range(len(bounds) - 1):
        place = 0
        for i in range(size):
            for j in range(i, size, LANES):
                total = simd.zeros()
                for t in range(bounds[g], bounds[g + 1]):
                    total = total + simd.spread(extended, (t, i)) * simd.load(extended, (t, j))
                simd.store(pairs, (g, place + j - i), total)  # the next row overwrites what is too much
            place += size - i


def expected_stats(gmm: DiagGmm, frames: float) -> FmllrStats:
    """Those of this many frames drawn from the model's own Gaussians. As a prior, they pull W to [I 0]."""
    weights, means, variances = (part[gmm.weights > 0] for part in (gmm.weights, gmm.means, gmm.variances))
    precisions = frames * weights[:, None] / gmm.weights.sum() / variances
    linear, quadratic = _sums(means, np.arange(len(means) + 1), means, precisions)
    rows, columns = np.triu_indices(gmm.dimension + 1)
    quadratic[:, np.flatnonzero(rows == columns)[:-1]] += precisions.T @ variances
    return FmllrStats(frames, linear, quadratic)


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
