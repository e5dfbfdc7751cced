"""The one graph type, for training, alignment and decoding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NON_EMITTING = -1  # in Graph.states
NO_WORD, SILENCE = -1, -2  # in Graph.words


class Graph(NamedTuple):
    """Nodes and arcs. A path runs from the first node to the last, neither of which emits.

    A node that emits loops on itself with its state's own probability; no arc stands for that. An arc
    between two non-emitting nodes leads forward, and in a graph for training every arc does.
    Arcs are sorted by source, and hold their target as a distance, so that graphs join end to end.
    """

    states: np.ndarray  # (N,) int32: the HMM state that a node emits from
    words: np.ndarray  # (N,) int32: the word or silence that begins at a node
    first_arcs: np.ndarray  # (N + 1,) int32: node n has arcs first_arcs[n] to first_arcs[n + 1]
    jumps: np.ndarray  # (A,) int32: target - source
    log_probs: np.ndarray  # (A,) float64: given that the source is left
    phones: np.ndarray  # (N,) int32, in a transcript's graph: as `words`, the place in Lexicon.spelling

    @property
    def targets(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.states)), np.diff(self.first_arcs)) + self.jumps


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[tuple[int, int]] = []
        self._arcs: list[tuple[int, int, float]] = []

    def node(self, state: int = NON_EMITTING, word: int = NO_WORD) -> int:
        self._nodes.append((state, word))
        return len(self._nodes) - 1

    def arc(self, source: int, target: int, log_prob: float = 0.0) -> None:
        if log_prob > -np.inf:
            self._arcs.append((source, target, log_prob))

    def chain(self, states: Sequence[int], word: int) -> tuple[int, int]:
        """Add a left-to-right run of states that spells a word. Return its first and last nodes."""
        first = last = self.node(states[0], word)
        for state in states[1:]:
            self.arc(last, self.node(state))
            last += 1
        return first, last

    def build(self) -> Graph:
        states, words = (np.array(column, np.int32) for column in zip(*self._nodes, strict=True))
        sources, targets, log_probs = (np.array(column) for column in zip(*sorted(self._arcs), strict=True))
        silent = states == NON_EMITTING
        if not (silent[0] and silent[-1]) or (silent[sources] & silent[targets] & (targets <= sources)).any():
            raise ValueError("a graph's ends must not emit, and arcs between such nodes must lead forward")
        first_arcs = np.searchsorted(sources, np.arange(len(states) + 1)).astype(np.int32)
        return Graph(
            states,
            words,
            first_arcs,
            (targets - sources).astype(np.int32),
            log_probs.astype(float),
            words[:0],
        )
