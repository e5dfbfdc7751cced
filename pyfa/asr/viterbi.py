"""Beam search for the best path through any graph, with a plain or a stranded model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyfa.asr.baum_welch import widening
from pyfa.asr.emissions import Emissions, Workspace, find_slot, prepare
from pyfa.asr.graph import NO_WORD, Graph
from pyfa.asr.hmm import Hmm, Moves
from pyfa.asr.simd import LANES, inlined, kernel
from pyfa.asr.strands import LEAVE, STAY, advance, blend, observe

_MAX_VISITS = 1 << 26
_START = -1
# A stranded token this far behind its rival for a node is dropped without a look at its strand.
_RIVAL_MARGIN = 10.0


@dataclass(frozen=True)
class Path:
    """The emitting nodes that a path visits. It has none, and a score of -inf, if no path exists."""

    score: float
    states: np.ndarray  # (visits,)
    labels: np.ndarray  # (visits,): as Graph.words
    bounds: np.ndarray  # (visits + 1,): a visit's first frame, then the number of frames

    @property
    def alignment(self) -> np.ndarray:
        """(T,): the state of each frame."""
        return np.repeat(self.states, np.diff(self.bounds))

    @property
    def words(self) -> np.ndarray:
        """(words, 3): id, first frame, and frame after the last. Silence is left out."""
        begins = np.flatnonzero(self.labels != NO_WORD)
        edges = np.append(self.bounds[begins], self.bounds[-1])
        spans = np.stack([self.labels[begins], edges[:-1], edges[1:]], axis=1)
        return spans[spans[:, 0] >= 0]


@dataclass(frozen=True)
class Search:
    graph: Graph
    beam: float


def weighted_search(graph: Graph, lm_weight: float, penalty: float, beam: float) -> Search:
    """Multiply the graph's log probabilities by `lm_weight`, and take off `penalty` for each word.

    The beam grows by what a word costs on average, so that a high cost does not prune every new word.
    """
    into_word = graph.words[graph.targets] >= 0
    log_probs = lm_weight * graph.log_probs - penalty * into_word
    return Search(graph._replace(log_probs=log_probs), beam + max(0.0, -float(log_probs[into_word].mean())))


class Decoder:
    """Searches utterances one after another. Not for use by two threads at once."""

    def __init__(self, hmm: Hmm) -> None:
        self._hmm, self._workspace = hmm, Workspace()

    def decode(self, frames: np.ndarray, searches: Iterable[Search]) -> Iterator[Path]:
        """Yield the best path of each search, scoring the frames (T, D) only once."""
        emissions = prepare(self._hmm.packed, frames, self._workspace, shares=self._hmm.stranded)
        return (self._best_path(emissions, len(frames), search) for search in searches)

    def _best_path(self, emissions: Emissions, length: int, search: Search) -> Path:
        graph, moves, take = search.graph, self._hmm.moves, self._workspace.take
        if graph.states.max() >= len(moves.log_probs):
            raise ValueError("the graph has a state that the model lacks")
        nodes, width = len(graph.states), moves.uniform.shape[1] if self._hmm.stranded else 0
        tokens = _Tokens(
            *take("scores", (2, nodes), np.float64),
            *take("links", (4, nodes), np.int32),
            *take("strands", (2, nodes + 1, width)),
            take("visits", (min(length * nodes, _MAX_VISITS), 3), np.int32),
            take("path", (length, 2), np.int32),
        )
        emits = graph.states >= 0
        for beam in widening(float(search.beam)):
            score, count = _search(
                graph, np.flatnonzero(emits), np.flatnonzero(~emits), moves, emissions, beam, tokens
            )
            if score > -np.inf:
                break
        visited, starts = tokens.path[:count][::-1].T
        return Path(score, graph.states[visited], graph.words[visited], np.append(starts, length))


class _Tokens(NamedTuple):
    scores: np.ndarray  # (N,): of the best path that is in each node
    offers: np.ndarray  # (N,): of the best path about to enter it
    links: np.ndarray  # (N,): the visit that each token is on
    sources: np.ndarray  # (N,): the emitting node that each offer comes from
    source_links: np.ndarray  # (N,): and that node's visit
    exit_times: np.ndarray  # (N,): the frame for which exit_strands was last computed
    strands: np.ndarray  # (N + 1, M'): each token's distribution over Gaussians, then scratch
    exit_strands: np.ndarray  # (N + 1, M'): that times the exit matrix, then scratch
    visits: np.ndarray  # (capacity, 3): node, first frame, previous visit
    path: np.ndarray  # (T, 2): node and first frame, last visit first


@inlined
def _offer(graph: Graph, node: int, score: float, source: int, cutoff: float, tokens: _Tokens) -> None:
    for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
        target, offered = np.uint32(node + graph.jumps[arc]), score + graph.log_probs[arc]
        if offered > tokens.offers[target] and offered >= cutoff:
            tokens.offers[target], tokens.sources[target] = offered, source


@kernel
def _search(
    graph: Graph,
    emitting: np.ndarray,
    silent: np.ndarray,
    moves: Moves,
    emissions: Emissions,
    beam: float,
    tokens: _Tokens,
) -> tuple[float, int]:
    """Token passing. Return the best score, and the number of visits written to tokens.path.

    δ_t(j) = b_j(o_t) max_i a[i, j] δ_{t-1}(i)

    A stranded token carries a vector over its state's Gaussians, which are summed, not maximised. Each
    node keeps one token, so the stranded search is close but not exact; its score is that of its path.
    """
    length, stranded, spare = len(tokens.path), len(moves.mtms) > 0, len(graph.states)
    scores, offers, sources, strands = tokens.scores, tokens.offers, tokens.sources, tokens.strands
    for node in range(len(graph.states)):
        scores[node] = offers[node] = -np.inf
        tokens.exit_times[node] = -1
    offers[0], sources[0] = 0.0, _START
    cutoff, used = -np.inf, 0

    for t in range(length + 1):
        for node in emitting:
            if scores[node] < cutoff:
                scores[node] = -np.inf
            elif scores[node] > -np.inf:
                _offer(
                    graph,
                    node,
                    scores[node] + moves.log_probs[graph.states[node], LEAVE],
                    node,
                    cutoff,
                    tokens,
                )
        for node in silent:
            if offers[node] > -np.inf:
                _offer(graph, node, offers[node], sources[node], cutoff, tokens)
        if t == length:
            break
        if used + len(emitting) > len(tokens.visits):
            return -np.inf, 0
        for node in silent:
            offers[node] = -np.inf

        # Take what is needed from each offer's source now, before the next loop moves that token on.
        for node in emitting:
            if offers[node] == -np.inf:
                continue
            source = sources[node]
            if (
                offers[node]
                < scores[node] + moves.log_probs[graph.states[node], STAY] - _RIVAL_MARGIN * stranded
            ):
                offers[node] = -np.inf
            elif source == _START:
                tokens.source_links[node] = _START
            else:
                tokens.source_links[node] = tokens.links[source]
                if stranded and tokens.exit_times[source] != t:
                    advance(
                        strands, source, moves.mtms, graph.states[source], LEAVE, tokens.exit_strands, source
                    )
                    tokens.exit_times[source] = t

        best = -np.inf
        for node in emitting:
            state, entering = graph.states[node], offers[node]
            staying = scores[node] + moves.log_probs[state, STAY]
            if max(staying, entering) == -np.inf:
                continue
            slot = find_slot(emissions, t, state)
            if not stranded:
                staying += emissions.log_densities[slot, t % LANES]
                entering += emissions.log_densities[slot, t % LANES]
            else:
                if staying < entering - _RIVAL_MARGIN:
                    staying = -np.inf
                else:
                    advance(strands, node, moves.mtms, state, STAY, strands, spare)
                    staying += observe(emissions, slot, t, strands, spare, strands, node)
                if entering > -np.inf:
                    prior, row = (
                        (moves.uniform, 0) if t == 0 else (tokens.exit_strands, np.int64(sources[node]))
                    )
                    entering += observe(emissions, slot, t, prior, row, strands, spare)
                    if entering > staying:
                        blend(strands, node, 0.0, strands, spare, 1.0)
            if entering > staying:
                visit = tokens.visits[used]
                visit[0], visit[1], visit[2] = node, t, tokens.source_links[node]
                tokens.links[node] = used
                used += 1
            scores[node], offers[node] = max(staying, entering), -np.inf
            best = max(best, scores[node])
        cutoff = best - beam

    final, count = len(graph.states) - 1, 0
    link = _START if offers[final] == -np.inf or sources[final] == _START else tokens.links[sources[final]]
    while link != _START:
        tokens.path[count, 0], tokens.path[count, 1] = tokens.visits[link, 0], tokens.visits[link, 1]
        link, count = tokens.visits[link, 2], count + 1
    return offers[final], count
