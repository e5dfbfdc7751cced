"""The back end of i-vectors: length normalisation, LDA, and two-covariance PLDA.

A speaker's vectors are y + e, with y ~ N(μ, B) and e ~ N(0, W). One linear map makes W the identity and B a
diagonal ψ, so a trial's log-likelihood ratio is a sum over dimensions. Rows are grouped by speaker, with
`sizes` (S,) sessions each.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pyfa.gmm.covariances import diagonalise

_ITERATIONS = 40
_diagonalise = partial(diagonalise, floor=1e-3)


@dataclass(frozen=True)
class Plda:
    mean: np.ndarray  # (R,)
    whitening: np.ndarray  # (R, R)
    lda: np.ndarray  # (R, K)
    centre: np.ndarray  # (K,): μ
    diagonalising: np.ndarray  # (K, K)
    between: np.ndarray  # (K,): ψ

    def project(self, ivectors: np.ndarray) -> np.ndarray:
        """(H, K), in the space where W = I."""
        return (
            _unit(_unit((ivectors - self.mean) @ self.whitening) @ self.lda) - self.centre
        ) @ self.diagonalising

    def models(self, ivectors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """(S, 2K + 1): weights for `tests`, then a bias, that give log p(t | the speaker's n) - log p(t).

        Given n vectors of mean u, t ~ N(m, v) with m = n ψ u / (n ψ + 1) and v = 1 + ψ / (n ψ + 1).
        """
        uncertainty = self.between / (sizes[:, None] * self.between + 1)
        means, variances = uncertainty * _speaker_sums(self.project(ivectors), sizes), 1 + uncertainty
        bias = 0.5 * (np.log((1 + self.between) / variances) - means**2 / variances).sum(axis=1)
        return np.column_stack([means / variances, 0.5 / (1 + self.between) - 0.5 / variances, bias])

    def directions(self, ivectors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """(S, K): each speaker's mean, of length 1, for the cosine."""
        sums = _speaker_sums(self.project(ivectors), sizes)
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)

    def tests(self, ivectors: np.ndarray) -> np.ndarray:
        """(H, 2K): [t, t²]."""
        projected = self.project(ivectors)
        return np.hstack([projected, projected**2])


def centring(ivectors: np.ndarray) -> Plda:
    """A projection that only takes off the mean and scales to one length."""
    identity = np.eye(ivectors.shape[1])
    zeros = np.zeros(len(identity))
    return Plda(ivectors.mean(axis=0, dtype=np.float64), identity, identity, zeros, identity, zeros)


def train_plda(ivectors: np.ndarray, sizes: np.ndarray, dimension: int) -> Plda:
    """LDA keeps at most `dimension` directions, and fewer than there are speakers."""
    mean = ivectors.mean(axis=0, dtype=np.float64)
    whitening, _ = _diagonalise(_covariance(ivectors - mean), np.eye(len(mean)))
    vectors = _unit((ivectors - mean) @ whitening)
    within, between = _scatters(vectors, sizes)
    lda = _diagonalise(_shrunk(within, len(sizes)), between)[0][:, : max(1, min(dimension, len(sizes) - 1))]
    centre, within, between = fit_covariances(_unit(vectors @ lda), sizes)
    return Plda(mean, whitening, lda, centre, *_diagonalise(_shrunk(within, len(sizes)), between))


def _shrunk(within: np.ndarray, speakers: int) -> np.ndarray:
    """Move W (K, K) toward a multiple of I, by K / (K + speakers).

    With few speakers, some directions hardly vary within any of them by chance, and would be trusted most.
    """
    size = len(within)
    return (speakers * within + np.trace(within) * np.eye(size)) / (speakers + size)


def fit_covariances(vectors: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return μ, and W and B by EM."""
    counts = sizes[:, None]
    means = _speaker_sums(vectors, sizes) / counts
    scatter, between = _scatters(vectors, sizes)
    centre, within = means.mean(axis=0), scatter
    for _ in range(_ITERATIONS):
        transform, psi = _diagonalise(within, between)
        observed, back = (means - centre) @ transform, np.linalg.inv(transform)
        uncertainty = psi / (counts * psi + 1)
        voices = counts * uncertainty * observed
        errors = np.sqrt(counts) * (observed - voices)
        between = back.T @ (_covariance(voices) + np.diag(uncertainty.mean(axis=0))) @ back
        spread = errors.T @ errors + np.diag((counts * uncertainty).sum(axis=0))
        within = scatter + back.T @ spread @ back / len(vectors)
    return centre, within, between


def _unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to a mean square of 1. A single column stays, since that would leave only its sign."""
    lengths = np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))
    return vectors / np.maximum(lengths, 1e-30) if vectors.shape[1] > 1 else vectors


def _covariance(centred: np.ndarray) -> np.ndarray:
    return centred.T @ centred / len(centred)


def _speaker_sums(vectors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.add.reduceat(vectors, np.cumsum(sizes) - sizes)


def _scatters(vectors: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within speakers, and that of their means."""
    means = _speaker_sums(vectors, sizes) / sizes[:, None]
    return _covariance(vectors - np.repeat(means, sizes, axis=0)), _covariance(means - means.mean(axis=0))
