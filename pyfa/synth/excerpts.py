"""Short parts of recordings: any part, or parts that sound as if all had said the same words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyfa.features.cepstra import static_cepstra
from pyfa.features.detector import ANALYSIS
from pyfa.features.resampling import resample
from pyfa.synth.sounds import log_uniform

_OPTIONS = replace(ANALYSIS, filters=20, cepstra=7)  # too coarse to tell voices apart
_WORD_FRAMES, _MOST_WORDS, _FADE_SECONDS = 14, 12, 0.02


def excerpt(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    return samples[rng.integers(max(1, len(samples) - length)) :][:length]


def alike_excerpts(
    recordings: Sequence[np.ndarray], length: int, rate: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Of each, about `length` samples: the syllables that are nearest to a few that are drawn from all."""
    shift = rate * _OPTIONS.frame_shift // _OPTIONS.sample_rate
    size = _WORD_FRAMES * shift
    if min(map(len, recordings)) < max(2 * length, 2 * size):
        return [excerpt(own, length, rng) for own in recordings]
    windows = [_windows(resample(own, rate, _OPTIONS.sample_rate)) for own in recordings]
    every = np.vstack(windows)
    loud = every[
        every[:, :_WORD_FRAMES].mean(axis=1) >= np.percentile(every[:, :_WORD_FRAMES].mean(axis=1), 60)
    ]
    words = np.resize(
        rng.choice(loud, round(log_uniform(2, _MOST_WORDS, rng))), (max(2, length // size), loud.shape[1])
    )
    ramp = np.minimum(np.arange(size), np.arange(size)[::-1]) / (_FADE_SECONDS * rate)
    fade, excerpts = np.minimum(ramp, 1, dtype=np.float32), []
    for samples, own in zip(recordings, windows, strict=True):
        distances, parts = np.square(own).sum(axis=1) - 2 * words @ own.T, []
        for row in distances:
            start = row.argmin()
            distances[:, max(0, start - _WORD_FRAMES // 2) : start + _WORD_FRAMES // 2] = np.inf
            parts += [samples[start * shift :][:size] * fade, np.zeros(size // 4, np.float32)]
        excerpts.append(np.concatenate(parts))
    return excerpts


def _windows(samples: np.ndarray) -> np.ndarray:
    """A row for each frame at which a word could start: its energies, and then each of its cepstra."""
    cepstra = static_cepstra(samples, _OPTIONS)
    standard = (cepstra - cepstra.mean(axis=0)) / (cepstra.std(axis=0) + 1e-6)
    return sliding_window_view(standard, _WORD_FRAMES, axis=0).reshape(-1, _WORD_FRAMES * _OPTIONS.cepstra)
