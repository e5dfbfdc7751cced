"""A decision tree that gives a phone's states by its neighbours, its place in the word and its stress."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.jit import inlined, kernel

# What a node may ask about. With the phone itself, they are the columns of a context.
LEFT, RIGHT, PLACE, STRESS, PHONE = range(5)
INSIDE, FIRST, LAST, ALONE = range(4)  # places in a word
LEAF = -1


class Nodes(NamedTuple):
    """Node p × n + k is the root for state k of phone p."""

    asks: np.ndarray  # (N,) int32: a column of the context, or LEAF
    answers: np.ndarray  # (N,) int32: the row of `sets` that means yes, or a leaf's state
    noes: np.ndarray  # (N,) int32: the node for no. That for yes follows it
    sets: np.ndarray  # (Q, values) bool


@dataclass(frozen=True)
class Tying:
    """States are numbered by phone, and then by their place in it, so silence has the first n."""

    states_per_phone: int
    roots: np.ndarray  # (S,): each state's
    arrays: tuple[np.ndarray, ...]  # those of Nodes

    @classmethod
    def without_context(cls, phones: int, states_per_phone: int) -> "Tying":
        states = np.arange(phones * states_per_phone, dtype=np.int32)
        return cls(
            states_per_phone, states, (np.full_like(states, LEAF), states, states, np.zeros((0, 1), bool))
        )

    @property
    def nodes(self) -> Nodes:
        return Nodes(*self.arrays)

    @cached_property
    def has_neighbours(self) -> bool:
        return bool(np.isin(self.nodes.asks, (LEFT, RIGHT)).any())

    @property
    def ends_phone(self) -> np.ndarray:
        """(S,): whether a state is the last of its phone."""
        return (self.roots + 1) % self.states_per_phone == 0

    def states(self, contexts: np.ndarray) -> np.ndarray:
        """(..., n) for contexts (..., 5)."""
        flat = np.ascontiguousarray(contexts.reshape(-1, 5), np.int32)
        found = np.empty((len(flat), self.states_per_phone), np.int32)
        _find_states(self.nodes, flat, found)
        return found.reshape(*contexts.shape[:-1], self.states_per_phone)


@inlined
def state_of(nodes: Nodes, root: int, context: tuple[int, int, int, int]) -> int:
    node = np.int32(root)
    while nodes.asks[node] != LEAF:
        node = np.int32(nodes.noes[node] + nodes.sets[nodes.answers[node], context[nodes.asks[node]]])
    return nodes.answers[node]


@kernel
def _find_states(nodes: Nodes, contexts: np.ndarray, states: np.ndarray) -> None:
    n = states.shape[1]
    for row in range(len(contexts)):
        own = contexts[row]
        for k in range(n):
            states[row, k] = state_of(
                nodes, own[PHONE] * n + k, (own[LEFT], own[RIGHT], own[PLACE], own[STRESS])
            )
