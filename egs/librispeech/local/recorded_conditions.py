"""Conditions to put on both sides of a trial: measured rooms, real noises and music, tones and channels."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.features import resample
from pyfa.features.channel import apply_channel, draw_channel
from pyfa.io.audio import read_audio
from pyfa.io.audio_sources import AUDIO_NAME
from pyfa.io.data_dir import evenly_spaced, invert
from pyfa.io.search import find_files
from pyfa.synth.conditions import filtered

RATE = 8000
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]
_CLIPS_A_KIND, _CHANNELS, _JINGLE_SECONDS = 3, 4, 3
_KEYPAD = (697, 1209), (770, 1336), (852, 1477), (941, 1336)


def samples_of(path: str | Path) -> np.ndarray:
    audio = read_audio(path)
    return resample(audio.samples[:, 0], audio.rate, RATE)


def conditions(rooms: Path, noises: Path, music: Path) -> Iterator[tuple[str, str, Change]]:
    """Each one's family, its name, and what it does to a recording."""
    yield "clean", "25 s", lambda samples, _: samples
    yield "clean, 10 s", "10 s", lambda samples, _: samples[: 10 * RATE]
    for path in find_files([rooms], AUDIO_NAME):
        yield "room", path.stem, partial(_in_room, samples_of(path))
    for kind, clips in invert(
        {str(own): own.parent.name for own in find_files([noises], AUDIO_NAME)}
    ).items():
        for clip in evenly_spaced(clips, _CLIPS_A_KIND):
            yield "noise", f"{kind} {Path(clip).stem}", partial(_with_noise, samples_of(clip))
    for path in find_files([music], AUDIO_NAME):
        tune = samples_of(path)
        yield "music behind", path.stem, partial(_with_noise, tune)
        yield "sound before", path.stem, partial(_after, tune[len(tune) // 2 :][: _JINGLE_SECONDS * RATE])
    times = np.arange(RATE // 4) / RATE
    keys = [np.sin(2 * np.pi * np.outer(pair, times)).sum(axis=0) * (times < 0.15) for pair in _KEYPAD]
    yield "sound before", "keypad tones", partial(_after, np.concatenate(keys))
    for seed in range(_CHANNELS):
        yield "simulated channel", str(seed), partial(_through_channel, seed)


def _in_room(response: np.ndarray, samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return _as_loud(filtered(samples, response), samples)


def _with_noise(noise: np.ndarray, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    looped = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
    return samples + _as_loud(looped, samples) * 10 ** (-rng.uniform(10, 20) / 20)


def _after(sound: np.ndarray, samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return np.concatenate([1.5 * _as_loud(sound, samples), samples])


def _through_channel(seed: int, samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return apply_channel(samples, RATE, draw_channel(rng), rng)


def _as_loud(sound: np.ndarray, samples: np.ndarray) -> np.ndarray:
    return (sound * (samples.std() / sound.std())).astype(np.float32)
