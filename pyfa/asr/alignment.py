"""Forced alignment of a block of utterances, in one call of the decoder's kernel."""

import numpy as np

from pyfa.asr.baum_welch import Block, widening
from pyfa.asr.emissions import Emissions, Workspace, make_emissions, start_utterance
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Hmm, Moves
from pyfa.asr.viterbi import Network, Path, Search, Tokens, make_tokens, search_path
from pyfa.errors import raise_faults
from pyfa.jit import kernel, unsigned


def align(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    """Return each frame's node of block.graphs, (T,). It is -1 throughout an utterance that has no path."""
    nodes, bounds = np.full(len(block.frames), -1), block.node_bounds
    if not block.ids:
        return nodes
    whole, workspace = Search(block.graphs, beam).network, Workspace()
    offsets = np.repeat(bounds[:-1], np.diff(bounds)).astype(unsigned)  # each search numbers its own nodes
    sources = np.repeat(offsets, np.diff(block.graphs.first_arcs))
    network = whole._replace(reaches=whole.reaches - offsets[:, None], targets=whole.targets - sources)
    places = np.stack([block.frame_bounds, bounds], axis=1)
    length, most_nodes = np.diff(places, axis=0).max(axis=0).tolist()
    emissions = make_emissions(hmm.packed, (length, *block.frames.shape[1:]), workspace, shares=hmm.stranded)
    frames = np.require(block.frames, np.float32, ["C", "W"])
    tokens = make_tokens(hmm, most_nodes, length, workspace)
    _align_block(frames, places, network, hmm.moves, emissions, widening(float(beam)), tokens, nodes)
    return nodes


def aligned_states(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    """(T,): each frame's state."""
    return block.graphs.states[aligned_nodes(hmm, block, beam)]


def aligned_nodes(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    """`align`, where every utterance must have a path."""
    nodes = align(hmm, block, beam)
    lost = np.flatnonzero(nodes[block.frame_bounds[:-1]] < 0).tolist()
    raise_faults(
        [f"utterance '{block.ids[index]}' cannot be aligned. Check its transcript." for index in lost]
    )
    return nodes


def path_through(graphs: Graph, nodes: np.ndarray) -> tuple[Path, np.ndarray]:
    """One utterance's part of what `align` returns, as a path with no score, and the spans of its phones."""
    starts = np.flatnonzero(np.diff(nodes, prepend=-1))
    path = Path(0.0, graphs.states[nodes[starts]], graphs.words[nodes[starts]], np.append(starts, len(nodes)))
    return path, path.spans(graphs.phones[nodes[starts]])


@kernel
def _align_block(
    frames: np.ndarray,
    places: np.ndarray,
    network: Network,
    moves: Moves,
    emissions: Emissions,
    beams: tuple[float, ...],
    tokens: Tokens,
    nodes: np.ndarray,
) -> None:
    """places (U + 1, 2) holds each utterance's first frame and first node."""
    for u in range(len(places) - 1):
        first, end = places[u], places[u + 1]
        own = Network(
            network.states[first[1] : end[1]],
            network.silent_gaps[first[1] : end[1]],
            network.reaches[first[1] : end[1]],
            network.first_arcs[first[1] : end[1] + 1],
            network.targets,
            network.log_probs,
        )
        start_utterance(emissions, frames[first[0] : end[0]])
        for beam in beams:
            score, count = search_path(own, moves, emissions, end[0] - first[0], beam, tokens)
            if score > -np.inf:
                break
        later = end[0]
        for visit in range(count):
            start = first[0] + tokens.path[visit, 1]
            for t in range(start, later):
                nodes[t] = first[1] + tokens.path[visit, 0]
            later = start
