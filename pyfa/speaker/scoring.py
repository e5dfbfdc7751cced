"""What a session's frames give: its statistics, and its scores against many speaker models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa import gmm
from pyfa.jit import simd
from pyfa.speaker import kernels
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace

_SCORING_FRAMES = 16_384  # enough for each Gaussian's matrix product to pay


def session_statistics(ubm: gmm.DiagGmm, frames: np.ndarray) -> SessionStats:
    """Return the statistics of the one session whose frames are (T, D)."""
    stats = gmm.accumulate(ubm, frames, squares=False)
    first = (stats.sums - stats.counts[:, None] * ubm.means) / np.sqrt(ubm.variances)
    return SessionStats(stats.counts[None].astype(np.float32), first[None].astype(np.float32))


@dataclass(frozen=True)
class FrameScorer:
    """Log-likelihood ratios to the UBM, both sides summed over each frame's `top` best UBM Gaussians.

    The methods take the test's frames (T, D), a bank of models as offsets D y (M, G, D), and the indices
    `chosen` of those to score. They return one score for each index.
    """

    ubm: gmm.DiagGmm
    top: int

    @cached_property
    def _means(self) -> np.ndarray:
        return self.ubm.means.astype(np.float32)

    @cached_property
    def _scales(self) -> np.ndarray:
        return (self.ubm.variances**-0.5).astype(np.float32)

    def ratio(self, frames: np.ndarray, offsets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The baseline's score (3.12): the ratio of m + D y to m."""
        if frames.shape[1:] != (self.ubm.dimension,) or offsets.shape[1:] != self.ubm.means.shape:
            raise ValueError(f"frames {frames.shape} and models {offsets.shape} do not fit the UBM")
        frames, offsets = (np.require(x, np.float32, ["C", "W"]) for x in (frames, offsets))
        blocks = np.array_split(frames, -(-len(frames) // _SCORING_FRAMES))
        return np.sum([self._log_ratio(block, offsets, chosen) for block in blocks], axis=0) / len(frames)

    def hybrid(
        self,
        frames: np.ndarray,
        offsets: np.ndarray,
        chosen: np.ndarray,
        subspace: Subspace,
        stats: SessionStats,
    ) -> np.ndarray:
        """The paper's score (3.19, 3.20): the same ratio, on the frames o_t - Σ_g γ_g(t) U_g x."""
        return self.ratio(self.compensate(frames, subspace, stats), offsets, chosen)

    def compensate(self, frames: np.ndarray, subspace: Subspace, stats: SessionStats) -> np.ndarray:
        if subspace.rank == 0:
            return frames
        shifts = (subspace.expand(subspace.factors(stats))[0] / self._scales).astype(np.float32)
        return frames - gmm.posterior_average(self.ubm, frames, shifts)

    def model_domain(
        self,
        frames: np.ndarray,
        offsets: np.ndarray,
        chosen: np.ndarray,
        subspace: Subspace,
        stats: SessionStats,
    ) -> np.ndarray:
        """Equations 3.13 and 3.14: m + D y + U x, with the best x and its prior, against y = 0."""
        models = np.zeros((len(chosen) + 1, *offsets.shape[1:]), np.float32)  # the last stays the UBM
        np.take(offsets, chosen, axis=0, out=models[:-1], mode="clip")
        weighted = Subspace(stats.counts[0, :, None, None] * subspace.basis)
        projections = subspace.project(stats.first) - weighted.project(models)
        factors = np.linalg.solve(subspace.precisions(stats.counts)[0], projections.T).T
        models += subspace.expand(factors)
        log_priors = -0.5 * (factors**2).sum(axis=1) / len(frames)
        scores = self.ratio(frames, models, np.arange(len(models))) + log_priors
        return scores[:-1] - scores[-1]

    def _log_ratio(self, frames: np.ndarray, offsets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        best, log_posteriors = gmm.best_gaussians(self.ubm, frames, self.top)
        log_posteriors -= log_posteriors[:, :1].copy()
        log_posteriors -= np.log(np.exp(log_posteriors).sum(axis=1, keepdims=True))
        ratios = simd.aligned_zeros((len(frames), simd.padded(len(chosen))))
        scratch = kernels.make_scratch(self.ubm.gaussians, self.ubm.dimension, best.size, len(chosen))
        kernels.frame_ratios(
            frames, self._means, self._scales, best, log_posteriors, offsets, chosen, scratch, ratios
        )
        totals, extreme = np.zeros(len(chosen)), np.empty(len(frames), bool)
        kernels.sum_logarithms(ratios, np.ones(len(chosen)), totals, extreme)
        for t in np.flatnonzero(extreme):  # wild frames, beyond single precision, go through the log domain
            shifts = offsets[np.ix_(chosen, best[t])].astype(np.float64)
            deviations = (frames[t] - self._means[best[t]]) * self._scales[best[t]]
            terms = log_posteriors[t] + (shifts * (deviations - 0.5 * shifts)).sum(axis=2)
            totals += np.logaddexp.reduce(terms, axis=1)
        return totals
