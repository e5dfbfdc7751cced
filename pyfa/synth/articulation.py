"""Who says it, and how: speakers, and the tracks of pitch, formants and sources that they make of phones.

The spreads below were set once, so that the baselines make a few percent of errors. They are not
settings, because a corpus that is tuned to a method says nothing about that method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pyfa.synth.phones import NEUTRAL_FORMANTS, PAUSE, PHONES, Gesture

FRAMES_PER_SECOND = 100

# Group -> resonances relative to a man's (the inverse of vocal-tract length), and pitch in Hz.
GROUPS = {"man": (1.0, 115.0), "woman": (1.16, 205.0), "boy": (1.27, 240.0), "girl": (1.31, 250.0)}

# Standard deviations of natural logarithms.
_TRACT_SPREAD = 0.045  # between the speakers of a group
_ACCENT_SPREAD = 0.1  # of one speaker's formants in one phone
_OCCASION_SPREAD = 0.015  # of a speaker's formants from one utterance or call to the next
_TOKEN_SPREAD = 0.03  # of the formants each time that a phone is said
_CHILD_UNSTEADINESS = 1.3  # multiplies the last two

_TARGETS = np.array([gesture for gestures in PHONES.values() for gesture in gestures])
_OWNERS = np.array([phone for phone, gestures in PHONES.items() for _ in gestures])
_ROWS = {phone: np.flatnonzero(phone == _OWNERS).tolist() for phone in PHONES}
_COLUMN = {name: index for index, name in enumerate(Gesture._fields)}
_FORMANTS = [_COLUMN[name] for name in ("f1", "f2", "f3")]
_SOURCES = [_COLUMN[name] for name in ("voicing", "aspiration", "frication")]


@dataclass(frozen=True)
class Speaker:
    tract_scale: float  # multiplies every resonance
    pitch_hz: float
    tempo: float
    unsteadiness: float
    accent: np.ndarray  # (gestures, 4) factors on F1, F2, F3 and the frication's centre
    upper_formants: np.ndarray  # (2,) F4 and F5 in Hz
    damping: float  # multiplies every bandwidth
    tilt_hz: float  # the voice source falls by 6 dB an octave above this
    breathiness: float  # aspiration that goes with voicing


@dataclass(frozen=True)
class Tracks:
    """The controls of the synthesiser, one row a frame."""

    pitch_hz: np.ndarray  # (T,)
    formants_hz: np.ndarray  # (T, 3)
    frication_hz: np.ndarray  # (T,)
    nasality: np.ndarray  # (T,) from 0 to 1
    sources: np.ndarray  # (T, 3) amplitudes of voicing, aspiration and frication


def draw_speaker(group: str, rng: np.random.Generator) -> Speaker:
    """A new man, woman, boy or girl."""
    group_scale, group_pitch = GROUPS[group]
    scale = group_scale * rng.lognormal(0, _TRACT_SPREAD)
    return Speaker(
        tract_scale=scale,
        pitch_hz=group_pitch * rng.lognormal(0, 0.12),
        tempo=rng.lognormal(0, 0.1),
        unsteadiness=_CHILD_UNSTEADINESS if group in ("boy", "girl") else 1.0,
        accent=rng.lognormal(0, _ACCENT_SPREAD, (len(_TARGETS), 4)),
        upper_formants=scale * np.array([3500.0, 4500.0]) * rng.lognormal(0, 0.03, 2),
        damping=rng.lognormal(0, 0.15),
        tilt_hz=300 * rng.lognormal(0, 0.3),
        breathiness=0.03 * rng.lognormal(0, 0.4),
    )


def articulate(speaker: Speaker, phones: Sequence[str], rng: np.random.Generator) -> Tracks:
    """Say the phones on one occasion, which has a rate, a precision and a pitch of its own."""
    rows = np.array([row for phone in phones for row in _ROWS[phone]])
    targets = _TARGETS[rows]
    tempo = speaker.tempo * rng.lognormal(0, 0.1)
    precision = rng.uniform(0.75, 1.0)

    seconds = targets[:, _COLUMN["milliseconds"]] / 1000 / tempo * rng.lognormal(0, 0.2, len(rows))
    frames = np.maximum(1, np.rint(seconds * FRAMES_PER_SECOND)).astype(int)

    def track(values: np.ndarray, smoothing_frames: float) -> np.ndarray:
        return gaussian_filter1d(np.repeat(values, frames, axis=0), smoothing_frames, axis=0, mode="nearest")

    # Careless speech falls short of its targets, towards the neutral vowel.
    formants = NEUTRAL_FORMANTS + precision * (targets[:, _FORMANTS] - NEUTRAL_FORMANTS)
    resonances = np.column_stack([formants, targets[:, _COLUMN["frication_hz"]]])
    resonances *= speaker.tract_scale * speaker.accent[rows]
    resonances *= rng.lognormal(0, speaker.unsteadiness * _OCCASION_SPREAD, 4)
    resonances *= rng.lognormal(0, speaker.unsteadiness * _TOKEN_SPREAD, resonances.shape)
    # In a pause the mouth is already on its way from the last phone to the next.
    spoken = np.flatnonzero(_OWNERS[rows] != PAUSE)
    if len(spoken):
        every = np.arange(len(rows))
        resonances = np.column_stack([np.interp(every, spoken, column) for column in resonances[spoken].T])

    sources = targets[:, _SOURCES] * rng.lognormal(0, 0.25, (len(rows), 1))
    sources[:, 1] += speaker.breathiness * sources[:, 0]
    melody = track(rng.normal(0, 0.15, len(rows)), 8) + rng.normal(0, 0.05)
    return Tracks(
        pitch_hz=speaker.pitch_hz * np.exp(melody + rng.normal(0, 0.01, len(melody))),
        formants_hz=track(resonances[:, :3], 2.2 / precision),  # the smoothing is the coarticulation
        frication_hz=track(resonances[:, 3], 0.5),
        nasality=track(targets[:, _COLUMN["nasality"]], 1.5),
        sources=track(sources, 0.8),
    )
