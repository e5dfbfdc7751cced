"""A fingerprint of where a recording was made."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyfa.features.resampling import resample

_RATE, _WINDOW = 8000, 1024
_BINS = slice(40, 440)  # 300 to 3,400 Hz, where a voice's own harmonics average out
SIZE = _BINS.stop - _BINS.start
_SMOOTHING_BINS, _GREATEST, _BLOCK_FRAMES = 15, 1.5, 1024


def long_spectra(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return (T, 513): the log spectra of (N,) samples, in windows of 128 ms."""
    samples = resample(samples, rate, _RATE)
    padded = np.pad(samples, (0, max(0, _WINDOW - len(samples))))
    frames = sliding_window_view(padded, _WINDOW)[:: _WINDOW // 2]
    window, floor = np.hanning(_WINDOW).astype(np.float32), np.float32(1e-30 + 4e-5 * samples.var())
    blocks = np.array_split(frames, -(-len(frames) // _BLOCK_FRAMES))
    return np.vstack([np.log(np.abs(np.fft.rfft(block * window)) ** 2 + floor) for block in blocks])


def ripples(spectra: np.ndarray) -> np.ndarray:
    """Return (2, SIZE): the fine structure of the mean of the louder half, and of the quietest fifth.

    A room's echoes leave the same in the first, and a noise in the second, whoever speaks there.
    """
    levels = spectra.mean(axis=1)
    quietest, middle = np.percentile(levels, [20, 50])
    means = spectra[levels >= middle].mean(axis=0), spectra[levels <= quietest].mean(axis=0)
    smoothing = np.ones(_SMOOTHING_BINS, np.float32) / _SMOOTHING_BINS
    fine = [own - np.convolve(own, smoothing, "same") for own in means]
    return np.array(fine)[:, _BINS].clip(-_GREATEST, _GREATEST)
