"""Frame likelihoods, posteriors and sufficient statistics of one GMM."""

from dataclasses import dataclass

import numpy as np

from pyfa.gmm import kernels
from pyfa.gmm.model import DiagGmm
from pyfa.jit import simd

_BLOCK_FRAMES = 4096  # bounds the rounding error of a float32 sum
_LEAST_VARIANCE = 1e-6  # for a column that is constant


@dataclass(frozen=True)
class GmmStats:
    """Sums over frames of γ, γ o and γ o², with the leading axes of the model."""

    counts: np.ndarray  # (..., G)
    sums: np.ndarray  # (..., G, D)
    squares: np.ndarray  # (..., G, D)
    log_likelihood: float = 0.0

    @classmethod
    def from_moments(cls, moments: np.ndarray, log_likelihood: float = 0.0) -> "GmmStats":
        """Unpack (..., G, 1 + 2D), the sums of γ [1, o, o²]."""
        sums, squares = np.split(moments[..., 1:].astype(np.float64), 2, axis=-1)
        return cls(moments[..., 0].astype(np.float64), sums, squares, log_likelihood)

    @property
    def frames(self) -> float:
        return float(self.counts.sum())

    def mean_and_variance(self) -> tuple[np.ndarray, np.ndarray]:
        """Of all the frames, (D,) each."""
        axes = tuple(range(self.counts.ndim))
        mean = self.sums.sum(axis=axes) / self.frames
        return mean, np.maximum(self.squares.sum(axis=axes) / self.frames - mean**2, _LEAST_VARIANCE)

    def __add__(self, other: "GmmStats") -> "GmmStats":
        return GmmStats(
            self.counts + other.counts,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )


@dataclass(frozen=True)
class PackedStats:
    """GmmStats in the form that is cheap to send and to add: only of the Gaussians that have weight."""

    is_used: np.ndarray  # (..., G)
    moments: np.ndarray  # (used, 1 + 2D): float32 from one shard, and float64 once added
    log_likelihood: float

    def __add__(self, other: "PackedStats") -> "PackedStats":
        moments = np.add(self.moments, other.moments, dtype=np.float64)
        return PackedStats(self.is_used, moments, self.log_likelihood + other.log_likelihood)

    def unpacked(self) -> GmmStats:
        parts = []
        for own in np.split(self.moments, [1, 1 + self.moments.shape[1] // 2], axis=1):
            parts.append(np.zeros((*self.is_used.shape, own.shape[1])))
            parts[-1][self.is_used] = own
        return GmmStats(parts[0][..., 0], parts[1], parts[2], self.log_likelihood)


def _start(gmm: DiagGmm, frames: np.ndarray) -> tuple[kernels.Pass, np.ndarray]:
    if gmm.means.ndim != 2 or frames.shape[1:] != (gmm.dimension,):
        raise ValueError(f"need means (G, D) and frames (T, D); got {gmm.means.shape}, {frames.shape}")
    return kernels.start_pass(gmm.packed), np.require(frames, np.float32, ["C", "W"])


def frame_log_likelihoods(gmm: DiagGmm, frames: np.ndarray) -> np.ndarray:
    """Return log p(o_t), (T,), for frames (T, D)."""
    result = np.empty(len(frames))
    kernels.add_moments(*_start(gmm, frames), np.empty((gmm.gaussians, 0), np.float32), result)
    return result


def posterior_average(gmm: DiagGmm, frames: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return Σ_g γ_g(t) values[g] as float32 (T, V), for values (G, V)."""
    width = simd.padded(values.shape[1], kernels.CHUNK)
    padded, result = simd.aligned_zeros((gmm.gaussians, width)), simd.aligned_zeros((len(frames), width))
    padded[:, : values.shape[1]] = values
    kernels.average_values(*_start(gmm, frames), padded, result)
    return result[:, : values.shape[1]]


def best_gaussians(gmm: DiagGmm, frames: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's best Gaussians (T, N), best first, and their log w_g N(o_t; g). N is at most G."""
    shape = len(frames), min(count, gmm.gaussians)
    best, scores = np.zeros(shape, np.uint32), np.empty(shape, np.float32)
    kernels.select_best(*_start(gmm, frames), simd.aligned_empty((shape[1], simd.LANES)), best, scores)
    return best, scores


def accumulate(gmm: DiagGmm, frames: np.ndarray, squares: bool = True) -> GmmStats:
    """Return the statistics of frames (T, D). With `squares` false those stay zero, which is faster."""
    own, frames = _start(gmm, frames)
    moments, log_likelihoods = np.zeros((gmm.gaussians, 1 + 2 * gmm.dimension)), np.empty(len(frames))
    width = 1 + (2 if squares else 1) * gmm.dimension
    for start in range(0, len(frames), _BLOCK_FRAMES):
        span = slice(start, start + _BLOCK_FRAMES)
        block = simd.aligned_zeros((len(own.packed), simd.padded(width, kernels.CHUNK)))
        kernels.add_moments(own, frames[span], block, log_likelihoods[span])
        moments[:, :width] += block[: gmm.gaussians, :width]
    return GmmStats.from_moments(moments, float(log_likelihoods.sum()))
