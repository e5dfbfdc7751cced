"""The joint model m + D y + U x: training U (the paper's Algorithm 1), and enrolling speakers.

The sessions of a speaker are adjacent, and `sizes` (S,) says how many each speaker has. Terms such as
N_h D y_s are summed by speaker before they meet U, so that nothing of size (H, G, D) is ever formed.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pyfa.speaker import subspace as subspaces
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace, SubspaceStats, solve_factors


@dataclass(frozen=True)
class Speakers:
    """The sessions of some whole speakers, and the relevance factor τ that sets D² = Σ / τ."""

    stats: SessionStats
    sizes: np.ndarray
    relevance: float

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.sizes)])]

    @cached_property
    def _first(self) -> np.ndarray:
        """F_s, (S, G, D)."""
        return np.stack([self.stats.first[span].sum(axis=0) for span in self._spans])

    @cached_property
    def precisions(self) -> np.ndarray:
        """τ + N_s, (S, G, 1)."""
        counts = np.stack([self.stats.counts[span].sum(axis=0) for span in self._spans])
        return counts[..., None] + float(self.relevance)

    def weighted_factors(self, factors: np.ndarray) -> np.ndarray:
        """Return Σ_{h∈s} N_h[g] x_h, (G, S, R), for factors (H, R)."""
        return np.stack([self.stats.counts[span].T @ factors[span] for span in self._spans], axis=1)

    def offsets(self, subspace: Subspace, weighted_factors: np.ndarray) -> np.ndarray:
        """Return D y_s[g] = Σ_{h∈s} (F_h[g] - N_h[g] U_g x_h) / (τ + N_s[g]) (3.8), (S, G, D)."""
        shifts = (weighted_factors @ subspace.basis.mT).swapaxes(0, 1)
        return (self._first - shifts) / self.precisions

    def projections(self, subspace: Subspace, offsets: np.ndarray) -> np.ndarray:
        """Return B_h = Σ_g U_gᵀ (F_h[g] - N_h[g] D y_s[g]) (3.6), (H, R)."""
        projections = subspace.project(self.stats.first)
        by_gaussian = offsets.swapaxes(0, 1) @ subspace.basis
        for speaker, span in enumerate(self._spans):
            projections[span] -= self.stats.counts[span] @ by_gaussian[:, speaker]
        return projections

    def objective(self, offsets: np.ndarray) -> float:
        """The speakers' share of the objective: Σ_s Σ_g (D yᵀ F_s - ½ (N_s + τ) |D y|²)."""
        return float(np.sum(offsets * (self._first - 0.5 * self.precisions * offsets), dtype=np.float64))


def accumulate(
    subspace: Subspace, speakers: Speakers, offsets: np.ndarray
) -> tuple[SubspaceStats, np.ndarray]:
    """One pass of Algorithm 1 from the current D y (S, G, D): estimate x, then y, then sum for U.

    Returns the sums and the new x (H, R). The objective in the sums is that of the U and D y given.
    """
    sums, factors = subspaces.accumulate(subspace, speakers.stats, speakers.projections(subspace, offsets))
    weighted = speakers.weighted_factors(factors)
    speaker_share = speakers.offsets(subspace, weighted).transpose(1, 2, 0) @ weighted
    objective = sums.objective + speakers.objective(offsets)
    return SubspaceStats(sums.moments, sums.correlations - speaker_share, objective), factors


def enroll(subspace: Subspace, speakers: Speakers, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each speaker's D y (S, G, D) and each session's x (H, R), with U fixed. Rank 0 is MAP.

    A speaker with one session gets one iteration, as in the paper; the others get `iterations`.
    """
    precisions = subspace.precisions(speakers.stats.counts)
    factors = solve_factors(precisions, subspace.project(speakers.stats.first))
    offsets = speakers.offsets(subspace, speakers.weighted_factors(factors))
    has_company = np.repeat(speakers.sizes > 1, speakers.sizes)
    for _ in range(iterations - 1 if has_company.any() else 0):
        factors[has_company] = solve_factors(precisions, speakers.projections(subspace, offsets))[has_company]
        offsets = speakers.offsets(subspace, speakers.weighted_factors(factors))
    return offsets, factors
