"""New GMMs from statistics: maximum likelihood, MAP and splitting. All work over leading batch axes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyfa.gmm.model import DiagGmm
from pyfa.gmm.statistics import GmmStats, accumulate

_SPLIT_DEVIATIONS = 0.2
_SHARE_POWER = 0.3


@dataclass(frozen=True)
class Floors:
    """Limits that keep a Gaussian usable when it has seen little data."""

    variance: float | np.ndarray  # the least variance: one number, or (D,)
    weight: float = 1e-5  # the least weight, before renormalising
    count: float = 3.0  # maximum likelihood leaves alone a Gaussian that has seen fewer frames
    variance_prior: float = 0.0  # frames of the mean variance of all Gaussians that each one gets besides


def _floored(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, floors: Floors, old: DiagGmm
) -> DiagGmm:
    """A Gaussian that had no weight is only room, and stays so."""
    weights = np.maximum(weights, floors.weight) * (old.weights > 0)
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
    if floors.variance_prior:
        usual = np.average(variances.reshape(-1, gmm.dimension), axis=0, weights=counts.ravel())
        variances = np.where(
            seen, usual + (variances - usual) * counts / (counts + floors.variance_prior), variances
        )
    return _floored(weights, means, variances, floors, gmm)


def overshot(old: DiagGmm, new: DiagGmm, factor: float, floors: Floors) -> DiagGmm:
    """Go `factor` times as far as from old to new, since EM's steps are short. All weights are positive."""
    weights = old.weights * (new.weights / old.weights) ** factor
    variances = old.variances * (new.variances / old.variances) ** factor
    means = old.means + factor * (new.means - old.means)
    return _floored(weights / weights.sum(axis=-1, keepdims=True), means, variances, floors, old)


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
    return _floored(weights / weights.sum(axis=-1, keepdims=True), means, variances, floors, prior)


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


def grown(gmm: DiagGmm, frames: np.ndarray, sizes: Iterable[int], floors: Floors) -> DiagGmm:
    """An iteration of EM on frames (T, D) that are in memory, for each of these numbers of Gaussians."""
    for size in sizes:
        gmm = split(gmm, size, np.random.default_rng(size))
        gmm = ml_update(gmm, accumulate(gmm, frames), floors)
    return gmm


def share_out(frames: np.ndarray, total: int, least_frames: float, most: int) -> np.ndarray:
    """Each mixture's size, in proportion to a low power of its frames (S,), and about `total` in all."""
    limits, claims = np.clip(frames // least_frames, 1, most), frames**_SHARE_POWER
    low, high = 0.0, float(most)
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * claims, 1, limits).sum() < total else (low, middle)
    return np.clip(np.rint(low * claims), 1, limits).astype(int)


def resize(gmm: DiagGmm, counts: np.ndarray, rng: np.random.Generator) -> DiagGmm:
    """As `split`, for mixtures (S, M) that each grow to their own count (S,). Spare places have no weight."""
    while ((used := gmm.sizes) < counts).any():
        added = np.clip(counts - used, 0, used)
        room = max(0, int((used + added).max()) - gmm.gaussians)
        weights = np.pad(gmm.weights, ((0, 0), (0, room)))
        means, variances = (
            np.pad(own, ((0, 0), (0, room), (0, 0)), "edge") for own in (gmm.means, gmm.variances)
        )
        states, ranks = np.nonzero(np.arange(weights.shape[1]) < added[:, None])
        order = np.argsort(-weights, axis=1, kind="stable")
        old, new = (states, order[states, ranks]), (states, order[states, used[states] + ranks])
        shifts = _SPLIT_DEVIATIONS * np.sqrt(variances[old]) * rng.choice([-1.0, 1.0], means[old].shape)
        weights[new] = weights[old] = weights[old] / 2
        means[new], variances[new] = means[old] + shifts, variances[old]
        means[old] -= shifts
        gmm = DiagGmm(weights, means, variances)
    return gmm
