"""A fingerprint of where a recording was made."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyfa.features.resampling import resample

_RATE, _WINDOW = 8000, 1024
_BINS = slice(40, 440)  # 300 to 3,400 Hz, where a voice's own harmonics average out
SIZE = _BINS.stop - _BINS.start
_SMOOTHING_BINS, _GREATEST, _BLOCK_FRAMES = 15, 1.5, 64


def long_spectra(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return (T, 513): the log spectra of (N,) samples, in windows of 128 ms."""
    samples = resample(samples, rate, _RATE)
    padded = np.pad(samples, (0, max(0, _WINDOW - len(samples))))
    frames = sliding_window_view(padded, _WINDOW)[:: _WINDOW // 2]
    # numpy stays in single precision, which is five times as fast, only if it normalises. This undoes that.
    window = (np.hanning(_WINDOW) * _WINDOW**0.5).astype(np.float32)
    spectra, floor = (
        np.empty((len(frames), _WINDOW // 2 + 1), np.float32),
        np.float32(1e-30 + 4e-5 * samples.var()),
    )
    for block in (slice(start, start + _BLOCK_FRAMES) for start in range(0, len(frames), _BLOCK_FRAMES)):
        np.log(np.abs(np.fft.rfft(frames[block] * window, norm="ortho")) ** 2 + floor, out=spectra[block])
    return spectra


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
