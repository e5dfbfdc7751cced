"""Choose part of a corpus so that as many speakers as possible are in it."""

from collections import Counter
from collections.abc import Mapping

import numpy as np


def spread_over_speakers(speaker: Mapping[str, str]) -> list[str]:
    """Order ids, given with their speakers: one of every speaker, then a second of each, and so on.

    Which one comes first, and the order within a turn, are random but fixed.
    """
    ids = sorted(speaker)
    taken: Counter[str] = Counter()
    turn = {}
    for index in np.random.default_rng(0).permutation(len(ids)):
        key = ids[index]
        turn[key] = taken[speaker[key]]
        taken[speaker[key]] += 1
    return sorted(turn, key=turn.__getitem__)
