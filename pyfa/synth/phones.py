"""What is said: the acoustic targets of English phones, and strings of digits or of nonsense."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Gesture(NamedTuple):
    """One target of the vocal tract, for a man. Frequencies are in Hz; amplitudes are 1 in a vowel."""

    milliseconds: float
    f1: float
    f2: float
    f3: float
    voicing: float = 0.0
    aspiration: float = 0.0
    frication: float = 0.0
    frication_hz: float = 3000.0
    nasality: float = 0.0


PAUSE = "SIL"
NEUTRAL_FORMANTS = (500.0, 1500.0, 2500.0)


def _stop(f2: float, f3: float, burst_hz: float, *, voiced: bool) -> tuple[Gesture, ...]:
    closure = Gesture(50, 250, f2, f3, voicing=0.06 * voiced, frication_hz=burst_hz, nasality=1)
    burst = Gesture(15, 300, f2, f3, voicing=0.1 * voiced, frication=0.25, frication_hz=burst_hz)
    breath = Gesture(30, 400, f2, f3, aspiration=0.1, frication=0.04, frication_hz=burst_hz)
    return (closure, burst) if voiced else (closure, burst, breath)


VOWELS = {
    "IY": (Gesture(140, 280, 2250, 2950, 0.8),),
    "IH": (Gesture(95, 400, 1950, 2550, 0.9),),
    "EH": (Gesture(105, 540, 1800, 2480, 1),),
    "AE": (Gesture(150, 670, 1700, 2420, 1),),
    "AA": (Gesture(150, 730, 1120, 2450, 1),),
    "AO": (Gesture(150, 540, 850, 2400, 1),),
    "AH": (Gesture(110, 630, 1220, 2450, 1),),
    "AX": (Gesture(55, 480, 1450, 2480, 0.6),),
    "UH": (Gesture(95, 450, 1050, 2280, 0.9),),
    "ER": (Gesture(140, 480, 1330, 1680, 0.9),),
    "UW": (Gesture(80, 340, 1300, 2250, 0.85), Gesture(110, 310, 900, 2230, 0.75)),
    "EY": (Gesture(100, 490, 1900, 2520, 1), Gesture(80, 340, 2200, 2750, 0.8)),
    "AY": (Gesture(140, 720, 1220, 2480, 1), Gesture(80, 440, 1880, 2520, 0.8)),
    "OW": (Gesture(110, 540, 1020, 2380, 1), Gesture(100, 410, 820, 2350, 0.75)),
}
CONSONANTS = {
    "W": (Gesture(75, 300, 650, 2200, 0.5),),
    "Y": (Gesture(70, 270, 2150, 3000, 0.5),),
    "R": (Gesture(70, 370, 1120, 1480, 0.6),),
    "L": (Gesture(70, 360, 1000, 2800, 0.55),),
    "M": (Gesture(75, 270, 1000, 2200, 0.4, nasality=1),),
    "N": (Gesture(80, 280, 1550, 2600, 0.4, nasality=1),),
    "F": (Gesture(100, 340, 1100, 2150, frication=0.05, frication_hz=2400),),
    "V": (Gesture(60, 270, 1100, 2150, 0.2, frication=0.03, frication_hz=2400),),
    "TH": (Gesture(95, 330, 1400, 2600, frication=0.05, frication_hz=4200),),
    "S": (Gesture(115, 330, 1550, 2650, frication=0.25, frication_hz=4800),),
    "Z": (Gesture(85, 270, 1550, 2650, 0.2, frication=0.14, frication_hz=4800),),
    "SH": (Gesture(115, 320, 1850, 2650, frication=0.3, frication_hz=2700),),
    "P": _stop(950, 2150, 1000, voiced=False),
    "B": _stop(950, 2150, 1000, voiced=True),
    "T": _stop(1750, 2650, 3700, voiced=False),
    "D": _stop(1750, 2650, 3700, voiced=True),
    "K": _stop(1950, 2400, 2000, voiced=False),
    "G": _stop(1950, 2400, 2000, voiced=True),
}
PHONES = {PAUSE: (Gesture(100, *NEUTRAL_FORMANTS),), **VOWELS, **CONSONANTS}

DIGITS = {
    "ZERO": "Z IY R OW",
    "OH": "OW",
    "ONE": "W AH N",
    "TWO": "T UW",
    "THREE": "TH R IY",
    "FOUR": "F AO R",
    "FIVE": "F AY V",
    "SIX": "S IH K S",
    "SEVEN": "S EH V AX N",
    "EIGHT": "EY T",
    "NINE": "N AY N",
}

# Probabilities.
_PAUSE_BETWEEN_DIGITS = 0.15
_PAUSE_AFTER_SYLLABLE = 0.14
_CLOSED_SYLLABLE = 0.3


def digit_phones(words: Sequence[str], rng: np.random.Generator) -> list[str]:
    """The phones of a digit string, with silence around it and now and then between the digits."""
    phones = [PAUSE] * rng.integers(2, 4)
    for word in words:
        phones += DIGITS[word].split()
        if rng.random() < _PAUSE_BETWEEN_DIGITS:
            phones.append(PAUSE)
    return phones + [PAUSE] * rng.integers(2, 4)


def babble_phones(seconds: float, rng: np.random.Generator) -> list[str]:
    """Phrases of random syllables, with pauses, that last about `seconds` at an average rate."""
    vowels, consonants = list(VOWELS), list(CONSONANTS)
    phones = [PAUSE] * 2
    milliseconds = 0.0
    while milliseconds < 1000 * seconds:
        onset, vowel, coda, closed, last = rng.random(5).tolist()
        syllable = [consonants[int(onset * len(consonants))], vowels[int(vowel * len(vowels))]]
        if closed < _CLOSED_SYLLABLE:
            syllable.append(consonants[int(coda * len(consonants))])
        if last < _PAUSE_AFTER_SYLLABLE:
            syllable += [PAUSE] * rng.integers(2, 9)
        phones += syllable
        milliseconds += sum(gesture.milliseconds for phone in syllable for gesture in PHONES[phone])
    return [*phones, PAUSE]
