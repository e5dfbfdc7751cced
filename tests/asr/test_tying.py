"""The decision tree finds planted contexts."""

import itertools

import numpy as np
import pytest

from pyfa.asr.tree_growing import EventStats, Limits, grow_tree
from pyfa.asr.tying import LEFT, PHONE, RIGHT, STRESS
from pyfa.gmm.update import share_out

CONTEXTS = np.array(list(itertools.product(range(7), range(7), range(4), range(2), range(7))))


def planted_stats():
    """Odd phones sound alike, and so do even ones. Phones 1 to 3 each have one thing that changes them."""
    left, right, stress, phone = CONTEXTS[:, [LEFT, RIGHT, STRESS, PHONE]].T
    changed = np.select([phone <= 1, phone == 2, phone == 3], [left % 2, right == 5, stress], 0)
    means = np.column_stack([10 * (phone % 2) + 0.1 * phone, 2 * changed])
    events = np.column_stack([CONTEXTS, np.zeros(len(CONTEXTS), int)])
    return EventStats.of(events, 20 * np.column_stack([np.ones(len(means)), means, means**2 + 1])), changed


def test_the_tree_splits_where_the_sound_differs_and_nowhere_else():
    stats, changed = planted_stats()
    tying = grow_tree(stats, 7, 1, [0], Limits(100, 100, 50, np.full(2, 0.01)))
    phones = CONTEXTS[:, PHONE]
    groups = set(zip(phones, changed * (phones > 0), tying.states(CONTEXTS)[:, 0], strict=True))
    assert len(groups) == len({state for *_, state in groups}) == 10
    assert all(tying.roots[state] == phone for phone, _, state in groups)


@pytest.mark.parametrize(("states", "min_frames", "expected"), [(8, 100, 8), (100, 5000, 7)])
def test_it_keeps_to_its_limits(states, min_frames, expected):
    tying = grow_tree(planted_stats()[0], 7, 1, [0], Limits(states, min_frames, 50, np.full(2, 0.01)))
    counts = 20 * np.bincount(tying.states(CONTEXTS)[:, 0])
    assert counts.min() >= min_frames
    assert len(counts) == expected


def test_gaussians_go_where_the_frames_are():
    frames = np.array([0, 30, 1000, 10_000, 100_000])
    shares = share_out(frames, 60, 20, 100)
    assert shares[:2].tolist() == [1, 1]
    assert (np.diff(shares[1:]) > 0).all()
    assert 40 <= shares.sum() <= 66
