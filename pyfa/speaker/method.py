"""From statistics to models and test vectors, for the systems that need no impostors."""

from dataclasses import dataclass

import numpy as np

from pyfa.speaker import factor_analysis
from pyfa.speaker.plda import Plda
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace


@dataclass(frozen=True)
class Method:
    """With a PLDA, the subspace gives i-vectors. Without, it is U, and rank 0 is plain MAP."""

    subspace: Subspace
    plda: Plda | None
    relevance: float
    iterations: int

    def models(self, stats: SessionStats, sizes: np.ndarray) -> np.ndarray:
        """A row for each speaker, whose `sizes` sessions are adjacent: D y, or PLDA's weights and bias."""
        if self.plda:
            return self.plda.models(self.subspace.factors(stats), sizes).astype(np.float32)
        speakers = factor_analysis.Speakers(stats, sizes, self.relevance)
        return factor_analysis.enroll(self.subspace, speakers, self.iterations)[0].reshape(len(sizes), -1)

    def tests(self, stats: SessionStats) -> np.ndarray:
        """A row for each session. Without a PLDA it is (F - N U x) / T, for Glembek's linear score (2009)."""
        if self.plda:
            return self.plda.tests(self.subspace.factors(stats)).astype(np.float32)
        compensated = self.subspace.compensate(stats).first.reshape(len(stats), -1)
        return compensated / stats.counts.sum(axis=1, keepdims=True)


def vector_scores(models: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """(N, M): the products of N tests' rows with M models'. An entry left over in a model is its bias."""
    size = tests.shape[1]
    return tests @ models[:, :size].T + models[:, size:].sum(axis=1)
