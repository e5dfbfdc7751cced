"""Bring one speaker's frames near a model's, whether or not it was trained for that: mean, warp and fMLLR."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.centring import frame_sums
from pyfa.asr.hmm import Hmm
from pyfa.asr.lda import splice
from pyfa.asr.models import collapse, concatenate_classes
from pyfa.asr.normalisation import SpeakerPrior, transformed
from pyfa.asr.placing import Placer
from pyfa.asr.system import AcousticSystem
from pyfa.asr.tying import Tying
from pyfa.features.spec import AUDIO
from pyfa.features.warping import warp_matrix
from pyfa.gmm import DiagGmm, frame_log_likelihoods

_WARP_SAMPLE, _WARP_FRAMES = 3000, 300  # a warp is chosen on this many frames of speech, from so many


class Voice(NamedTuple):
    mean: np.ndarray | None = None
    warp: np.ndarray | None = None  # (D, D)
    transform: np.ndarray | None = None


@dataclass(frozen=True)
class Listener:
    """Any recogniser as plain HMMs. Adaptation does the work of its classes and strands."""

    system: AcousticSystem
    tying: Tying
    warps: Sequence[float]  # to choose from, if the model has none of its own
    prior_frames: float  # of fMLLR. With 0 there is none

    @cached_property
    def adapted(self) -> Placer:
        model = self.system.model
        if len(model.means) == 1:
            gmm = DiagGmm(model.weights.mean(axis=0), model.means[0], model.variances[0])
        else:
            gmm = concatenate_classes(DiagGmm(model.weights, model.means, model.variances))
        return Placer(Hmm(gmm, model.loops), self.tying)

    @cached_property
    def unadapted(self) -> Placer:
        adapter = self.system.normaliser.adapter
        return Placer(adapter.first_pass, self.tying) if adapter else self.adapted

    @cached_property
    def rough(self) -> Hmm:
        """Tied states are many enough to do with one Gaussian each, which is far quicker."""
        hmm = self.unadapted.hmm
        return Hmm(collapse(hmm.gmm), hmm.loops) if self.system.tying else hmm

    @cached_property
    def prior(self) -> SpeakerPrior:
        return SpeakerPrior(self.adapted.hmm, self.tying.states_per_phone, self.prior_frames)

    def placer(self, voice: Voice) -> Placer:
        return self.unadapted if voice.transform is None else self.adapted

    def heard(self, voice: Voice, frames: np.ndarray) -> np.ndarray:
        frames = frames if voice.mean is None else frames - voice.mean
        frames = frames if voice.warp is None else frames @ voice.warp.T
        projection = self.system.normaliser.projection
        return transformed(voice.transform, projection.apply(frames) if projection else frames)

    def first_impression(self, utterances: Sequence[np.ndarray]) -> Voice:
        """All that needs no transcript."""
        centring = self.system.centring
        voice = Voice(
            centring.mean(frame_sums(self.system.front_end.options, utterances)) if centring else None
        )
        enough = int(np.searchsorted(np.cumsum(list(map(len, utterances))), _WARP_SAMPLE)) + 1
        sample = np.concatenate([own[:_WARP_SAMPLE] for own in utterances[:enough]])
        return voice._replace(warp=self._warp(sample if voice.mean is None else sample - voice.mean))

    def _warp(self, frames: np.ndarray) -> np.ndarray | None:
        normaliser = self.system.normaliser
        if normaliser.warper and normaliser.choice:
            return normaliser.warper.matrices[normaliser.warper.choose(normaliser.choice.choose(frames))]
        if not len(matrices := self._matrices):
            return None
        loud = np.flatnonzero(frames[:, 0] >= frames[:, 0].mean())
        chosen, maps = loud[:: 1 + len(loud) // _WARP_FRAMES], matrices
        if projection := normaliser.projection:
            frames, maps = splice(frames, projection.statics, projection.context), self._projected_matrices
        warped = (frames[chosen] @ maps.mT).reshape(-1, maps.shape[1])
        fits = frame_log_likelihoods(self.unadapted.speech, warped).reshape(len(maps), -1)
        return matrices[np.argmax(fits.sum(axis=1) + len(chosen) * self._log_jacobians)]

    @cached_property
    def _matrices(self) -> np.ndarray:
        """There are none for features that are not pyfa's cepstra, or that have lost their variances."""
        front_end = self.system.front_end
        with contextlib.suppress(ValueError):
            if front_end.source == AUDIO and self.warps:
                return np.array(
                    [warp_matrix(front_end.options, own) for own in (1.0, *self.warps)], np.float32
                )
        return np.zeros(0)

    @cached_property
    def _log_jacobians(self) -> np.ndarray:
        return np.linalg.slogdet(self._matrices)[1]

    @cached_property
    def _projected_matrices(self) -> np.ndarray:
        """Each warp and then LDA, for spliced frames."""
        projection = self.system.normaliser.projection
        assert projection
        statics = self._matrices[:, : projection.statics, : projection.statics]
        return projection.matrix @ np.kron(np.eye(2 * projection.context + 1, dtype=np.float32), statics)
