"""The frames that tell what a voice is like."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyfa.features import VadOptions, speech_threshold


@dataclass(frozen=True)
class FrameChoice:
    """Every n-th speech frame. With silence, classes and warps would follow the recording, not the voice."""

    vad: VadOptions | None  # None where the features hold no energy
    step: int

    def thresholds(self, utterances: Iterable[np.ndarray]) -> np.ndarray:
        """For each utterance, the log energy above which a frame is speech."""
        return np.array(
            [speech_threshold(own[:, 0], self.vad) if self.vad else -np.inf for own in utterances]
        )

    def choose(self, frames: np.ndarray) -> np.ndarray:
        """Of one utterance."""
        return self.chosen(frames, np.array([0, len(frames)]), self.thresholds([frames]))[0]

    def chosen(
        self, frames: np.ndarray, bounds: np.ndarray, thresholds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chosen frames (T, D) of U utterances, and their bounds. One with no speech counts whole."""
        lengths = np.diff(bounds)
        is_speech = frames[:, 0] > np.repeat(thresholds, lengths)
        is_speech |= np.repeat(~np.logical_or.reduceat(is_speech, bounds[:-1]), lengths)
        before = np.append(0, np.cumsum(is_speech))
        is_chosen = is_speech & ((before[:-1] - np.repeat(before[bounds[:-1]], lengths)) % self.step == 0)
        return frames[is_chosen], np.append(0, np.cumsum(is_chosen))[bounds]
