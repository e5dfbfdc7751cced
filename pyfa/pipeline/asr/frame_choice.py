"""The frames that tell what a voice is like."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pyfa.features import VadOptions, speech_threshold
from pyfa.io.feature_set import Shard
from pyfa.run.settings import Settings


@dataclass(frozen=True)
class FrameChoice:
    """Every n-th speech frame. With silence, classes and warps would follow the recording, not the voice."""

    vad: VadOptions | None  # None where the features hold no energy
    step: int

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        vad = settings.options("vad", VadOptions) if settings["features.keep_energy"] else None
        return cls(vad, settings["classes.frame_step"])

    def choose(self, frames: np.ndarray) -> np.ndarray:
        """Of one utterance."""
        return _chosen(frames, np.array([0, len(frames)]), np.array([self._threshold(frames)]), self.step)[0]

    def thresholds(self, shard: Shard) -> np.ndarray:
        """For each utterance, the log energy above which a frame is speech."""
        return np.array([self._threshold(frames) for _, frames in shard.read()])

    def _threshold(self, frames: np.ndarray) -> float:
        return speech_threshold(frames[:, 0], self.vad) if self.vad else -np.inf


class Speech(NamedTuple):
    """A shard whose speech has been found, so that each pass over it need not look again."""

    shard: Shard
    thresholds: np.ndarray
    step: int

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The chosen frames (T, D), and the utterances' bounds (U + 1,)."""
        frames, bounds = self.shard.stack()
        return _chosen(frames, bounds, self.thresholds, self.step)

    def frames(self) -> np.ndarray:
        return self.read()[0]


def _chosen(
    frames: np.ndarray, bounds: np.ndarray, thresholds: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """An utterance with no speech counts whole."""
    lengths = np.diff(bounds)
    is_speech = frames[:, 0] > np.repeat(thresholds, lengths)
    is_speech |= np.repeat(~np.logical_or.reduceat(is_speech, bounds[:-1]), lengths)
    before = np.append(0, np.cumsum(is_speech))
    is_chosen = is_speech & ((before[:-1] - np.repeat(before[bounds[:-1]], lengths)) % step == 0)
    return frames[is_chosen], np.append(0, np.cumsum(is_chosen))[bounds]
