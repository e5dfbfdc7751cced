"""The alternatives that a search leaves. They give the best words under any weights, and confidences.

A word's acoustic score depends only on its times and on the kinds of its two neighbouring phones. So words
are joined wherever those agree, whatever paths found them, and the language model is applied afresh.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyfa.asr.graph import SILENCE
from pyfa.asr.ngrams import Trie, follow
from pyfa.asr.prefix_tree import SILENT_ENDING, SILENT_KIND, PrefixTree
from pyfa.asr.tree_search import KIND_BITS, NONE, Costs
from pyfa.jit import inlined, kernel

SENTENCE_END = -3  # the word of an edge into the last node
ARC = np.dtype(
    [
        *((name, np.int32) for name in ("start", "end", "word", "left", "kind", "ending", "next")),
        *((name, np.float32) for name in ("acoustic", "onward")),
    ]
)
EDGE = np.dtype(
    [
        *((name, np.int32) for name in ("source", "target", "word", "start", "end")),
        *((name, np.float32) for name in ("acoustic", "log_prob")),
    ]
)
_NODE = np.dtype([*((name, np.int32) for name in ("history", "ending", "next")), ("score", np.float32)])
_CAUTION = 1.75  # with it, confidences on held-out speakers match the share of words that are right
_EDGES_A_FRAME = 200  # past these, the beam narrows


class Lattice(NamedTuple):
    """Edges in the order of their starts, from node 0 to node 1. Log probabilities include silence's."""

    edges: np.ndarray
    nodes: int

    def gains(self, lm_weight: float, penalty: float) -> np.ndarray:
        edges = self.edges
        return edges["acoustic"] + np.float64(lm_weight) * edges["log_prob"] - penalty * (edges["word"] >= 0)

    def add_pause_log_probs(self, log_probs: np.ndarray) -> None:
        """(V, 2, 2): for each word, after it and before it, of no pause and of a pause."""
        words, arrivals = self.edges["word"], np.full(self.nodes, SENTENCE_END)
        arrivals[self.edges["target"]] = words
        earlier = arrivals[self.edges["source"]]
        for side, (own, other) in enumerate([(earlier, words), (words, earlier)]):
            inner = np.flatnonzero((own >= 0) & (other != SENTENCE_END))
            self.edges["log_prob"][inner] += log_probs[
                own[inner], side, (other[inner] == SILENCE).astype(int)
            ]

    def best_paths(self, costs: Sequence[tuple[float, float]]) -> list[np.ndarray]:
        """For each weight and penalty, its path's edges. There are none if no word ended."""
        paths, lengths = np.empty((len(costs), self.nodes), np.int32), np.empty(len(costs), np.int64)
        _best_paths(self.edges, np.array(costs, float), np.empty((2, self.nodes)), paths, lengths)
        return [path[:length][::-1] for path, length in zip(paths, lengths.tolist(), strict=True)]

    def words_under(self, costs: Sequence[tuple[float, float]]) -> list[np.ndarray]:
        """For each weight and penalty (words, 3): id, first frame, and frame after the last."""
        found, paths = {}, self.best_paths(costs)
        for path in {own.tobytes(): own for own in paths}.values():  # most costs give the same few
            edges = self.edges[path[self.edges["word"][path] >= 0]]
            found[path.tobytes()] = np.column_stack([edges["word"], edges["start"], edges["end"]])
        return [found[path.tobytes()] for path in paths]

    def words(self, lm_weight: float, penalty: float) -> np.ndarray:
        return self.words_under([(lm_weight, penalty)])[0]

    def posteriors(self, lm_weight: float, penalty: float) -> np.ndarray:
        """Of each edge, with all scores scaled down, since frames are far from independent."""
        posteriors = self.gains(lm_weight, penalty) / (_CAUTION * max(lm_weight, 1.0))
        _forward_backward(self.edges, posteriors, np.full((2, self.nodes), -np.inf))
        return posteriors

    def confidences(self, lm_weight: float, penalty: float) -> np.ndarray:
        """For each of `words`, the probability that this word is being said at its middle frame."""
        edges, posteriors = self.edges, self.posteriors(lm_weight, penalty)
        order = np.argsort(edges["word"], kind="stable")
        words, found = edges["word"][order], []
        for word, start, end in self.words(lm_weight, penalty).tolist():
            same = order[np.searchsorted(words, word) : np.searchsorted(words, word, "right")]
            middle = (start + end) // 2
            found.append(
                posteriors[same[(edges["start"][same] <= middle) & (middle < edges["end"][same])]].sum()
            )
        return np.minimum(found, 1.0)


def make_lattice(
    tree: PrefixTree,
    trie: Trie,
    end_word: int,
    ends: np.ndarray,
    costs: Costs,
    silence_probability: float,
    beam: float,
) -> Lattice:
    """From a search's word ends. Words have the language model's ids, and `end_word` is -1 if it has none."""
    length = int(ends["time"][-1])
    arcs, heads = np.empty(len(ends), ARC), np.full(length + 1, -1, np.int32)
    count, best = _keep_arcs(tree, trie, end_word, ends, costs, np.float32(beam), arcs, heads)
    arcs = arcs[:count]
    columns = [arcs[name] for name in ("ending", "kind", "left", "word", "end", "start")]
    order = np.lexsort([-arcs["acoustic"], *columns])
    is_first = np.diff(np.stack(columns)[:, order], axis=1, prepend=-9).any(axis=0)
    onward = np.maximum.reduceat(arcs["onward"][order], np.flatnonzero(is_first)) if count else 0
    arcs = arcs[order[is_first]]
    arcs["onward"] = onward

    room = 4096 + _EDGES_A_FRAME * length
    while True:
        edges, nodes = np.empty(room, EDGE), np.empty(room + 2, _NODE)
        used, node_count = _expand(
            tree,
            trie,
            end_word,
            ends[0]["history"],
            arcs,
            costs,
            np.float32(best - beam),
            edges,
            nodes,
            heads,
        )
        if used < room:
            break
        beam, room = 0.7 * beam, 2 * room
    edges = edges[:used].copy()
    edges["log_prob"] += np.where(
        edges["word"] == SILENCE,
        math.log(silence_probability / (1 - silence_probability)),
        math.log1p(-silence_probability),
    )
    return Lattice(edges, node_count)


@inlined
def _log_prob_of_end(tree: PrefixTree, trie: Trie, end_word: int, history: int, ending: int) -> np.float32:
    if ending != SILENT_ENDING and not tree.followers[ending, SILENT_KIND]:
        return NONE
    return np.float32(0) if end_word < 0 else follow(trie, history, end_word)[0]


@inlined
def _weighted(costs: Costs, log_prob: np.float32) -> np.float32:
    return costs.lm_weight * log_prob if log_prob > NONE else NONE


@kernel
def _keep_arcs(
    tree: PrefixTree,
    trie: Trie,
    end_word: int,
    ends: np.ndarray,
    costs: Costs,
    beam: float,
    arcs: np.ndarray,
    heads: np.ndarray,
) -> tuple[int, np.float32]:
    """Keep the word ends that lie on a path within the beam. Return their count, and the best path's score.

    Paths end at the last frame at which any can, so a recording that stops within a word keeps the rest.
    `heads` begins a list of the arcs that start at each frame.
    """
    best, last, count = NONE, -1, 0
    for number in range(len(ends) - 1, 0, -1):
        end = ends[number]
        if best > NONE and end.time != last:
            break
        end.onward = _weighted(costs, _log_prob_of_end(tree, trie, end_word, end.history, end.ending))
        if end.score + end.onward > best:
            best, last = end.score + end.onward, end.time
    for number in range(len(ends) - 1, 0, -1):
        end, place = ends[number], heads[ends[number].time]
        onward = end.onward if end.time == last else NONE
        while place >= 0:
            arc = arcs[place]
            if arc.left == tree.ending_kinds[end.ending] and tree.followers[end.ending, arc.kind]:
                gain = arc.acoustic + arc.onward + (costs.silence if arc.word == SILENCE else costs.word)
                if gain > onward and end.score + gain >= best - beam and arc.word != SILENCE:
                    gain += _weighted(costs, follow(trie, end.history, arc.word)[0])
                onward = max(onward, gain)
            place = arc.next
        if onward == NONE or end.score + onward < best - beam:
            continue
        arc, earlier = arcs[count], ends[end.link >> KIND_BITS]
        arc.start, arc.end, arc.ending, arc.onward = earlier.time, end.time, end.ending, onward
        arc.left, arc.kind = tree.ending_kinds[earlier.ending], end.link & ((1 << KIND_BITS) - 1)
        arc.word, arc.acoustic = SILENCE, end.score - earlier.score - costs.silence
        if end.ending != SILENT_ENDING:
            arc.word = trie.words[end.history]
            log_prob = follow(trie, earlier.history, arc.word)[0]
            arc.acoustic = end.score - earlier.score - costs.word - costs.lm_weight * log_prob
        arc.next, heads[arc.start], count = heads[arc.start], count, count + 1
    return count, best


@kernel
def _expand(
    tree: PrefixTree, trie: Trie, end_word: int, start: int, arcs: np.ndarray, costs: Costs, cutoff: float,
    edges: np.ndarray, nodes: np.ndarray, heads: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Give each arc an edge for each history that reaches it. Return the counts of edges and of nodes.

    A node is a time, an ending and a history. `heads` begins a list of the nodes at each time.
    """
    heads[:] = -1
    heads[0], used, count, last, first = 0, 0, 2, 0, nodes[0]
    first.history, first.ending, first.next, first.score = start, SILENT_ENDING, -1, 0
    for arc in arcs:
        source, last = np.int64(heads[arc.start]), max(last, arc.end)
        while source >= 0 and used < len(edges):
            node = nodes[source]
            if arc.left == tree.ending_kinds[node.ending] and (
                source == 0 or tree.followers[node.ending, arc.kind]
            ):
                log_prob, history = np.float32(0), np.int64(node.history)
                score = node.score + arc.acoustic + costs.silence
                if arc.word != SILENCE:
                    log_prob, history = follow(trie, node.history, arc.word)
                    score = node.score + arc.acoustic + costs.word + _weighted(costs, log_prob)
                if score + arc.onward >= cutoff:
                    target = np.int64(heads[arc.end])
                    while target >= 0 and (
                        nodes[target].history != history or nodes[target].ending != arc.ending
                    ):
                        target = np.int64(nodes[target].next)
                    if target < 0:
                        target, new, count = np.int64(count), nodes[count], count + 1
                        new.history, new.ending, new.next, new.score = (
                            history,
                            arc.ending,
                            heads[arc.end],
                            NONE,
                        )
                        heads[arc.end] = target
                    nodes[target].score = max(nodes[target].score, score)
                    edge, used = edges[used], used + 1
                    edge.source, edge.target, edge.word, edge.start, edge.end = (
                        source,
                        target,
                        arc.word,
                        arc.start,
                        arc.end,
                    )
                    edge.acoustic, edge.log_prob = arc.acoustic, log_prob
            source = np.int64(node.next)
    source = np.int64(heads[last] if last else -1)
    while source >= 0 and used < len(edges):
        edge, node = edges[used], nodes[source]
        edge.source, edge.target, edge.word, edge.start, edge.end, edge.acoustic = (
            source,
            1,
            SENTENCE_END,
            last,
            last,
            0,
        )
        edge.log_prob = _log_prob_of_end(tree, trie, end_word, node.history, node.ending)
        source, used = np.int64(node.next), used + (edge.log_prob > NONE)
    return used, count


@kernel
def _best_paths(
    edges: np.ndarray, costs: np.ndarray, scratch: np.ndarray, paths: np.ndarray, lengths: np.ndarray
) -> None:
    """For each weight and penalty (C, 2), write its edges to `paths`, last first, and their number."""
    scores, incoming = scratch[0], scratch[1]
    for c in range(len(costs)):
        scores[:] = -np.inf
        scores[0] = 0.0
        for number in range(len(edges)):
            edge = edges[number]
            gain = edge.acoustic + costs[c, 0] * edge.log_prob - costs[c, 1] * (edge.word >= 0)
            if scores[edge.source] + gain > scores[edge.target]:
                scores[edge.target], incoming[edge.target] = scores[edge.source] + gain, number
        node, count = 1, 0
        while node and scores[1] > -np.inf:
            paths[c, count] = incoming[node]
            node, count = edges[paths[c, count]].source, count + 1
        lengths[c] = count


@kernel
def _forward_backward(edges: np.ndarray, gains: np.ndarray, masses: np.ndarray) -> None:
    """Turn each edge's gain into its posterior: α(source) exp(gain) β(target) / α(end)."""
    alphas, betas = masses[0], masses[1]
    alphas[0] = betas[1] = 0.0
    for number in range(len(edges)):
        edge = edges[number]
        alphas[edge.target] = np.logaddexp(alphas[edge.target], alphas[edge.source] + gains[number])
    for number in range(len(edges) - 1, -1, -1):
        edge = edges[number]
        betas[edge.source] = np.logaddexp(betas[edge.source], betas[edge.target] + gains[number])
        gains[number] = math.exp(alphas[edge.source] + gains[number] + betas[edge.target] - alphas[1])
