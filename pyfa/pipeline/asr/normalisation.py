"""What +vtln, +lda and +sat do to frames, in that order. They are changed as they are read."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.classes import select
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.lda import Projection
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.asr.vtln import Warper
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.pipeline.asr.frame_choice import FrameChoice


class Fit(NamedTuple):
    """What was estimated for one utterance."""

    warp: int = 0  # an index of the Warper's
    transform: np.ndarray | None = None  # its speaker's fMLLR


@dataclass(frozen=True)
class SpeakerPrior:
    """A model that fMLLR fits frames to, and how many frames' worth of it hold a transform near [I 0]."""

    hmm: Hmm
    silent_states: int  # the first ones. Silence says nothing about a voice
    frames: float

    @cached_property
    def stats(self) -> fmllr.FmllrStats:
        speech = select(self.hmm.gmm, np.arange(self.silent_states, len(self.hmm.loops)))
        return fmllr.expected_stats(speech, self.frames)

    def accumulate(self, frames: np.ndarray, adapted: np.ndarray, states: np.ndarray) -> fmllr.FmllrStats:
        """`adapted` are the frames under the transform so far."""
        speech = states >= self.silent_states
        return fmllr.accumulate(
            frames[speech], *fmllr.best_gaussians(self.hmm.gmm, adapted[speech], states[speech])
        )


@dataclass(frozen=True)
class Adapter:
    """Finds a new speaker's transform from what is recognised of their speech."""

    first_pass: Hmm  # of frames that are not adapted
    prior: SpeakerPrior
    language: Language
    passes: int
    lm_weight: float
    penalty: float
    beam: float

    @cached_property
    def _search(self) -> Search:
        return weighted_search(self.language.decoding_graph, self.lm_weight, self.penalty, self.beam)

    def transform(self, read: Callable[[], Iterable[np.ndarray]]) -> np.ndarray | None:
        """read() gives the frames of each of the speaker's utterances."""
        transform = None
        for number in range(self.passes):
            decoder, stats = Decoder(self.prior.hmm if number else self.first_pass), self.prior.stats
            for frames in read():
                adapted = frames if transform is None else fmllr.apply_transform(transform, frames)
                (path,) = decoder.decode(adapted, [self._search])
                if len(path.states):
                    stats += self.prior.accumulate(frames, adapted, path.alignment)
            transform = fmllr.estimate(stats)
        return transform


@dataclass(frozen=True)
class FrameMap:
    """The part of a Normaliser that a worker needs to apply a fit."""

    warps: np.ndarray | None
    projection: Projection | None

    def apply(self, frames: np.ndarray, fit: Fit) -> np.ndarray:
        if self.warps is not None:
            frames = frames @ self.warps[fit.warp].T
        if self.projection:
            frames = self.projection.apply(frames)
        return frames if fit.transform is None else fmllr.apply_transform(fit.transform, frames)


@dataclass(frozen=True)
class Normaliser:
    warper: Warper | None = None
    choice: FrameChoice | None = None  # of the frames that the warper looks at
    projection: Projection | None = None
    adapter: Adapter | None = None

    @property
    def frame_map(self) -> FrameMap:
        return FrameMap(self.warper.matrices if self.warper else None, self.projection)

    def warp(self, frames: np.ndarray) -> int:
        return self.warper.choose(self.choice.choose(frames)) if self.warper and self.choice else 0

    def fit(self, read: Callable[[], Iterable[np.ndarray]]) -> list[Fit]:
        """read() gives the frames of each of one speaker's utterances. No transcript is needed."""
        fits = [Fit(self.warp(frames)) for frames in read()]
        if self.adapter is None:
            return fits
        transform = self.adapter.transform(lambda: map(self.frame_map.apply, read(), fits))
        return [Fit(fit.warp, transform) for fit in fits]


@dataclass(frozen=True)
class _MappedShard(Shard):
    frame_map: FrameMap
    fits: tuple[Fit, ...]

    def read(self) -> Iterator[tuple[str, np.ndarray]]:
        for (key, frames), fit in zip(super().read(), self.fits, strict=True):
            yield key, self.frame_map.apply(frames, fit)


class MappedFeatures(FeatureSet):
    """A feature set whose shards give normalised frames."""

    def __init__(self, raw: FeatureSet, normaliser: Normaliser, fits: Mapping[str, Fit]) -> None:
        vars(self).update(vars(raw))
        self._frame_map, self._fits = normaliser.frame_map, fits

    def shard(self, ids: Iterable[str]) -> Shard:
        raw = super().shard(ids)
        return _MappedShard(
            raw.entries, self._frame_map, tuple(self._fits.get(key, Fit()) for key in raw.ids)
        )
