"""The stored form of every system's acoustic model, and the steps that build class-weight models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyfa.asr.hmm import Hmm
from pyfa.asr.stranded import MtmCounts
from pyfa.gmm import DiagGmm, Floors, GmmStats, map_update


@dataclass(frozen=True)
class AcousticModel:
    """One HMM, or one for each of Z classes. Classes may share their Gaussians."""

    weights: np.ndarray  # (Z, S, M)
    means: np.ndarray  # (Z or 1, S, M, D)
    variances: np.ndarray  # (Z or 1, S, M, D)
    loops: np.ndarray  # (S,)
    mtms: MtmCounts | None = None

    @classmethod
    def of(cls, hmm: Hmm, mtms: MtmCounts | None = None) -> "AcousticModel":
        return cls(hmm.gmm.weights[None], hmm.gmm.means[None], hmm.gmm.variances[None], hmm.loops, mtms)

    @property
    def classes(self) -> int:
        return len(self.weights)

    @property
    def gaussians(self) -> int:
        return self.weights.shape[-1]

    @property
    def parameters_per_state(self) -> int:
        """Counted as the paper does: means, variances, and weights or MTMs."""
        mixing = self.weights if self.mtms is None else self.mtms.counts
        used = np.count_nonzero(self.weights) / self.weights.size
        mixing_used = used if self.mtms is None else ((self.weights[0] > 0).mean(axis=1) ** 2).mean()
        return round((2 * used * self.means.size + mixing_used * mixing.size) / len(self.loops))

    def changed(self, arrays: Mapping[str, Any]) -> "AcousticModel":
        """With these of its arrays replaced, after checking them."""
        checked: dict[str, Any] = {}
        for name, values in arrays.items():
            if name not in ("weights", "means", "variances", "loops"):
                raise ValueError(f"'{name}' is not one of weights, means, variances and loops")
            old = getattr(self, name)
            new = checked[name] = np.array(values, old.dtype)
            if new.shape != old.shape or not np.isfinite(new).all():
                raise ValueError(f"{name} must be finite numbers of the shape {old.shape}, not {new.shape}")
            if name != "means" and (new[old > 0].min() <= 0 or new.min() < 0):
                raise ValueError(f"{name} must be above 0")
        model = replace(self, **checked)
        if model.loops.max() >= 1 or not np.allclose(model.weights.sum(axis=-1), 1, atol=1e-3):
            raise ValueError("loops must be below 1, and each state's weights must sum to 1")
        return model

    def hmm(self, index: int = 0, smoothing: float = 0.0, acoustic_scale: float = 1.0) -> Hmm:
        own = index % len(self.means)
        gmm = DiagGmm(self.weights[index], self.means[own], self.variances[own])
        return Hmm(
            gmm, self.loops, None if self.mtms is None else self.mtms.matrices(smoothing), acoustic_scale
        )


def collapse(gmm: DiagGmm) -> DiagGmm:
    """Replace each mixture by the one Gaussian that has its mean and variance."""
    weights = gmm.weights[..., None]
    means = (weights * gmm.means).sum(axis=-2, keepdims=True)
    variances = (weights * (gmm.variances + (gmm.means - means) ** 2)).sum(axis=-2, keepdims=True)
    return DiagGmm(np.ones(means.shape[:-1]), means, variances)


def concatenate_classes(gmms: DiagGmm) -> DiagGmm:
    """Join class models (Z, S, L) into (S, Z L), so that Gaussian k is class k // L's in every state."""
    weights = np.concatenate(list(gmms.weights), axis=1) / len(gmms.weights)
    return DiagGmm(
        weights, np.concatenate(list(gmms.means), axis=1), np.concatenate(list(gmms.variances), axis=1)
    )


def update_class_weights(
    model: AcousticModel,
    prior: DiagGmm,
    class_counts: np.ndarray,
    pooled: GmmStats,
    relevance: float,
    floors: Floors,
) -> AcousticModel:
    """Equation 1: a class's weights from its own counts (Z, S, M); shared Gaussians by MAP from all data."""
    shared = map_update(prior, pooled, relevance, floors)
    totals = class_counts.sum(axis=-1, keepdims=True)
    weights = np.divide(class_counts, totals, out=model.weights.copy(), where=totals > 0)
    weights = np.maximum(weights, floors.weight)
    weights /= weights.sum(axis=-1, keepdims=True)
    return replace(model, weights=weights, means=shared.means[None], variances=shared.variances[None])
