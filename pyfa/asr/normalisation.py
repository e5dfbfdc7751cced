"""What VTLN, LDA and fMLLR do to frames, in that order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.classes import select
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.hmm import Hmm
from pyfa.asr.lda import Projection
from pyfa.asr.vtln import Warper

# Given a model and a transform so far, yields frames, the same transformed, and their states.
Aligned = Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]
Aligner = Callable[[Hmm, np.ndarray | None], Aligned]

# Triphones' narrow Gaussians are chosen badly before there is a transform.
_ROUNDS_WITH_TYING, _ENOUGH_FRAMES = 4, 100_000


def transformed(transform: np.ndarray | None, frames: np.ndarray) -> np.ndarray:
    return frames if transform is None else fmllr.apply_transform(transform, frames)


@dataclass(frozen=True)
class SpeakerPrior:
    """A model that fMLLR fits frames to, and how many frames' worth of it hold a transform near [I 0]."""

    hmm: Hmm
    silent_states: int  # the first ones. Silence says nothing about a voice
    frames: float

    @cached_property
    def _stats(self) -> fmllr.FmllrStats:
        speech = select(self.hmm.gmm, np.arange(self.silent_states, len(self.hmm.loops)))
        return fmllr.expected_stats(speech, self.frames)

    def refined(self, aligned: Aligned, rounds: int) -> np.ndarray:
        """In each round, the frames choose their Gaussians again under the transform so far."""
        if rounds == 1:
            return self.estimate(aligned)
        if not (block := next(_joined(aligned), None)):
            return self.estimate([])
        frames, adapted, states = block
        for _ in range(rounds):
            transform = self.estimate([(frames, adapted, states)])
            adapted = transformed(transform, frames)
        return transform

    def estimate(self, aligned: Aligned) -> np.ndarray:
        """One speaker's transform, from what an Aligner yields."""
        stats, gmm = self._stats, self.hmm.gmm
        for frames, adapted, states in _joined(aligned):
            speech = states >= self.silent_states
            chosen = fmllr.best_gaussians(gmm, adapted[speech], states[speech])
            stats += fmllr.accumulate(frames[speech], chosen, gmm.means, gmm.variances)
        return fmllr.estimate(stats)


def _joined(aligned: Aligned) -> Iterator[tuple[np.ndarray, ...]]:
    """The same, in blocks of about _ENOUGH_FRAMES."""
    kept, count = [], 0
    for own in aligned:
        kept.append(own)
        if (count := count + len(own[0])) >= _ENOUGH_FRAMES:
            yield tuple(map(np.concatenate, zip(*kept, strict=True)))
            kept, count = [], 0
    if kept:
        yield tuple(map(np.concatenate, zip(*kept, strict=True)))


@dataclass(frozen=True)
class Adapter:
    """Finds a new speaker's transform."""

    first_pass: Hmm  # of frames that are not adapted
    prior: SpeakerPrior
    speakers: tuple[str, ...] = ()  # digests of the training speakers' speech
    transforms: np.ndarray | None = None  # theirs, (speakers, D, D + 1)

    @property
    def for_new_speakers(self) -> "Adapter":
        """Without the training speakers' transforms, which may be large."""
        return Adapter(self.first_pass, self.prior)

    def transform(self, align: Aligner, passes: int, is_tied: bool = False) -> np.ndarray:
        transform = self.prior.refined(align(self.first_pass, None), _ROUNDS_WITH_TYING if is_tied else 1)
        for _ in range(passes - 1):
            transform = self.prior.estimate(align(self.prior.hmm, transform))
        return transform


@dataclass(frozen=True)
class Normaliser:
    warper: Warper | None = None
    choice: FrameChoice | None = None  # of the frames that the warper looks at
    projection: Projection | None = None
    adapter: Adapter | None = None
    warps: np.ndarray | None = None  # (U, 2): a digest of each training utterance, in order, and its warp

    @property
    def for_new_speakers(self) -> "Normaliser":
        """Without what it keeps of the training speech."""
        return replace(self, adapter=self.adapter and self.adapter.for_new_speakers, warps=None)
