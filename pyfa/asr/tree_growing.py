"""Grow the decision tree that ties triphones' states, with questions that are found from the data.

A set of frames is measured by its log-likelihood under its own diagonal Gaussian: -½ N Σ_d log σ²_d.
"""

import heapq
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pyfa.asr.tying import LEAF, LEFT, PHONE, PLACE, RIGHT, STRESS, Tying

STATE = 5  # an event is a context, and then the state's place in its phone
_MARKS = 4  # values of a place, and of a stress


@dataclass(frozen=True)
class EventStats:
    events: np.ndarray  # (E, 6), distinct
    moments: np.ndarray  # (E, 1 + 2D): Σ [1, o, o²]

    @classmethod
    def of(cls, events: np.ndarray, moments: np.ndarray) -> "EventStats":
        """Adds up the rows of like events."""
        order = np.lexsort(events.T)
        firsts = np.flatnonzero(np.diff(events[order], axis=0, prepend=-1).any(axis=1))
        return cls(events[order[firsts]], np.add.reduceat(moments[order], firsts))

    def __add__(self, other: "EventStats") -> "EventStats":
        return self.of(np.vstack([self.events, other.events]), np.vstack([self.moments, other.moments]))


@dataclass(frozen=True)
class Limits:
    states: int
    min_frames: float  # of a state
    min_gain: float  # of a split, in natural logs
    variance_floor: np.ndarray  # (D,)


def _fit(moments: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """(...) for moments (..., 1 + 2D)."""
    means = moments[..., 1:] / np.maximum(moments[..., :1], 1e-9)
    variances = means[..., len(floor) :] - means[..., : len(floor)] ** 2
    floored = np.maximum(variances, floor)
    return -0.5 * moments[..., 0] * (np.log(floored) + variances / floored).sum(axis=-1)


def _totals(values: np.ndarray, moments: np.ndarray, count: int) -> np.ndarray:
    return (values == np.arange(count)[:, None]) @ moments


def find_questions(stats: EventStats, phones: int, states_per_phone: int, floor: np.ndarray) -> np.ndarray:
    """Return sets of phones (Q, P): every cluster that arises as the phones are merged, likeliest first.

    They are merged by their first states, by their middle ones and by their last, since a neighbour
    touches a phone with only one of its ends.
    """
    found = [np.eye(phones, dtype=bool)]
    for state in {0, states_per_phone // 2, states_per_phone - 1}:
        own = stats.events[:, STATE] == state
        moments = np.zeros((phones, stats.moments.shape[1]))
        np.add.at(moments, stats.events[own, PHONE], stats.moments[own])
        moments /= np.sqrt(
            np.maximum(moments[:, :1], 1)
        )  # or rare phones would merge first, whatever they are
        members, fits, alive = np.eye(phones, dtype=bool), _fit(moments, floor), np.ones(phones, bool)
        losses = np.stack([fits[p] + fits - _fit(moments[p] + moments, floor) for p in range(phones)])
        np.fill_diagonal(losses, np.inf)
        for _ in range(phones - 2):
            kept, gone = np.unravel_index(losses.argmin(), losses.shape)
            moments[kept] += moments[gone]
            members[kept] |= members[gone]
            fits[kept], alive[gone] = _fit(moments[kept], floor), False
            losses[kept] = losses[:, kept] = np.where(
                alive, fits[kept] + fits - _fit(moments[kept] + moments, floor), np.inf
            )
            losses[gone] = losses[:, gone] = losses[kept, kept] = np.inf
            found.append(members[kept : kept + 1].copy())
    return np.unique(np.vstack(found), axis=0)


def grow_tree(
    stats: EventStats, phones: int, states_per_phone: int, plain: Collection[int], limits: Limits
) -> Tying:
    """Repeat the split that gains most. The `plain` phones, such as silence, have no context."""
    width = max(phones, _MARKS)
    of_phones = np.pad(
        find_questions(stats, phones, states_per_phone, limits.variance_floor), ((0, 0), (0, width - phones))
    )
    of_marks = np.array(
        [np.isin(np.arange(width), own) for size in (1, 2) for own in combinations(range(_MARKS), size)]
    )
    sets = np.vstack([of_phones, of_marks])
    rows = {LEFT: range(len(of_phones)), PLACE: range(len(of_phones), len(sets))}
    rows |= {RIGHT: rows[LEFT], STRESS: rows[PLACE]}
    weights = sets.astype(float)

    roots = list(range(phones * states_per_phone))
    event_roots = stats.events[:, PHONE] * states_per_phone + stats.events[:, STATE]
    members = [np.flatnonzero(event_roots == root) for root in roots]
    nodes = [(LEAF, 0, 0)] * len(roots)
    splits: list[tuple[float, int, int, int]] = []

    def consider(node: int) -> None:
        moments = stats.moments[members[node]]
        whole, best = moments.sum(axis=0), (limits.min_gain, LEAF, 0)
        for column, own in rows.items() if whole[0] >= 2 * limits.min_frames else ():
            values, inverse = np.unique(stats.events[members[node], column], return_inverse=True)
            totals = _totals(inverse, moments, len(values))
            chosen = weights[own.start : own.stop, values]
            counts = chosen @ totals[:, 0]
            if len(usable := np.flatnonzero(np.minimum(counts, whole[0] - counts) >= limits.min_frames)):
                yes = chosen[usable] @ totals
                gains = _fit(yes, limits.variance_floor) + _fit(whole - yes, limits.variance_floor)
                gain = gains.max() - _fit(whole, limits.variance_floor)
                best = max(best, (float(gain), column, own[usable[gains.argmax()]]))
        if best[1] != LEAF:
            heapq.heappush(splits, (-best[0], node, *best[1:]))

    for root in roots:
        if root // states_per_phone not in plain:
            consider(root)
    for _ in range(limits.states - len(roots)):
        if not splits:
            break
        _, node, column, question = heapq.heappop(splits)
        is_yes = sets[question, stats.events[members[node], column]]
        nodes[node] = column, question, len(nodes)
        for part in members[node][~is_yes], members[node][is_yes]:
            nodes.append((LEAF, 0, 0))
            roots.append(roots[node])
            members.append(part)
            consider(len(nodes) - 1)

    asks, answers, noes = (np.array(column, np.int32) for column in zip(*nodes, strict=True))
    leaves = np.flatnonzero(asks == LEAF)
    leaves = leaves[np.argsort(np.array(roots)[leaves], kind="stable")]
    answers[leaves] = np.arange(len(leaves))
    return Tying(states_per_phone, np.array(roots, np.int32)[leaves], (asks, answers, noes, sets))
