"""A recording that is being decoded, and the limits on its size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

MAX_HOURS = 6
MAX_SAMPLES = 2**31  # over all channels: six hours of stereo at 48 kHz
MIN_RATE, MAX_RATE = 1000, 768_000
FULL_SCALE = 32768
BLOCK_SAMPLES = 2**21


class BadAudio(ValueError):
    """The cause of a refusal. pyfa.io.audio adds the file's name."""


class Stream(NamedTuple):
    rate: int
    channels: int
    frames: int | None  # as the header states it, if it does
    blocks: Iterator[np.ndarray]  # float32 (N, channels), on the int16 scale. A cut raises BadAudio

    def within_limits(self) -> "Stream":
        """Refuses by the header before anything is decoded, and again by what does decode."""
        check_limits(1 if self.frames is None else self.frames, self.channels, self.rate)
        return self._replace(blocks=self._counted())

    def _counted(self) -> Iterator[np.ndarray]:
        frames = 0
        for block in filter(len, self.blocks):
            check_limits(frames := frames + len(block), self.channels, self.rate)
            yield block
        check_limits(frames, self.channels, self.rate)


def check_limits(frames: int, channels: int, rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadAudio(f"it has a sample rate of {rate} Hz, outside {MIN_RATE} to {MAX_RATE}")
    if not frames or not channels:
        raise BadAudio("it is empty: it has no samples")
    if frames > MAX_HOURS * 3600 * rate or frames * channels > MAX_SAMPLES:
        raise BadAudio(
            f"it has {frames:,} samples at {rate} Hz in {channels} channel(s), past the limit of "
            f"{MAX_HOURS} hours or {MAX_SAMPLES:,} samples in all. Split the recording"
        )
