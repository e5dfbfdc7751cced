"""A low-rank subspace of supervectors with a standard normal factor: its posterior and its M step.

Nothing here knows about speakers, so it serves any model of the form m + U x.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.speaker import cholesky
from pyfa.speaker.statistics import SessionStats

_RIDGE = 1e-6  # keeps the M step solvable for a Gaussian that no session has used
_GAUSSIANS_AT_ONCE = 16  # so that their R × R matrices stay in the cache


@dataclass(frozen=True)
class Subspace:
    basis: np.ndarray  # (G, D, R): U. Rank 0 is allowed

    @property
    def rank(self) -> int:
        return self.basis.shape[2]

    @property
    def matrix(self) -> np.ndarray:
        """U as (G D, R)."""
        gaussians, dimension, rank = self.basis.shape
        return self.basis.reshape(gaussians * dimension, rank)

    @cached_property
    def grams(self) -> np.ndarray:
        """U_gᵀ U_g for each Gaussian, packed, (G, P)."""
        parts = np.array_split(self.basis, -(-len(self.basis) // _GAUSSIANS_AT_ONCE))
        return np.vstack([cholesky.packed(own.mT.copy() @ own) for own in parts])

    def precisions(self, counts: np.ndarray) -> np.ndarray:
        """Return L = I + Σ_g N[g] U_gᵀ U_g (3.5), (H, R, R) in double precision, for counts (H, G)."""
        return np.eye(self.rank) + cholesky.unpacked(counts @ self.grams)

    def project(self, supervectors: np.ndarray) -> np.ndarray:
        """Return Uᵀ v, (H, R), for supervectors (H, G, D)."""
        return supervectors.reshape(len(supervectors), -1) @ self.matrix

    def expand(self, factors: np.ndarray) -> np.ndarray:
        """Return U x, (H, G, D), for factors (H, R)."""
        shifts = factors.astype(self.basis.dtype) @ self.matrix.T
        return shifts.reshape(len(factors), *self.basis.shape[:2])

    def factors(self, stats: SessionStats) -> np.ndarray:
        """Return each session's x = L⁻¹ Uᵀ F, (H, R): the estimate when the speaker is unknown."""
        return solve_factors(self.precisions(stats.counts), self.project(stats.first))

    def compensate(self, stats: SessionStats) -> SessionStats:
        """Return the statistics with each session's own shift taken out: F - N U x."""
        shifts = self.expand(self.factors(stats))
        return SessionStats(stats.counts, stats.first - stats.counts[..., None] * shifts)


def solve_factors(precisions: np.ndarray, projections: np.ndarray) -> np.ndarray:
    """Return x = L⁻¹ B (3.7), (H, R), in the precision of B."""
    return np.linalg.solve(precisions, projections[..., None])[..., 0].astype(projections.dtype)


def random_subspace(shape: tuple[int, int, int], scale: float, rng: np.random.Generator) -> Subspace:
    """Return a starting point for EM, with entries of standard deviation `scale`."""
    return Subspace((scale * rng.standard_normal(shape)).astype(np.float32))


@dataclass(frozen=True)
class SubspaceStats:
    """The sums over sessions that the M step needs."""

    moments: np.ndarray  # (G, P): Σ_h N_h[g] (L_h⁻¹ + x_h x_hᵀ), packed
    correlations: np.ndarray  # (G, D, R): Σ_h F_h[g] x_hᵀ
    objective: float  # Σ_h (½ B_hᵀ L_h⁻¹ B_h - ½ log|L_h|)

    def __iadd__(self, other: "SubspaceStats") -> "SubspaceStats":
        """In place, since the sums are large."""
        np.add(self.moments, other.moments, out=self.moments)
        np.add(self.correlations, other.correlations, out=self.correlations)
        return SubspaceStats(self.moments, self.correlations, self.objective + other.objective)


def accumulate(
    subspace: Subspace, stats: SessionStats, projections: np.ndarray
) -> tuple[SubspaceStats, np.ndarray]:
    """The E step, given each session's B (H, R). Returns the sums, and the factors x (H, R)."""
    factors, second_moments, log_determinant = cholesky.posteriors(stats.counts @ subspace.grams, projections)
    objective = 0.5 * (float(np.sum(factors * projections, dtype=np.float64)) - log_determinant)
    correlations = (stats.first.reshape(len(stats), -1).T @ factors).reshape(subspace.basis.shape)
    return SubspaceStats(stats.counts.T @ second_moments, correlations, objective), factors


def update(stats: SubspaceStats, gaussians: slice = slice(None)) -> np.ndarray:
    """The M step (3.9 to 3.11), for some or all Gaussians: U_g = correlations_g moments_g⁻¹, (G, D, R)."""
    return cholesky.solve(stats.moments[gaussians], _RIDGE, stats.correlations[gaussians])


def with_standard_prior(subspace: Subspace, stats: SubspaceStats, frames: float) -> Subspace:
    """Rescale U so that its factors have covariance I again (minimum divergence). EM alone is slow to."""
    root = np.linalg.cholesky(cholesky.unpacked(stats.moments.sum(axis=0, dtype=np.float64)) / frames)
    return Subspace(subspace.basis @ root.astype(subspace.basis.dtype))


def greatest_rank(sessions: int, voices: int, size: int) -> int:
    """A rank near the data's own would explain every session exactly, leaving a cohort no variance."""
    return min(sessions - voices, size) // 2
