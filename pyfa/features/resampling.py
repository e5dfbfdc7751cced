"""Changing the sample rate."""

import numpy as np
import soxr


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
