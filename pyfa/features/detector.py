"""Speech against other sound: a small convolutional network on the spectrum up to 4 kHz.

tools/speech_detector trains its weights.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.features.cepstra import log_bands
from pyfa.features.options import FeatureOptions
from pyfa.features.resampling import resample
from pyfa.features.vad import widened

WEIGHTS_FILE = Path(__file__).with_name("detector.npz")
ANALYSIS = FeatureOptions(
    "mfcc", 8000, 32, 20, "povey", 0.5, 0, 48, 60, 3800, 1, 0, True, False, 0, False, "none"
)
DILATIONS = (1, 1, 2, 4, 8, 16, 2)
_LEVEL_REACH = 50  # frames
_DEPTH = 15.0  # 65 dB
_BLOCK_FRAMES, _AMPLE_FRAMES = 4096, 100
_LEAST_ODDS = -1.0  # of a frame of speech
_PHRASE_REACH = 25  # frames: speech with gaps of up to twice this is one phrase
# A phrase must have high odds somewhere. The longer the recording, the more chances other sound has.
_SURE_BY_LOG_SECONDS, _SURE_AT_MOST = 1.6, 6.5
_SURE_SPANS = {10: 1.0, 100: 0.3}  # frames -> the share of those odds that their mean needs
_LEAST_FRAMES = 5
_REMEMBERED_FRAMES, _ENTRY_FRAMES = 10_000_000, 100  # 50 hours in 50 MB, and what an entry itself takes

# The taps (3, inputs, outputs) and the bias of each layer, and then the same of the output.
Weights = Sequence[np.ndarray]


class Detection(NamedTuple):
    """Each (T,), by the frames of ANALYSIS or those of `at`."""

    odds: np.ndarray  # the log odds that a frame is speech, and not mostly some other sound
    in_phrase: np.ndarray  # whether it is in a stretch of certain speech or its pauses

    @property
    def is_speech(self) -> np.ndarray:
        return self.in_phrase & (self.odds > _LEAST_ODDS)

    @property
    def clarity(self) -> float:
        """The mean odds of the surer half of the speech. Noise and echo lower it."""
        odds = np.sort(self.odds[self.is_speech])
        return float(odds[len(odds) // 2 :].mean()) if len(odds) else 0.0

    def stricter(self, least: float) -> "Detection":
        """With only the frames that have these odds, unless that leaves little."""
        strict = self._replace(odds=self.odds + _LEAST_ODDS - least)
        return strict if strict.is_speech.sum() >= max(_AMPLE_FRAMES, self.is_speech.sum() / 3) else self

    def at(self, options: FeatureOptions, frames: int) -> "Detection":
        centres = np.arange(frames) * options.frame_shift + options.frame_length / 2
        places = centres * ANALYSIS.sample_rate / options.sample_rate - ANALYSIS.frame_length / 2
        nearest = np.rint(places / ANALYSIS.frame_shift).astype(int).clip(0, len(self.odds) - 1)
        return Detection(self.odds[nearest], self.in_phrase[nearest])


class _Memory:
    """The latest detections, up to a number of frames. Threads share it."""

    def __init__(self, frames: int) -> None:
        self._room, self._lock = frames, threading.Lock()
        self._known = OrderedDict[Hashable, Detection]()

    def get(self, key: Hashable, make: Callable[[], Detection]) -> Detection:
        if found := self._known.get(key):
            return found
        made = make()
        with self._lock:
            if self._known.setdefault(key, made) is made:
                self._room -= len(made.odds) + _ENTRY_FRAMES
            while self._room < 0:
                self._room += len(self._known.popitem(last=False)[1].odds) + _ENTRY_FRAMES
        return made


_remembered = _Memory(_REMEMBERED_FRAMES)


def detect(samples: np.ndarray, rate: int) -> Detection:
    """Of (N,) finite samples. It is remembered, since a run gives each recording to several front ends."""
    samples = np.ascontiguousarray(samples, np.float32)
    key = hashlib.sha1(samples.data).digest(), rate
    return _remembered.get(key, lambda: _detected(resample(samples, rate, ANALYSIS.sample_rate)))


def _detected(samples: np.ndarray) -> Detection:
    if len(samples) < ANALYSIS.frame_length + _LEAST_FRAMES * ANALYSIS.frame_shift:
        return Detection(np.full(1, -np.inf), np.zeros(1, bool))
    odds = _odds(levelled(log_bands(samples, ANALYSIS)))
    sure = np.clip(_SURE_BY_LOG_SECONDS * np.log(len(samples) / ANALYSIS.sample_rate), 0, _SURE_AT_MOST)
    is_near = widened(odds > _LEAST_ODDS, _PHRASE_REACH)
    phrases, is_sure = np.cumsum(~is_near), np.zeros(len(odds), bool)
    for frames, share in _SURE_SPANS.items():
        span = min(frames, len(odds))
        is_sure[
            span // 2 + np.flatnonzero(np.convolve(odds, np.ones(span) / span, "valid") > share * sure)
        ] = True
    return Detection(odds, is_near & np.isin(phrases, phrases[is_sure]))


def _odds(inputs: np.ndarray) -> np.ndarray:
    parts, reach = [], sum(DILATIONS)
    for start in range(0, len(inputs), _BLOCK_FRAMES):
        first = max(0, start - reach)
        *_, odds = layers(trained_weights(), inputs[first : start + _BLOCK_FRAMES + reach])
        parts.append(odds[start - first :][:_BLOCK_FRAMES])
    return np.concatenate(parts)


def levelled(bands: np.ndarray) -> np.ndarray:
    """The network's input: log bands (T, 48), less the loudest within a second, scaled to ±2."""
    level, reach = bands.T.copy().max(axis=0), 0
    while step := min(reach + 1, _LEVEL_REACH - reach):  # the reach of the maximum doubles
        level[step:] = np.maximum(level[step:], level[:-step])
        level[:-step] = np.maximum(level[:-step], level[step:])
        reach += step
    return np.maximum(bands - level[:, None], -_DEPTH) * np.float32(4 / _DEPTH) + 2


def layers(weights: Weights, inputs: np.ndarray) -> Iterator[np.ndarray]:
    """Each layer's input a (T, C), and last the log odds of speech (T,). From h = 0, with dilation d:

    h_t += b + a_{t−d} W_0 + a_t W_1 + a_{t+d} W_2,    a = max(0, h)
    """
    total, active = np.float32(0), inputs
    for number, step in enumerate(DILATIONS):
        yield active
        taps, bias = weights[2 * number : 2 * number + 2]
        change = active @ taps[1] + bias
        change[step:] += active[:-step] @ taps[0]
        change[:-step] += active[step:] @ taps[2]
        total = np.add(change, total, out=change)
        active = np.maximum(total, 0)
    yield active
    yield active @ weights[-2] + weights[-1]


@cache
def trained_weights() -> Weights:
    with np.load(WEIGHTS_FILE) as stored:
        return [stored[name].astype(np.float32) for name in stored.files]
