"""Cut a long recording's frames at its pauses, and group the pieces by how they sound."""

from itertools import pairwise

import numpy as np

from pyfa.features import FeatureOptions
from pyfa.features.pauses import counted_frames

# In frames.
_SHORTEST_PIECE, _LONGEST_PIECE, _PAUSE = 500, 2000, 30
_SHORTEST_SECTION, _LONGEST_SECTION = 1500, 9000
_COLUMNS = 13  # the static cepstra tell voices and rooms apart


def sections_of(frames: np.ndarray) -> list[np.ndarray]:
    """The bounds of each section's pieces. A section is likely to hold one voice, and enough to adapt to."""
    bounds = _pauses(frames[:, 0])
    statics = (frames[first:end, :_COLUMNS].astype(np.float64) for first, end in pairwise(bounds))
    sums = np.cumsum([0.0 * frames[0, :_COLUMNS], *(own.sum(axis=0) for own in statics)], axis=0)
    sums /= frames[::10, :_COLUMNS].std(axis=0) + 1e-6
    waiting, sections = [(0, len(bounds) - 1)], []
    while waiting:
        first, last = waiting.pop()
        if bounds[last] - bounds[first] <= _LONGEST_SECTION:
            sections.append(bounds[first : last + 1])
            continue
        inner = np.arange(first + 1, last)
        before, after = bounds[inner] - bounds[first], bounds[last] - bounds[inner]
        change = (sums[inner] - sums[first]) / before[:, None] - (sums[last] - sums[inner]) / after[:, None]
        gains = (change**2).sum(axis=1) * before * after
        cut = inner[np.argmax(np.where(np.minimum(before, after) >= _SHORTEST_SECTION, gains, -1))]
        waiting += [(cut, last), (first, cut)]
    return sections


def _pauses(energy: np.ndarray) -> np.ndarray:
    """0, the middle of the quietest moment within reach of each cut, and the end."""
    level, cuts = np.convolve(energy, np.hanning(_PAUSE), "same"), [0]
    while len(energy) - cuts[-1] > _LONGEST_PIECE:
        first, end = cuts[-1] + _SHORTEST_PIECE, min(cuts[-1] + _LONGEST_PIECE, len(energy) - _SHORTEST_PIECE)
        cuts.append(first + int(np.argmin(level[first:end])))
    return np.array([*cuts, len(energy)])


def as_if_alone(frames: np.ndarray, options: FeatureOptions, like: np.ndarray | None = None) -> np.ndarray:
    """Part of an utterance, normalised as it would be in a file of its own, or as the part `like` would."""
    like = frames if like is None else like
    if options.normalise == "mean_variance":
        return (frames - like.mean(axis=0)) / np.maximum(like.std(axis=0), 1e-4)
    if options.normalise != "mean":
        return frames
    counted = counted_frames(like[:, 0], options, False) if options.keep_energy else None
    return frames - (like if counted is None else like[counted]).mean(axis=0)
