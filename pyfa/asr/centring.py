"""Take each speaker's mean off their frames. One short utterance's own mean would take its vowel off too."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyfa.features import FeatureOptions
from pyfa.features.pauses import counted_frames

_PRIOR_FRAMES = 50.0


def frame_sums(options: FeatureOptions, utterances: Iterable[np.ndarray]) -> np.ndarray:
    """Σ [1, o] (1 + D,) over the frames that are not in long pauses."""
    total = 0.0
    for frames in utterances:
        counted = counted_frames(frames[:, 0], options, False) if options.keep_energy else None
        own = frames if counted is None else frames[counted]
        total += np.append(len(own), own.sum(axis=0, dtype=np.float64))
    return np.asarray(total)


@dataclass(frozen=True)
class Centring:
    usual: np.ndarray  # (D,): the training speakers' mean, which counts for a speaker who has said little

    def mean(self, sums: np.ndarray) -> np.ndarray:
        return ((sums[1:] + _PRIOR_FRAMES * self.usual) / (sums[0] + _PRIOR_FRAMES)).astype(np.float32)
