"""Vocal-tract length normalisation with no transcript: the warp under which one small GMM fits best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyfa.gmm import DiagGmm, Floors, frame_log_likelihoods
from pyfa.gmm.update import grown

_EM_ITERATIONS = 4
_LEAST_VARIANCE = 0.01  # as a share of the data's


@dataclass(frozen=True)
class Warper:
    factors: np.ndarray  # (W,): below 1 for a short vocal tract
    matrices: np.ndarray  # (W, D, D) float32
    gmm: DiagGmm  # of warped speech

    def choose(self, frames: np.ndarray) -> int:
        """The warp that maximises Σ_t log p(A o_t) + T log |A|, for an utterance's speech frames (T, D)."""
        warped = (frames @ self.matrices.mT).reshape(-1, frames.shape[1])
        fits = frame_log_likelihoods(self.gmm, warped).reshape(len(self.factors), -1).mean(axis=1)
        return int(np.argmax(fits + self.log_jacobians))

    @cached_property
    def log_jacobians(self) -> np.ndarray:
        return np.linalg.slogdet(self.matrices)[1]

    def refitted(self, utterances: Sequence[np.ndarray], warps: Sequence[int], gaussians: int) -> "Warper":
        """With its GMM grown to this size, and trained on the utterances under these warps."""
        frames = np.vstack([own @ self.matrices[warp].T for own, warp in zip(utterances, warps, strict=True)])
        floors = Floors(_LEAST_VARIANCE * frames.var(axis=0) + 1e-6)
        return replace(self, gmm=grown(self.gmm, frames, [gaussians] * _EM_ITERATIONS, floors))
