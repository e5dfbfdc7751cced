"""Keep the silence around the speech from changing an utterance's features. All take log energies (T,)."""

import numpy as np

from pyfa.features.options import FeatureOptions
from pyfa.features.vad import DECIBEL, widened
from pyfa.jit import compiled

# The level of the speech is that of the tenth loudest frame, so that a click does not set it.
_LOUD_RANK = 10
_FLOOR_PARTS = 20  # one frame in this many lies below the noise floor
_SPEECH_RANGE = 30 * DECIBEL
# Zeros and dither: below this root mean square on the int16 scale, and this far below the speech.
_BLANK_AMPLITUDE = 1.5
_BLANK_DEPTH = 50 * DECIBEL
# A pause is long if a frame of it is this far from speech. Then the frames within the margin count.
_LONG_PAUSE_MS = 1000
_MARGIN_MS = 500
_STEADY_MS = 500
_STEADY_RANGE = 6 * DECIBEL


def fill_blanks(statics: np.ndarray, options: FeatureOptions) -> bool:
    """Overwrite the frames of zeros or dither in statics (T, C), and say whether there were any.

    No model of silence has heard the like. They take the quietest tenth of the other frames, in turn.
    """
    energy, faint = statics[:, 0], np.log(options.frame_length * _BLANK_AMPLITUDE**2)
    if energy.min() >= faint:
        return False
    blank = energy < min(faint, _loud(np.sort(energy)) - _BLANK_DEPTH)
    blank = widened(blank, options.overlapping_frames)
    if blank.all() or not blank.any():
        return False
    heard = np.flatnonzero(~blank)
    quietest = np.sort(heard[np.argsort(energy[heard], kind="stable")[: 1 + len(heard) // 10]])
    statics[blank] = statics[np.resize(quietest, np.count_nonzero(blank))]
    return True


def counted_frames(energy: np.ndarray, options: FeatureOptions, was_filled: bool) -> np.ndarray | None:
    """Return bool (T,): the frames that normalisation should measure, or None for all of them."""
    ranked = np.sort(energy)
    loud = _loud(ranked)
    is_loud = energy >= max(loud - _SPEECH_RANGE, (loud + _floor(ranked)) / 2)
    times, reach = np.flatnonzero(is_loud), options.frames_in(_LONG_PAUSE_MS)
    furthest = max(times[0], len(energy) - 1 - times[-1], (times[1:] - times[:-1]).max(initial=0) // 2)
    return widened(is_loud, options.frames_in(_MARGIN_MS)) if was_filled or furthest > reach else None


def is_steady(energy: np.ndarray, options: FeatureOptions) -> bool:
    """Whether nothing stands out, as in hiss or hum. A brief utterance may be one even vowel."""
    return len(energy) >= options.frames_in(_STEADY_MS) and _is_level(energy)


@compiled(nogil=False, _nrt=False)  # too brief to be worth handing over the GIL
def _is_level(energy: np.ndarray) -> bool:
    """Whether the noise floor is within _STEADY_RANGE of the loudest frame."""
    loudest, below = energy[0], 0
    for value in energy:
        loudest = value if value > loudest else loudest
    for value in energy:
        below += loudest - value >= _STEADY_RANGE
    return below <= len(energy) // _FLOOR_PARTS


def _loud(ranked: np.ndarray) -> float:
    return float(ranked[-min(_LOUD_RANK, len(ranked))])


def _floor(ranked: np.ndarray) -> float:
    return float(ranked[len(ranked) // _FLOOR_PARTS])
