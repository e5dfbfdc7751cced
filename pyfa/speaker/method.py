"""From statistics to models and test vectors, for the systems that need no impostors."""

from dataclasses import dataclass

import numpy as np

from pyfa.speaker import factor_analysis
from pyfa.speaker.plda import Plda
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace


@dataclass(frozen=True)
class Method:
    """The subspace is U, and rank 0 is MAP. With a PLDA it gives i-vectors, unless vectors are given."""

    subspace: Subspace
    plda: Plda | None
    relevance: float
    iterations: int
    by_cosine: bool = False

    def vectors(self, stats: SessionStats | np.ndarray) -> np.ndarray:
        return stats if isinstance(stats, np.ndarray) else self.subspace.factors(stats)

    def models(self, stats: SessionStats, sizes: np.ndarray) -> np.ndarray:
        """A row for each speaker, whose `sizes` sessions are adjacent: D y, or PLDA's weights and bias.

        For the cosine, D y[g] is weighted by √(τ + N[g]), as it is known better, and scaled to length 1.
        """
        if self.plda:
            make = self.plda.directions if self.by_cosine else self.plda.models
            return make(self.vectors(stats), sizes).astype(np.float32)
        speakers = factor_analysis.Speakers(stats, sizes, self.relevance)
        offsets = factor_analysis.enroll(self.subspace, speakers, self.iterations)[0]
        if not self.by_cosine:
            return offsets.reshape(len(sizes), -1)
        vectors = (offsets * np.sqrt(speakers.precisions)).reshape(len(sizes), -1)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)

    def tests(self, stats: SessionStats) -> np.ndarray:
        """A row a session: for the cosine its own model, and for Glembek's linear score (F - N U x) / T."""
        if self.by_cosine:
            return self.models(stats, np.ones(len(stats), int))
        if self.plda:
            return self.plda.tests(self.vectors(stats)).astype(np.float32)
        compensated = self.subspace.compensate(stats).first.reshape(len(stats), -1)
        return compensated / stats.counts.sum(axis=1, keepdims=True)


def vector_scores(models: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """(N, M): the products of N tests' rows with M models'. An entry left over in a model is its bias."""
    size = tests.shape[1]
    return tests @ models[:, :size].T + models[:, size:].sum(axis=1)
