"""A low-rank subspace of supervectors with a standard normal factor: its posterior and its M step.

Nothing here knows about speakers, so it serves any model of the form m + U x.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.speaker.statistics import SessionStats

_RIDGE = 1e-6  # keeps the M step solvable for a Gaussian that no session has used
_SESSIONS_AT_ONCE = 64  # bounds the R × R matrices that are held in double precision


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
    def _grams(self) -> np.ndarray:
        """U_gᵀ U_g for each Gaussian, (G, R R)."""
        return (self.basis.mT @ self.basis).reshape(len(self.basis), self.rank**2)

    def precisions(self, counts: np.ndarray) -> np.ndarray:
        """Return L = I + Σ_g N[g] U_gᵀ U_g (3.5), (H, R, R) in double precision, for counts (H, G)."""
        return np.eye(self.rank) + (counts @ self._grams).reshape(len(counts), self.rank, self.rank)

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

    moments: np.ndarray  # (G, R, R): Σ_h N_h[g] (L_h⁻¹ + x_h x_hᵀ)
    correlations: np.ndarray  # (G, D, R): Σ_h F_h[g] x_hᵀ
    objective: float  # Σ_h (½ B_hᵀ L_h⁻¹ B_h - ½ log|L_h|)

    def __add__(self, other: "SubspaceStats") -> "SubspaceStats":
        total = SubspaceStats(
            self.moments.astype(np.float64), self.correlations.astype(np.float64), self.objective
        )
        total += other
        return total

    def __iadd__(self, other: "SubspaceStats") -> "SubspaceStats":
        """In place once the sums are in double precision, since they are large."""
        if self.moments.dtype != np.float64:
            return self + other
        np.add(self.moments, other.moments, out=self.moments)
        np.add(self.correlations, other.correlations, out=self.correlations)
        return SubspaceStats(self.moments, self.correlations, self.objective + other.objective)


def accumulate(
    subspace: Subspace, stats: SessionStats, projections: np.ndarray
) -> tuple[SubspaceStats, np.ndarray]:
    """The E step, given each session's B (H, R). Returns the sums, and the factors x (H, R)."""
    gaussians, _, rank = subspace.basis.shape
    factors = np.empty_like(projections)
    second_moments = np.empty((len(stats), rank, rank), projections.dtype)
    objective = 0.0
    for start in range(0, len(stats), _SESSIONS_AT_ONCE):
        own = slice(start, start + _SESSIONS_AT_ONCE)
        precisions = subspace.precisions(stats.counts[own])
        covariances = np.linalg.inv(precisions)
        factors[own] = means = (covariances @ projections[own, :, None])[..., 0]
        second_moments[own] = covariances + means[:, :, None] * means[:, None, :]
        half_log_determinants = np.log(np.linalg.cholesky(precisions).diagonal(axis1=1, axis2=2)).sum()
        objective += float(0.5 * np.sum(means * projections[own]) - half_log_determinants)

    moments = stats.counts.T @ second_moments.reshape(len(stats), rank**2)
    correlations = stats.first.reshape(len(stats), -1).T @ factors
    sums = SubspaceStats(
        moments.reshape(gaussians, rank, rank), correlations.reshape(subspace.basis.shape), objective
    )
    return sums, factors


def update(stats: SubspaceStats, gaussians: slice = slice(None)) -> np.ndarray:
    """The M step (3.9 to 3.11), for some or all Gaussians: U_g = correlations_g moments_g⁻¹, (G, D, R)."""
    moments = stats.moments[gaussians] + _RIDGE * np.eye(stats.moments.shape[1])
    return np.linalg.solve(moments, stats.correlations[gaussians].mT).mT


def with_standard_prior(subspace: Subspace, stats: SubspaceStats, frames: float) -> Subspace:
    """Rescale U so that its factors have covariance I again (minimum divergence). EM alone is slow to."""
    root = np.linalg.cholesky(stats.moments.sum(axis=0, dtype=np.float64) / frames)
    return Subspace(subspace.basis @ root.astype(subspace.basis.dtype))


def greatest_rank(sessions: int, voices: int, size: int) -> int:
    """A rank near the data's own would explain every session exactly, leaving a cohort no variance."""
    return min(sessions - voices, size) // 2
