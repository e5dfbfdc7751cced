"""New GMMs from statistics: maximum likelihood, MAP and splitting. All work over leading batch axes."""

from dataclasses import dataclass

import numpy as np

from pyfa.gmm.model import DiagGmm
from pyfa.gmm.statistics import GmmStats

_SPLIT_DEVIATIONS = 0.2


@dataclass(frozen=True)
class Floors:
    """Limits that keep a Gaussian usable when it has seen little data."""

    variance: float | np.ndarray  # the least variance: one number, or (D,)
    weight: float = 1e-5  # the least weight, before renormalising
    count: float = 3.0  # maximum likelihood leaves alone a Gaussian that has seen fewer frames


def _floored(weights: np.ndarray, means: np.ndarray, variances: np.ndarray, floors: Floors) -> DiagGmm:
    weights = np.maximum(weights, floors.weight)
    weights /= weights.sum(axis=-1, keepdims=True)
    return DiagGmm(weights, means, np.maximum(variances, floors.variance))


def ml_update(gmm: DiagGmm, stats: GmmStats, floors: Floors) -> DiagGmm:
    """The M step. A Gaussian with too few frames keeps its mean and variance, an unseen mixture all."""
    totals = stats.counts.sum(axis=-1, keepdims=True)
    weights = np.divide(stats.counts, totals, out=gmm.weights.astype(np.float64), where=totals > 0)
    seen = ((stats.counts >= floors.count) & (stats.counts > 0))[..., None]
    counts = np.where(seen, stats.counts[..., None], 1.0)
    means = np.where(seen, stats.sums / counts, gmm.means)
    variances = np.where(seen, stats.squares / counts - means**2, gmm.variances)
    return _floored(weights, means, variances, floors)


def map_update(prior: DiagGmm, stats: GmmStats, relevance: float, floors: Floors) -> DiagGmm:
    """MAP weights, means and variances: as if each Gaussian had also seen τ frames of its prior.

        m = (Σ γ o + τ m₀) / (N + τ)
        Σ = (Σ γ o² + τ (Σ₀ + m₀²)) / (N + τ) - m²
        w ∝ N + τ G w₀

    The statistics may have more leading axes than the prior, such as one for classes.
    """
    if relevance <= 0:
        raise ValueError(f"the relevance factor must be positive; got {relevance}")
    counts = stats.counts[..., None] + relevance
    means = (stats.sums + relevance * prior.means) / counts
    variances = (stats.squares + relevance * (prior.variances + prior.means**2)) / counts - means**2
    weights = stats.counts + relevance * prior.gaussians * prior.weights
    return _floored(weights / weights.sum(axis=-1, keepdims=True), means, variances, floors)


def split(gmm: DiagGmm, gaussians: int, rng: np.random.Generator) -> DiagGmm:
    """Grow each mixture to `gaussians` by halving its heaviest Gaussians. The new halves go last.

    The two halves move apart by 0.2 standard deviations each, with a random sign in each dimension.
    """
    while gmm.gaussians < gaussians:
        heaviest = np.argsort(-gmm.weights, axis=-1, kind="stable")[..., : gaussians - gmm.gaussians]
        rows = heaviest[..., None]
        half_weights = np.take_along_axis(gmm.weights, heaviest, axis=-1) / 2
        centres = np.take_along_axis(gmm.means, rows, axis=-2)
        variances = np.take_along_axis(gmm.variances, rows, axis=-2)
        shifts = _SPLIT_DEVIATIONS * np.sqrt(variances) * rng.choice([-1.0, 1.0], size=centres.shape)
        weights, means = gmm.weights.copy(), gmm.means.copy()
        np.put_along_axis(weights, heaviest, half_weights, axis=-1)
        np.put_along_axis(means, rows, centres - shifts, axis=-2)
        gmm = DiagGmm(
            np.concatenate([weights, half_weights], axis=-1),
            np.concatenate([means, centres + shifts], axis=-2),
            np.concatenate([gmm.variances, variances], axis=-2),
        )
    return gmm
