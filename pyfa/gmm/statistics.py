"""Frame likelihoods, posteriors and sufficient statistics of one GMM, in blocks that fit the cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyfa.gmm.kernels import add_to, normalise_rows
from pyfa.gmm.model import DiagGmm, expand

_BLOCK_SCORES = 1 << 18  # frames × Gaussians in a block
_MAX_BLOCK_FRAMES = 2048  # bounds the rounding error of a float32 sum over a block


@dataclass(frozen=True)
class GmmStats:
    """Sums over frames of γ, γ o and γ o², with the leading axes of the model."""

    counts: np.ndarray  # (..., G)
    sums: np.ndarray  # (..., G, D)
    squares: np.ndarray  # (..., G, D)
    log_likelihood: float = 0.0

    @classmethod
    def from_moments(cls, moments: np.ndarray, log_likelihood: float = 0.0) -> "GmmStats":
        """Unpack (..., G, 1 + 2D), the product of posteriors with the rows of `expand`."""
        sums, squares = np.split(moments[..., 1:].astype(np.float64), 2, axis=-1)
        return cls(moments[..., 0].astype(np.float64), sums, squares, log_likelihood)

    @property
    def frames(self) -> float:
        return float(self.counts.sum())

    def __add__(self, other: "GmmStats") -> "GmmStats":
        return GmmStats(
            self.counts + other.counts,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )


@dataclass(frozen=True)
class _Block:
    span: slice
    expanded: np.ndarray  # (T, 1 + 2D)
    posteriors: np.ndarray  # (T, G); the next block overwrites them
    log_likelihoods: np.ndarray  # (T,)


def _blocks(gmm: DiagGmm, frames: np.ndarray) -> Iterator[_Block]:
    if gmm.means.ndim != 2 or frames.shape[1:] != (gmm.dimension,):
        raise ValueError(f"need means (G, D) and frames (T, D); got {gmm.means.shape}, {frames.shape}")
    size = max(1, min(_BLOCK_SCORES // gmm.gaussians, _MAX_BLOCK_FRAMES, len(frames)))
    buffer = np.empty((size, gmm.gaussians), np.float32)
    for start in range(0, len(frames), size):
        span = slice(start, start + size)
        expanded = expand(frames[span])
        scores = np.matmul(expanded, gmm.packed.T, out=buffer[: len(expanded)])
        log_likelihoods = np.empty(len(expanded))
        normalise_rows(scores, log_likelihoods)
        yield _Block(span, expanded, scores, log_likelihoods)


def frame_log_likelihoods(gmm: DiagGmm, frames: np.ndarray) -> np.ndarray:
    """Return log p(o_t), (T,), for frames (T, D)."""
    result = np.empty(len(frames))
    for block in _blocks(gmm, frames):
        result[block.span] = block.log_likelihoods
    return result


def posterior_average(gmm: DiagGmm, frames: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return Σ_g γ_g(t) values[g] as float32 (T, K), for values (G, K)."""
    result = np.empty((len(frames), values.shape[1]), np.float32)
    for block in _blocks(gmm, frames):
        np.matmul(block.posteriors, values, out=result[block.span])
    return result


def accumulate(gmm: DiagGmm, frames: np.ndarray, squares: bool = True) -> GmmStats:
    """Return the statistics of frames (T, D). With `squares` false those stay zero, which is faster."""
    moments = np.zeros(gmm.packed.T.shape)
    width = 1 + (2 if squares else 1) * gmm.dimension
    log_likelihood = 0.0
    for block in _blocks(gmm, frames):
        add_to(moments, block.expanded[:, :width].T @ block.posteriors)
        log_likelihood += float(block.log_likelihoods.sum())
    return GmmStats.from_moments(np.ascontiguousarray(moments.T), log_likelihood)
