"""Clips of speech, of other sound and of both, with a label for each frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from music import Band
from network import EITHER, OTHER, SPEECH

from pyfa.features import resample
from pyfa.features.cepstra import log_bands
from pyfa.features.detector import ANALYSIS
from pyfa.io.audio import read_audio
from pyfa.synth.articulation import GROUPS, draw_speaker
from pyfa.synth.conditions import draw_response, filtered
from pyfa.synth.phones import babble_phones
from pyfa.synth.sounds import SOUNDS, calls, hiss, log_uniform, standardised
from pyfa.synth.voice import speak

RATE = ANALYSIS.sample_rate
LENGTH = 6 * RATE
_KINDS = (*SOUNDS, calls, calls, calls)  # which are the most like speech
_DECIBEL = np.log(10) / 10


class Examples:
    def __init__(self, files: Sequence[Path], sound_font: Path) -> None:
        self.recordings = [resample(own.samples[:, 0], own.rate, RATE) for own in map(read_audio, files)]
        self.band = Band(sound_font)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Log bands (T, 48) and labels (T,). A frame is speech where the voice is the louder of the two."""
        kind = rng.choice(["speech", "other", "together", "in turn"], p=(0.18, 0.37, 0.2, 0.25))
        voice = np.zeros(LENGTH, np.float32) if kind == "other" else self._voice(rng)
        other = np.zeros(LENGTH, np.float32) if kind == "speech" else self._other(rng)
        if kind == "together":
            other *= 10 ** (-rng.uniform(0, 25) / 20)
        elif kind == "in turn" or rng.random() < 0.3:
            start, size = rng.integers(LENGTH), int(RATE * log_uniform(0.3, 4, rng))
            is_inside = np.roll(np.arange(LENGTH) < size, start) ^ (rng.random() < 0.5)
            voice, other = voice * is_inside, other * ~is_inside * 10 ** (rng.uniform(-15, 15) / 20)
        if rng.random() < 0.55:
            response = draw_response(RATE, rng.random() < 0.55, rng.random() < 0.35, rng)
            response /= np.linalg.norm(response)
            voice, other = filtered(voice, response), filtered(other, response)
        if rng.random() < 0.6:
            other = other + log_uniform(0.001, 0.05, rng) * standardised(hiss(LENGTH, RATE, rng))
        level = log_uniform(100, 5000, rng)
        mixed = level * (np.tanh(voice + other) if rng.random() < 0.08 else voice + other)
        mixed = mixed.round() if rng.random() < 0.7 else mixed

        of_voice, of_other = (_log_power(level * own) for own in (voice, other))
        is_heard = of_voice > np.log(level**2) - 22 * _DECIBEL
        is_near = np.convolve(is_heard, np.ones(15), "same") > 0
        labels = np.where((of_other > of_voice + 6 * _DECIBEL) | (of_voice < 0), OTHER, EITHER)
        labels[is_near & (of_voice > np.maximum(of_other, 0))] = SPEECH
        bands = log_bands(mixed, ANALYSIS)
        times = np.arange(0, len(bands), log_uniform(0.45, 1.15, rng) if rng.random() < 0.45 else 1).astype(
            int
        )
        return bands[times].astype(np.float16), labels[times].astype(np.int8)

    def _voice(self, rng: np.random.Generator) -> np.ndarray:
        """Played faster, an adult has the pitch and the resonances of a child."""
        if rng.random() < 0.06:
            speaker = draw_speaker(rng.choice(list(GROUPS)), rng)
            samples = speak(speaker, babble_phones(LENGTH / RATE, rng), RATE, rng)
        else:
            recording = self.recordings[rng.integers(len(self.recordings))]
            samples = recording[rng.integers(max(1, len(recording) - LENGTH)) :][: 2 * LENGTH]
            speed = rng.choice([1, round(log_uniform(0.8, 1.55, rng), 2)], p=(0.35, 0.65))
            samples = resample(samples, RATE * speed, RATE)
        return standardised(np.resize(samples, LENGTH))

    def _other(self, rng: np.random.Generator) -> np.ndarray:
        sounds = [
            self.band.play if rng.random() < 0.38 else _KINDS[rng.integers(len(_KINDS))]
            for _ in range(rng.choice([1, 1, 2]))
        ]
        return standardised(
            np.sum([rng.lognormal(0, 1) * standardised(own(LENGTH, RATE, rng)) for own in sounds], axis=0)
        )


def _log_power(samples: np.ndarray) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(samples**2, ANALYSIS.frame_length)
    return np.log(frames[:: ANALYSIS.frame_shift].mean(axis=1) + 1e-3)
