"""Build the graphs of transcripts: every pronunciation, optional silence, and phones in their contexts."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyfa.asr.graph import NO_WORD, NON_EMITTING, SILENCE, Graph
from pyfa.asr.lexicon import Lexicon, Spelling
from pyfa.asr.tying import Nodes, Tying, state_of
from pyfa.jit import inlined, kernel, subroutine


class _Parts(NamedTuple):
    """With no room in them, the nodes and arcs are only counted."""

    counts: np.ndarray  # (2,)
    nodes: np.ndarray  # (3, N) int32: the state, word and phone of a Graph
    arcs: np.ndarray  # (2, A) int32: source and target
    log_probs: np.ndarray  # (A,)


def transcript_graphs(
    lexicon: Lexicon, tying: Tying, silence_probability: float, transcripts: Sequence[Sequence[int]]
) -> tuple[Graph, np.ndarray]:
    """Return U transcripts' graphs, one after another with no arc between, and their bounds (U + 1,)."""
    words = np.fromiter(chain.from_iterable((*own, NO_WORD) for own in transcripts), np.int64)
    bounds, counts = np.zeros(len(transcripts) + 1, np.int64), np.zeros(2, np.int64)
    pauses = math.log(silence_probability), math.log1p(-silence_probability)
    for _ in range(2):
        nodes, arcs = counts
        counts = np.zeros(2, np.int64)
        parts = _Parts(counts, np.empty((3, nodes), np.int32), np.empty((2, arcs), np.int32), np.empty(arcs))
        _build(
            lexicon.spelling,
            tying.nodes,
            tying.states_per_phone,
            tying.has_neighbours,
            pauses,
            words,
            parts,
            bounds,
        )
    order = np.argsort(parts.arcs[0], kind="stable")
    sources, targets = parts.arcs[:, order]
    first_arcs = np.searchsorted(sources, np.arange(counts[0] + 1)).astype(np.int32)
    states, labels, phones = parts.nodes
    return Graph(states, labels, first_arcs, targets - sources, parts.log_probs[order], phones), bounds


@subroutine
def _node(parts: _Parts, state: int, word: int, phone: int) -> None:
    if parts.counts[0] < parts.nodes.shape[1]:
        own = parts.nodes[:, parts.counts[0]]
        own[0], own[1], own[2] = state, word, phone
    parts.counts[0] += 1


@subroutine
def _arc(parts: _Parts, source: int, target: int, log_prob: float) -> None:
    arc = parts.counts[1]
    if arc < len(parts.log_probs):
        parts.arcs[0, arc], parts.arcs[1, arc], parts.log_probs[arc] = source, target, log_prob
    parts.counts[1] += 1


@inlined
def _junction(parts: _Parts) -> None:
    _node(parts, np.int64(NON_EMITTING), np.int64(NO_WORD), np.int64(NO_WORD))


@inlined
def _phone(
    parts: _Parts, nodes: Nodes, n: int, phone: int, context: tuple[int, int, int, int], word: int, label: int
) -> None:
    for k in range(n):
        if k:
            _arc(parts, parts.counts[0] - 1, parts.counts[0], 0.0)
        _node(
            parts,
            np.int64(state_of(nodes, phone * n + k, context)),
            NO_WORD if k else word,
            NO_WORD if k else label,
        )


@kernel
def _build(
    spelling: Spelling,
    nodes: Nodes,
    n: int,
    has_neighbours: bool,
    pauses: tuple[float, float],
    words: np.ndarray,
    parts: _Parts,
    bounds: np.ndarray,
) -> None:
    """Each word, and the NO_WORD that ends a transcript, has a gap before it.

    A gap's nodes are one that leads to silence, the silence, one that follows it, and then one for each pair
    of the two words' pronunciations. A word's first phone has a copy for each left neighbour, and its last
    for each right one: silence, and then those of the other word's pronunciations.
    """
    entries, ends, phones = spelling.entries, spelling.ends, spelling.phones
    before, lefts, transcript, zero = 0, 0, 0, np.int64(0)  # the previous word's first entry, and its count
    for position in range(len(words)):
        word, gap = words[position], parts.counts[0]
        count = 0 if word == NO_WORD else entries[word + 1] - entries[word]
        _junction(parts)
        _phone(parts, nodes, n, zero, (zero, zero, zero, zero), np.int64(SILENCE), np.int64(SILENCE))
        for _ in range(1 + lefts * count):
            _junction(parts)
        _arc(parts, gap, gap + 1, pauses[0])
        _arc(parts, gap + n, gap + n + 1, 0.0)
        if not lefts * count:
            _arc(parts, gap, gap + n + 1, pauses[1])
        if word == NO_WORD:
            transcript, lefts = transcript + 1, 0
            bounds[transcript] = parts.counts[0]
            continue

        following = words[position + 1]
        rights = entries[following + 1] - entries[following] if has_neighbours and following != NO_WORD else 0
        next_gap = parts.counts[0]
        for entry in range(entries[word], entries[word + 1]):
            length = ends[entry + 1] - ends[entry]
            next_gap += n * ((1 + lefts) * (1 + rights) if length == 1 else lefts + rights + length)
        for own in range(count):
            first, end = ends[entries[word] + own], ends[entries[word] + own + 1]
            layer = parts.counts[0]
            for at in range(first, end):
                earlier, layer = layer, parts.counts[0]
                for a in range(1 + lefts if at == first else 1):
                    left = phones[at - 1] if at > first else phones[ends[before + a] - 1] if a else zero
                    for b in range(1 + rights if at == end - 1 else 1):
                        right = (
                            phones[at + 1]
                            if at < end - 1
                            else phones[ends[entries[following] + b - 1]]
                            if b
                            else zero
                        )
                        node = parts.counts[0]
                        context = left, right, spelling.places[at], spelling.stresses[at]
                        _phone(parts, nodes, n, phones[at], context, word if at == first else NO_WORD, at)
                        if at == first:
                            _arc(
                                parts,
                                gap + n + (2 + (a - 1) * count + own if a else 1),
                                node,
                                -math.log(count),
                            )
                        for source in range(earlier + n - 1, layer, n):
                            _arc(parts, source, node, 0.0)
                        if at == end - 1 and b:
                            _arc(parts, node + n - 1, next_gap + n + 1 + own * rights + b, pauses[1])
                        elif at == end - 1:
                            _arc(parts, node + n - 1, next_gap, 0.0)
        before, lefts = entries[word], count if has_neighbours else 0
