"""Beam search for the best path through any graph, with a plain or a stranded model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.baum_welch import widening
from pyfa.asr.emissions import Emissions, Workspace, find_slot, prepare
from pyfa.asr.graph import NO_WORD, Graph
from pyfa.asr.hmm import Hmm, Moves
from pyfa.asr.strands import LEAVE, STAY, advance, blend, observe
from pyfa.jit import inlined, kernel, simd, subroutine, unsigned
from pyfa.jit.simd import LANES

# Room for a search's history. When it is full, the visits that no token came through are dropped.
_LEAST_VISITS, _VISITS_A_NODE = 1 << 20, 64
_LOWEST = -1e300  # the cutoff of an endless beam, which still leaves out nodes that hold no token
# A stranded token this far behind its rival for a node is dropped without a look at its strand.
_RIVAL_MARGIN = 6.0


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
        spans = self.spans(self.labels)
        return spans[spans[:, 0] >= 0]

    def spans(self, labels: np.ndarray) -> np.ndarray:
        """As `words`, of any labels (visits,), and with silence."""
        begins = np.flatnonzero(labels != NO_WORD)
        edges = np.append(self.bounds[begins], self.bounds[-1])
        return np.stack([labels[begins], edges[:-1], edges[1:]], axis=1)


class Network(NamedTuple):
    """A graph as the kernel reads it. The arrays are unsigned, which makes them faster as indices."""

    states: np.ndarray
    silent_gaps: np.ndarray  # from each node to the next that does not emit, which may be itself
    reaches: np.ndarray  # (N, 2): the lowest and the highest of each node and its targets
    first_arcs: np.ndarray
    targets: np.ndarray
    log_probs: np.ndarray  # falling within each node's arcs


@dataclass(frozen=True)
class Search:
    graph: Graph
    beam: float

    @cached_property
    def last_state(self) -> int:
        return int(self.graph.states.max())

    @cached_property
    def network(self) -> Network:
        graph, targets = self.graph, self.graph.targets
        nodes, sources = np.arange(len(graph.states)), targets - graph.jumps
        order = np.lexsort((-graph.log_probs, sources))
        silent = np.minimum.accumulate(np.where(graph.states < 0, nodes, len(nodes))[::-1])[::-1]
        lowest, highest = nodes.copy(), nodes.copy()
        np.minimum.at(lowest, sources, targets)
        np.maximum.at(highest, sources, targets)
        arrays = graph.states, silent - nodes, np.column_stack([lowest, highest]), graph.first_arcs
        return Network._make(
            [*(own.astype(unsigned) for own in (*arrays, targets[order])), graph.log_probs[order]]
        )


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
        graph = search.graph
        if search.last_state >= len(self._hmm.loops):
            raise ValueError("the graph has a state that the model lacks")
        tokens = make_tokens(self._hmm, len(graph.states), length, self._workspace)
        for beam in widening(float(search.beam)):
            score, count = search_path(search.network, self._hmm.moves, emissions, length, beam, tokens)
            if score > -np.inf:
                break
        visited, starts = tokens.path[:count][::-1].T
        return Path(score, graph.states[visited], graph.words[visited], np.append(starts, length))


class Tokens(NamedTuple):
    scores: np.ndarray  # (N,): of the best path that is in each node
    offers: np.ndarray  # (N,): of the best path about to enter it
    links: np.ndarray  # (N,): the visit that each token is on
    offer_links: np.ndarray  # (N,): the visit that each offer comes from
    exit_times: np.ndarray  # (N,): the frame for which exit_strands was last computed
    active: np.ndarray  # (N,): the emitting nodes that hold a token or an offer
    strands: np.ndarray  # (N + 1, M'): each token's distribution over Gaussians, then scratch
    exit_strands: np.ndarray  # (N + 1, M'): that times the exit matrix
    visits: np.ndarray  # (capacity, 4): node, first frame, previous visit, scratch. Visit 0 is the start
    path: np.ndarray  # (T, 2): node and first frame, last visit first


def make_tokens(hmm: Hmm, nodes: int, length: int, workspace: Workspace) -> Tokens:
    """Room for up to this many nodes and frames."""
    take, width = workspace.take, hmm.strand_width
    arrays = (
        *take("scores", (2, nodes), np.float64),
        *take("links", (4, nodes), unsigned),
        *take("strands", (2, nodes + 1, width)),
        take("visits", (max(_LEAST_VISITS, _VISITS_A_NODE * (nodes + length)), 4), unsigned),
        take("path", (length, 2), np.int32),
    )
    return Tokens._make(arrays)


@inlined
def _offer(network: Network, node: int, score: float, link: int, cutoff: float, tokens: Tokens) -> None:
    arc, end = network.first_arcs[node], network.first_arcs[unsigned(node + 1)]
    while arc < end and score + network.log_probs[arc] >= cutoff:
        target, offered = network.targets[arc], score + network.log_probs[arc]
        rival, rival_link = tokens.offers[target], tokens.offer_links[target]
        tokens.offers[target] = max(offered, rival)
        tokens.offer_links[target] = simd.choose(offered > rival, link, rival_link)
        arc = unsigned(arc + 1)


@inlined
def _take_exit_strands(
    network: Network, moves: Moves, t: int, cutoff: float, active: np.ndarray, tokens: Tokens
) -> None:
    """Drop the stranded candidates that are far behind. Multiply by an exit matrix once a source."""
    for node in active:
        staying, entering = tokens.scores[node], tokens.offers[node]
        least = max(cutoff, max(staying, entering) - _RIVAL_MARGIN)
        tokens.scores[node] = simd.choose(staying < least, -np.inf, staying)
        tokens.offers[node] = simd.choose(entering < least, -np.inf, entering)
        source = tokens.visits[tokens.offer_links[node], 0]
        if (entering >= least) & (tokens.exit_times[source] != t):
            advance(
                tokens.strands, source, moves.mtms, network.states[source], LEAVE, tokens.exit_strands, source
            )
            tokens.exit_times[source] = t


@inlined
def _add_strand_scores(
    network: Network, moves: Moves, emissions: Emissions, t: int, node: int, tokens: Tokens
) -> None:
    """Weigh a node's two candidates by how well their strands suit frame t, and keep the better's strand."""
    strands, spare, state = tokens.strands, len(network.states), network.states[node]
    slot = find_slot(emissions, t, state)
    if tokens.scores[node] > -np.inf:
        advance(strands, node, moves.mtms, state, STAY, strands, spare)
        tokens.scores[node] += observe(emissions, slot, t, strands, spare, strands, node)
    if tokens.offers[node] > tokens.scores[node]:  # else it cannot win, since `observe` only lowers it
        source = tokens.visits[tokens.offer_links[node], 0]
        tokens.offers[node] += observe(emissions, slot, t, tokens.exit_strands, source, strands, spare)
        winner = simd.choose(tokens.offers[node] > tokens.scores[node], spare, np.int64(node))
        blend(strands, node, 0.0, strands, winner, 1.0)


@subroutine
def _drop_dead_visits(active: np.ndarray, used: int, tokens: Tokens) -> int:
    """Keep the visits that lead to a token or an offer, in their order. Return their number."""
    visits = tokens.visits
    for visit in range(used):
        visits[visit, 3] = visit == 0
    for node in active:
        if tokens.scores[node] > -np.inf:
            visits[tokens.links[node], 3] = 1
        if tokens.offers[node] > -np.inf:
            visits[tokens.offer_links[node], 3] = 1
    for visit in range(used - 1, 0, -1):
        visits[visits[visit, 2], 3] |= visits[visit, 3]
    kept = 1
    visits[0, 3] = 0  # from here on, the last column holds a visit's new place
    for visit in range(1, used):
        if visits[visit, 3]:
            node, start, previous = visits[visit, 0], visits[visit, 1], visits[visits[visit, 2], 3]
            visits[kept, 0], visits[kept, 1], visits[kept, 2], visits[visit, 3] = node, start, previous, kept
            kept += 1
    for node in active:
        tokens.links[node] = visits[tokens.links[node], 3] if tokens.scores[node] > -np.inf else 0
        tokens.offer_links[node] = visits[tokens.offer_links[node], 3] if tokens.offers[node] > -np.inf else 0
    return kept


@kernel
def search_path(
    network: Network, moves: Moves, emissions: Emissions, length: int, beam: float, tokens: Tokens
) -> tuple[float, int]:
    """Token passing. Return the best score, and the number of visits written to tokens.path.

        δ_t(j) = b_j(o_t) max_i a[i, j] δ_{t-1}(i)

    A stranded token carries a vector over its state's Gaussians, which are summed, not maximised. Each
    node keeps one token, so the stranded search is close but not exact; its score is that of its path.
    """
    stranded, nodes = len(moves.mtms) > 0, len(network.states)
    scores, offers, visits = tokens.scores, tokens.offers, tokens.visits
    for node in range(nodes):
        scores[node] = offers[node] = -np.inf
        tokens.exit_times[node] = tokens.offer_links[node] = 0
    offers[0], visits[0, 0], cutoff, used = 0.0, 0, _LOWEST, unsigned(1)
    if stranded:
        blend(tokens.exit_strands, 0, 0.0, moves.uniform, 0, 1.0)

    active, reaches = tokens.active[:0], network.reaches
    for t in range(length + 1):
        low, high = unsigned(nodes - 1 if t else 0), unsigned(0)  # of the nodes with a token or an offer
        for node in active:
            if scores[node] < cutoff:
                scores[node] = -np.inf
            else:
                leaving = scores[node] + moves.log_probs[network.states[node], LEAVE]
                _offer(network, node, leaving, tokens.links[node], cutoff, tokens)
                low, high = min(low, reaches[node, 0]), max(high, reaches[node, 1])
        node = unsigned(low + network.silent_gaps[low])
        while node <= high and node < nodes - 1:
            if offers[node] >= cutoff:
                _offer(network, node, offers[node], tokens.offer_links[node], cutoff, tokens)
                low, high = min(low, reaches[node, 0]), max(high, reaches[node, 1])
            offers[node] = -np.inf
            node = unsigned(node + 1 + network.silent_gaps[unsigned(node + 1)])
        if t == length:
            break
        count, offers[nodes - 1] = 0, -np.inf
        for node in range(low, unsigned(high + 1)):  # in a loop these are all nodes, so it has no branch
            tokens.active[unsigned(count)] = node
            count += max(scores[node], offers[node]) > -np.inf
        active = tokens.active[:count]
        if used + count >= len(visits):
            used = unsigned(_drop_dead_visits(active, np.int64(used), tokens))
            if used + count >= len(visits):
                raise MemoryError("the search's history is too large")

        best = -np.inf
        for node in active:
            state = network.states[node]
            density = emissions.log_densities[find_slot(emissions, t, state), t % LANES]
            scores[node] += density + moves.log_probs[state, STAY]
            offers[node] += density
            best = max(best, max(scores[node], offers[node]))
        if stranded:
            _take_exit_strands(network, moves, t, max(best - beam, _LOWEST), active, tokens)
            best = -np.inf
            for node in active:
                if max(scores[node], offers[node]) > -np.inf:
                    _add_strand_scores(network, moves, emissions, t, node, tokens)
                    best = max(best, max(scores[node], offers[node]))
        for node in active:
            # The visit is always written, and kept only if the offer won: a branch would be guessed wrong.
            entered = offers[node] > scores[node]
            visits[used, 0], visits[used, 1], visits[used, 2] = node, t, tokens.offer_links[node]
            tokens.links[node] = simd.choose(entered, used, tokens.links[node])
            used = unsigned(used + entered)
            scores[node], offers[node] = max(scores[node], offers[node]), -np.inf
        cutoff = max(best - beam, _LOWEST)

    link, count = tokens.offer_links[nodes - 1], 0
    while link and offers[nodes - 1] > -np.inf:
        tokens.path[count, 0], tokens.path[count, 1] = visits[link, 0], visits[link, 1]
        link, count = visits[link, 2], count + 1
    return offers[nodes - 1], count
