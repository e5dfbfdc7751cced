"""The diagonal GMM, and the packed form that turns its log-likelihoods into one matrix product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.jit import simd

LOG_ZERO = -1e30  # stands for log 0, because -inf times 0 in a matrix product is NaN


@dataclass(frozen=True)
class DiagGmm:
    """One mixture of G Gaussians in D dimensions or, with leading axes, a batch of mixtures."""

    weights: np.ndarray  # (..., G)
    means: np.ndarray  # (..., G, D)
    variances: np.ndarray  # (..., G, D)

    def __post_init__(self) -> None:
        shapes = self.weights.shape, self.means.shape, self.variances.shape
        if shapes[1] != shapes[2] or shapes[0] != shapes[1][:-1]:
            raise ValueError(f"need (..., G), (..., G, D), (..., G, D); got {shapes}")
        finite = all(np.isfinite(x).all() for x in (self.weights, self.means, self.variances))
        if not (finite and (self.weights >= 0).all() and (self.variances > 0).all()):
            raise ValueError("a GMM needs finite values, positive variances and no negative weight")

    def __getstate__(self) -> dict[str, object]:
        """Without `packed`, whose layout suits this processor and perhaps not a worker's."""
        return {name: value for name, value in vars(self).items() if name != "packed"}

    @classmethod
    def single(cls, dimension: int) -> "DiagGmm":
        """The standard normal. One EM iteration turns it into the data's mean and variance."""
        return cls(np.ones(1), np.zeros((1, dimension)), np.ones((1, dimension)))

    @property
    def gaussians(self) -> int:
        return self.means.shape[-2]

    @property
    def sizes(self) -> np.ndarray:
        """How many Gaussians of each mixture have weight. The others are only room."""
        return (self.weights > 0).sum(axis=-1)

    @property
    def dimension(self) -> int:
        return self.means.shape[-1]

    def pack(self, weighted: bool = True) -> np.ndarray:
        """Return float32 P (..., G, 1 + 2D) with P[g] · [1, o, o²] = log w_g + log N(o; m_g, Σ_g).

        With `weighted` false, log w_g is left out, unless w_g is 0.
        """
        precisions = 1.0 / self.variances
        constants = -0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=-1)
        constants += np.log(
            self.weights if weighted else 1.0, out=np.full_like(constants, LOG_ZERO), where=self.weights > 0
        )
        parts = [constants[..., None], self.means * precisions, -0.5 * precisions]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def tiled(self, weighted: bool = True) -> np.ndarray:
        """P as the kernels read it: filled up to whole tiles with Gaussians that never fit."""
        *batch, gaussians, terms = (packed := self.pack(weighted)).shape
        full = np.zeros((*batch, simd.padded(gaussians, simd.TILE), terms), np.float32)
        full[..., 0] = 10 * LOG_ZERO
        full[..., :gaussians, :] = packed
        return full

    @cached_property
    def packed(self) -> np.ndarray:
        return self.tiled()
