"""Decode a long utterance as pieces, and join their words again."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from pyfa.asr.pieces import as_if_alone, sections_of
from pyfa.features.pauses import is_steady
from pyfa.features.spec import AUDIO
from pyfa.io.feature_set import Features

Pieces = dict[str, int]  # by id, each one's first frame


def cut_long(
    features: Features, speaker: Mapping[str, str], ids: Sequence[str], most_frames: int
) -> tuple[Features, dict[str, str], dict[str, Pieces]]:
    """Return the pieces' features, their speakers, and each utterance's pieces. A short one is its own piece.

    Each section of a long one counts as a speaker, since the voice may change.
    """
    features = Features(features.front_end, dict(features.entries), dict(features.frames))
    options = features.front_end.options
    has_levels = (
        features.front_end.source == AUDIO and options.keep_energy and options.normalise != "mean_variance"
    )
    speakers, pieces = {}, {}
    for key in ids:
        if features.frames[key] <= most_frames:
            speakers[key], pieces[key] = speaker[key], {key: 0}
            continue
        frames, pieces[key] = features.shard([key]).frames(), {}
        for bounds in sections_of(frames):
            section = as_if_alone(frames[bounds[0] : bounds[-1]], options)
            for first, end in pairwise(bounds.tolist()):
                piece, own = f"{key} {first:08}", section[first - bounds[0] : end - bounds[0]]
                if not (has_levels and is_steady(own[:, 0], options)):
                    features.entries[piece], features.frames[piece] = own, len(own)
                    speakers[piece], pieces[key][piece] = f"{key} {bounds[0]:08}", first
    return features, speakers, pieces


def joined(pieces: Pieces, words: Sequence[np.ndarray]) -> np.ndarray:
    """From each piece's rows of a word, its first frame, and the frame after its last."""
    if list(pieces.values()) == [0]:  # as nearly all are, for each point that tuning tries
        return words[0]
    moved = (own + np.array([0, first, first]) for own, first in zip(words, pieces.values(), strict=True))
    return np.concatenate([np.zeros((0, 3), int), *moved])
