"""Move the boundaries between phones to where the sound changes, more finely than frames can tell.

A model's frames are long, and on their scale of logs a loud sound outweighs a quiet one beside it. So a
boundary is found again in the amplitudes of a few bands, through a window as short as a period of the voice.
A vocal tract and a room take time to ring up and to die down, but never answer early. So the boundary
is where a change begins, and not where it is half done.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pyfa.features import FeatureOptions
from pyfa.features.cepstra import log_bands

_SHIFT_MS, _TOP_HZ = 2.5, 8000
_ANALYSIS = FeatureOptions(
    "mfcc", 8000, 10, _SHIFT_MS, "povey", 0.97, 0, 8, 20, 0, 1, 0, True, False, 0, False, "none"
)
_SETTLING_MS = (0.1, 4.0, 8.0, 16.0)  # time constants, from a click to a slow swell
_AT_ONCE = 1024
_REACH_SECONDS = 0.04  # and never past the middle of a phone
_STEPS_AN_OBSERVATION = 2  # windows that overlap by over half are not independent


class Envelopes(NamedTuple):
    amplitudes: np.ndarray  # (N, bands)
    step_seconds: float
    first_seconds: float  # the centre of the first window


def envelopes_of(samples: np.ndarray, rate: int) -> Envelopes:
    options = replace(_ANALYSIS, sample_rate=rate, high_hz=min(rate / 2, _TOP_HZ))
    amplitudes = np.multiply(log_bands(samples, options), 0.5, order="C")
    return Envelopes(
        np.exp(amplitudes, out=amplitudes), options.frame_shift / rate, options.frame_length / rate / 2
    )


def refined(edges: np.ndarray, envelopes: Envelopes) -> np.ndarray:
    """The times (P + 1,) that P phones lie between, in seconds. The ends stay, and so does the order."""
    amplitudes, step, first = envelopes
    first -= step / 2  # where step 0 takes over
    centres, lengths = np.rint((edges[1:-1] - first) / step).astype(int), np.diff(edges)
    reaches = np.minimum(np.minimum(lengths[:-1], lengths[1:]) / 2, _REACH_SECONDS) / step
    reaches = np.minimum((reaches + 1e-6).astype(int), np.minimum(centres, len(amplitudes) - centres))
    moved = edges.copy()
    for reach in np.unique(reaches[reaches >= 2]).tolist():
        (chosen,) = np.nonzero(reaches == reach)
        for own in np.split(chosen, range(_AT_ONCE, len(chosen), _AT_ONCE)):
            around = amplitudes[centres[own, None] + np.arange(-reach, reach)].astype(np.float64)
            moved[1 + own] = first + step * (centres[own] + _onsets(around))
    return moved


def _onsets(around: np.ndarray) -> np.ndarray:
    """For (B, steps, bands), the expected step (B,) at which the change begins, counted from the middle.

    Each shape of change is fitted to every band, and leaves a squared error R. With n observations, its
    posterior is its prior times R^(-n / 2). So with no clear change, the boundary stays in the middle.
    """
    shapes, onsets, priors = _shapes(around.shape[1])
    around -= around.mean(axis=1, keepdims=True)
    fitted = (around.mT.reshape(-1, around.shape[1]) @ shapes.T).reshape(len(around), -1, len(shapes))
    errors = (
        np.einsum("btf,btf->b", around, around)[:, None] * (1 + 1e-9)
        + 1e-30
        - np.einsum("bfh,bfh->bh", fitted, fitted)
    )
    weights = priors * (errors.min(axis=1, keepdims=True) / errors) ** (
        around.shape[1] / _STEPS_AN_OBSERVATION / 2
    )
    return weights @ onsets / weights.sum(axis=1)


@cache
def _shapes(steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """H shapes (H, steps) of mean 0 and norm 1, with their onsets and priors. The last is an even glide."""
    onsets, settlings = (own.reshape(-1, 1) for own in np.meshgrid(np.arange(1, steps), _SETTLING_MS))
    since = np.maximum(np.arange(steps) + 0.5 - onsets, 0) * _SHIFT_MS
    shapes = np.vstack([-np.expm1(-since / settlings), np.arange(steps)])
    shapes -= shapes.mean(axis=1, keepdims=True)
    priors = np.append(np.full(len(onsets), 1 / len(onsets)), 1.0)
    return shapes / np.linalg.norm(shapes, axis=1, keepdims=True), np.append(onsets - steps / 2, 0.0), priors
