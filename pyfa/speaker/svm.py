"""Linear SVMs on mean supervectors (3.21), and nuisance attribute projection."""

from dataclasses import dataclass

import numpy as np

from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace

_TOLERANCE = 1e-5
_FIRST_NEGATIVES = 400


def supervectors(
    subspace: Subspace, stats: SessionStats, weights: np.ndarray, relevance: float
) -> np.ndarray:
    """Return √w_g D y[g] of each session enrolled alone, (H, G D). Rank 0 gives plain MAP vectors."""
    scales = (np.sqrt(weights) / (stats.counts + relevance)).astype(stats.first.dtype)
    return (subspace.compensate(stats).first * scales[..., None]).reshape(len(stats), -1)


@dataclass(frozen=True)
class Target:
    """What the SVM of one speaker sees of its P sessions and the I impostors."""

    own_gram: np.ndarray  # (P, P)
    cross_gram: np.ndarray  # (P, I)
    negatives: np.ndarray  # indices of the impostors to train against


def fit(impostor_gram: np.ndarray, target: Target, cost: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Train with LIBSVM. Returns the signed weights of the sessions (P,) and impostors (I,), and the bias.

    The model collapses to one vector: the weighted sum of those supervectors. Few impostors are support
    vectors, so it trains against the nearest, and adds any that then fall inside the margin until none does.
    """
    nearness = target.cross_gram.mean(axis=0) - 0.5 * impostor_gram.diagonal()
    ranked = target.negatives[np.argsort(-nearness[target.negatives], kind="stable")]
    used, rest = ranked[:_FIRST_NEGATIVES], ranked[_FIRST_NEGATIVES:]
    while True:
        own_weights, weights, bias = _fit_against(impostor_gram, target, used, cost)
        support = weights != 0
        scores = own_weights @ target.cross_gram + weights[support] @ impostor_gram[used[support]] + bias
        order = np.argsort(-scores[rest], kind="stable")
        added = min(np.count_nonzero(scores[rest] > _TOLERANCE - 1), 2 * len(used))
        if not added:
            impostor_weights = np.zeros(len(impostor_gram))
            impostor_weights[used] = weights
            return own_weights, impostor_weights, bias
        used, rest = np.append(used, rest[order[:added]]), rest[order[added:]]


def _fit_against(
    impostor_gram: np.ndarray, target: Target, negatives: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray, float]:
    from sklearn import config_context  # slow to import, and scoring does not need it
    from sklearn.svm import SVC

    own = len(target.own_gram)
    gram = np.empty((own + len(negatives),) * 2)
    gram[:own, :own] = target.own_gram
    gram[:own, own:] = target.cross_gram[:, negatives]
    gram[own:, :own] = gram[:own, own:].T
    gram[own:, own:] = impostor_gram.take(negatives, axis=0).take(negatives, axis=1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(C=cost, kernel="precomputed", tol=_TOLERANCE).fit(gram, np.arange(len(gram)) < own)
    weights = np.zeros(len(gram))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights[:own], weights[own:], float(machine.intercept_[0])


def centre_speakers(vectors: np.ndarray, sizes: np.ndarray) -> None:
    """Take each speaker's mean off their rows of `vectors` (H, G D), of which they have `sizes` (S,)."""
    for sessions in np.split(vectors, np.cumsum(sizes)[:-1]):
        sessions -= sessions.mean(axis=0)


def nuisance_directions(vectors: np.ndarray, gram: np.ndarray, rank: int) -> np.ndarray:
    """Return the top directions of within-speaker scatter as orthonormal rows, at most (rank, G D).

    `vectors` (H, G D) are centred by speaker, and `gram` (H, H) holds their products.
    """
    from scipy.linalg import eigh

    count, gram = len(vectors), gram.astype(np.float64)
    variances, mixtures = eigh(gram, subset_by_index=(max(count - rank, 0), count - 1), overwrite_a=True)
    real = variances > 1e-5 * variances[-1]
    return (mixtures[:, real] / np.sqrt(variances[real])).T.astype(vectors.dtype) @ vectors


def project_out(directions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return vectors (H, G D) without their parts along orthonormal directions (R, G D)."""
    return vectors - (vectors @ directions.T) @ directions
