"""Random music and sound effects, played on the instruments of a General MIDI sound font."""

from pathlib import Path

import numpy as np
from tinysoundfont import Synth

from pyfa.features import resample

_RATE = 16_000
_DRUMS, _PLAYERS = 9, 5
_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10], list(range(12)))
_BEND_CENTRE = 8192


class Band:
    def __init__(self, sound_font: Path) -> None:
        self.synth = Synth(samplerate=_RATE)
        self.font = self.synth.sfload(str(sound_font))

    def play(self, length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
        synth, scale = self.synth, np.array(_SCALES[rng.integers(len(_SCALES))])
        synth.sounds_off()
        players = {}
        for channel in range(rng.choice([0, 1, 1, 1, 2, 3, 4, _PLAYERS])):
            synth.program_select(channel, self.font, 0, int(rng.integers(128)))
            synth.pitchbend(channel, _BEND_CENTRE)
            keys = rng.integers(30, 80) + np.append(scale, scale + 12)
            players[channel] = (
                keys,
                rng.choice([1, 1, 2, 2, 4, 8]),
                rng.choice([1, 1, 1, 3]),
                rng.random() < 0.3,
            )
        if not players or rng.random() < 0.5:
            synth.program_select(_DRUMS, self.font, 128, int(rng.choice([0, 8, 16, 24, 25, 32, 40, 48])))
            players[_DRUMS] = rng.integers(27, 88, rng.integers(1, 7)), rng.choice([1, 2, 4]), 2, False

        size, beats = int(_RATE * rng.uniform(0.08, 0.3) / 4), []
        for tick in range(2 + length * _RATE // rate // size):
            for channel, (keys, pace, voices, bends) in players.items():
                if bends:
                    synth.pitchbend(channel, _BEND_CENTRE + int(rng.uniform(-3000, 3000)))
                if tick % (4 * pace) == 0 and rng.random() < 0.85:
                    synth.notes_off(channel)
                    for key in rng.choice(keys, voices if tick == 0 or rng.random() < 0.85 else 0):
                        synth.noteon(channel, int(key), int(rng.integers(60, 128)))
            beats.append(np.frombuffer(synth.generate_simple(size), np.float32)[::2].copy())
        return resample(np.concatenate(beats), _RATE, rate)[:length]
