"""A transcript's graph for alignment, and the same with ways to leave the transcript and to come back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pyfa.asr.graph import NO_WORD, NON_EMITTING, SILENCE, Graph
from pyfa.asr.viterbi import Network, Search

# What a path pays for sound that the transcript lacks, and for words that were not said. A slip of the
# tongue loses less than that, so its word keeps its place.
OTHER_COST, _SKIP_COST = 150.0, 600.0


@dataclass(frozen=True)
class Route:
    """After the model's states come two more: for speech whose phones are not known, and for other sound."""

    graph: Graph
    state_count: int  # the model's
    words: np.ndarray  # (N,): the position in the transcript of each node's word, or NO_WORD
    phones: np.ndarray  # (N,): its phone's place in Lexicon.spelling

    @cached_property
    def network(self) -> Network:
        return Search(self.graph, 0.0).network

    def with_exits(self, skipped_word_cost: float = 1.0) -> "Route":
        """Each gap between words gains a node of other sound, and a node that skips the next word."""
        graph, nodes = self.graph, np.arange(len(self.words))
        gaps, silent = np.flatnonzero(graph.words == SILENCE) - 1, nodes[graph.states == NON_EMITTING]
        places = np.repeat(gaps + 1, 2)
        states = np.insert(graph.states, places, np.tile([self.state_count + 1, NON_EMITTING], len(gaps)))
        moved = nodes + np.searchsorted(places, nodes, "right")
        before, after = moved[gaps], moved[silent[np.searchsorted(silent, gaps) + 1]]  # a gap's silence
        others, skips = before + 1, before + 2
        kinds: list[tuple[Any, Any, Any]] = [
            (moved[graph.targets - graph.jumps], moved[graph.targets], graph.log_probs),
            (before, others, -OTHER_COST),
            (others, before, 0.0),
            (others, after, 0.0),
            (before[:-1], skips[:-1], -_SKIP_COST),
            (skips[:-2], skips[1:-1], -skipped_word_cost),
            (skips[:-1], before[1:], 0.0),
            (skips[:-1], after[1:], 0.0),
        ]
        sources, targets, log_probs = np.hstack([np.broadcast_arrays(*own) for own in kinds])
        order = np.argsort(sources, kind="stable")
        first_arcs = np.searchsorted(sources[order], np.arange(len(states) + 1)).astype(np.int32)
        labels, phones, words, places = (
            np.insert(own, places, NO_WORD) for own in (graph.words, graph.phones, self.words, self.phones)
        )
        jumps = (targets - sources)[order].astype(np.int32)
        return Route(
            Graph(states, labels, first_arcs, jumps, log_probs[order], phones),
            self.state_count,
            words,
            places,
        )


def route_of(graph: Graph, is_general: np.ndarray, state_count: int) -> Route:
    """Of one transcript. `is_general` tells each of its words whose phones are only stand-ins."""
    states = graph.states.copy()
    phones = graph.phones[np.maximum.accumulate(np.where(graph.phones == NO_WORD, 0, np.arange(len(states))))]
    words = np.where(phones >= 0, np.cumsum(graph.words == SILENCE) - 1, NO_WORD)
    states[(states != NON_EMITTING) & np.append(is_general, False)[words]] = state_count
    return Route(graph._replace(states=states), state_count, words, phones)
