"""Changing the sample rate."""

import numpy as np
import soxr

_HELD_SAMPLES = 2**22


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Return float32 samples (N,) or (N, channels) at new_rate, without aliasing or delay.

    resample(samples, rate * speed, rate) plays them `speed` times as fast.
    """
    samples = np.ascontiguousarray(samples, np.float32)
    if rate == new_rate or not len(samples):
        return samples
    if samples[0].tobytes() == samples[-1].tobytes() and (samples == samples[0]).all():
        # Silence with an offset would ring at its ends, and then pass for sound.
        return np.repeat(samples[:1], round(len(samples) * new_rate / rate), axis=0)
    return soxr.resample(samples, rate, new_rate)


class Resampler:
    """Gives what `resample` would of mono samples that come in blocks, and never holds many of them."""

    def __init__(self, rate: int, new_rate: int) -> None:
        self._rates = rate, new_rate
        self._blocks: list[np.ndarray] = []
        self._stream: soxr.ResampleStream | None = None

    def add(self, samples: np.ndarray) -> None:
        if self._stream:
            samples = self._stream.resample_chunk(np.ascontiguousarray(samples))
        self._blocks.append(np.ascontiguousarray(samples))
        rate, new_rate = self._rates
        if not self._stream and rate != new_rate and sum(map(len, self._blocks)) > _HELD_SAMPLES:
            self._stream = soxr.ResampleStream(rate, new_rate, 1)
            self._blocks = list(map(self._stream.resample_chunk, self._blocks))

    def finish(self) -> np.ndarray:
        blocks, self._blocks = self._blocks, []
        if self._stream:
            return np.concatenate([*blocks, self._stream.resample_chunk(np.zeros(0, np.float32), last=True)])
        return resample(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), *self._rates)
