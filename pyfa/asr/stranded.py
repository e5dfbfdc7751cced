"""Mixture transition matrices (MTMs): their starting values, and their estimate from expected counts."""

from dataclasses import dataclass

import numpy as np

from pyfa.asr.strands import LEAVE, STAY

# No pair of Gaussians may be impossible, or one odd frame would leave an utterance with no path.
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class MtmCounts:
    """Counts are kept, not matrices, so that the smoothing can be chosen after training."""

    counts: np.ndarray  # (S, 2, M, M)
    prior: np.ndarray  # (S, 2, M, M); rows sum to 1

    def matrices(self, smoothing: float) -> np.ndarray:
        """c[k, l] = (counts[k, l] + smoothing × prior[k, l]) / its row's sum. An unseen row is its prior."""
        totals = self.counts.sum(axis=-1, keepdims=True) + smoothing
        rows = np.divide(
            self.counts + smoothing * self.prior, totals, out=self.prior.copy(), where=totals > 0
        )
        rows = np.maximum(rows, _LEAST_PROBABILITY)
        return rows / rows.sum(axis=-1, keepdims=True)


def uniform_start(states: int, gaussians: int) -> MtmCounts:
    prior = np.full((states, 2, gaussians, gaussians), 1 / gaussians)
    return MtmCounts(np.zeros_like(prior), prior)


def start_from_weights(weights: np.ndarray, ends_phone: np.ndarray) -> MtmCounts:
    """Rows for staying are a state's weights; for leaving, the next state's, or uniform at a phone's end."""
    start = uniform_start(*weights.shape)
    inner = np.flatnonzero(~ends_phone)
    start.prior[:, STAY] = weights[:, None]
    start.prior[inner, LEAVE] = weights[inner + 1, None]
    return start


def mean_matrices(counts: np.ndarray) -> np.ndarray:
    """(2, M, M): the MTMs of counts (S, 2, M, M) pooled over states."""
    pooled = counts.sum(axis=0, keepdims=True)
    return MtmCounts(pooled, uniform_start(1, counts.shape[-1]).prior).matrices(0.0)[0]
