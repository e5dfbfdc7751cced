"""Statistics of a block of utterances: by forward-backward, or from fixed alignments."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyfa.asr import simd
from pyfa.asr.backward import Counts, backward, stranded_backward
from pyfa.asr.emissions import (
    Emissions,
    Workspace,
    add_aligned,
    make_emissions,
    pack_states,
    prepare,
    start_utterance,
)
from pyfa.asr.forward import Trellis, forward, make_trellis
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Hmm, HmmStats, Moves
from pyfa.gmm import DiagGmm, GmmStats


@dataclass(frozen=True)
class Pruning:
    beam: float  # in natural logs, below a frame's best state
    min_posterior: float  # a Gaussian takes no part of a frame at or below this


def widening(beam: float) -> tuple[float, ...]:
    """The beams to try in turn, until a path reaches the end."""
    return beam, 3 * beam, np.inf


def accumulate(hmm: Hmm, utterances: Iterable[tuple[str, np.ndarray, Graph]], pruning: Pruning) -> HmmStats:
    """The E step over (id, frames (T, D), transcript graph). An utterance with no path is listed."""
    block, moves = list(utterances), hmm.moves
    counts = Counts(
        _empty_moments(hmm.gmm), np.zeros((len(hmm.loops), 2)), simd.aligned_zeros(moves.mtms.shape)
    )
    log_likelihoods = np.zeros(len(block))
    if block:
        _, features, graphs = zip(*block, strict=True)
        sizes = np.array([(len(frames), len(graph.states), len(graph.jumps)) for _, frames, graph in block])
        frames, joined = (
            np.concatenate(features, dtype=np.float32),
            Graph._make(map(np.concatenate, zip(*graphs, strict=True))),
        )
        if joined.jumps.min() < 1 or joined.states.max() >= len(hmm.loops):
            raise ValueError("a graph for training must lead only forward, through the model's own states")
        length, nodes, _ = sizes.max(axis=0).tolist()
        emissions = make_emissions(hmm.packed, (length, *frames.shape[1:]), Workspace(), shares=True)
        _accumulate_block(
            *(
                np.ascontiguousarray(frames),
                joined,
                sizes,
                moves,
                emissions,
                make_trellis(length, nodes, moves),
            ),
            *(widening(float(pruning.beam)), float(pruning.min_posterior), counts, log_likelihoods),
        )
    aligned = log_likelihoods > -np.inf
    return HmmStats(
        _unpack(counts.moments, hmm.gmm, float(log_likelihoods[aligned].sum())),
        counts.moves,
        counts.mtms[..., : hmm.gmm.gaussians].astype(np.float64),
        tuple(block[index][0] for index in np.flatnonzero(~aligned)),
    )


@simd.kernel
def _accumulate_block(
    frames: np.ndarray,
    graphs: Graph,
    sizes: np.ndarray,
    moves: Moves,
    emissions: Emissions,
    trellis: Trellis,
    beams: tuple[float, ...],
    least: float,
    counts: Counts,
    log_likelihoods: np.ndarray,
) -> None:
    """One call for all utterances, so that threads seldom need the interpreter.

    Their frames and graphs lie one after another, with sizes (U, 3): frames, nodes and arcs.
    """
    frame = node = arc = 0
    for u in range(len(sizes)):
        length, node_end, arc_end = sizes[u, 0], node + sizes[u, 1], arc + sizes[u, 2]
        graph = Graph(
            graphs.states[node:node_end],
            graphs.words[node:node_end],
            graphs.first_arcs[node + u : node_end + u + 1],
            graphs.jumps[arc:arc_end],
            graphs.log_probs[arc:arc_end],
        )
        start_utterance(emissions, frames[frame : frame + length])
        for beam in beams:
            log_likelihoods[u] = forward(graph, moves, emissions, length, beam, trellis)
            if log_likelihoods[u] > -np.inf:
                if len(moves.mtms):
                    stranded_backward(graph, moves, emissions, length, trellis, least, counts)
                else:
                    backward(graph, moves, emissions, length, trellis, least, counts)
                break
        frame, node, arc = frame + length, node_end, arc_end


def accumulate_aligned(
    gmm: DiagGmm, utterances: Iterable[tuple[np.ndarray, np.ndarray]], min_posterior: float
) -> GmmStats:
    """The E step of mixtures (S, M) over (frames (T, D), the state of each frame (T,))."""
    workspace, packed, moments, total = Workspace(), pack_states(gmm), _empty_moments(gmm), 0.0
    for frames, states in utterances:
        if states.shape != frames.shape[:1] or ((states < 0) | (states >= len(packed))).any():
            raise ValueError("an alignment needs one of the model's states for each frame")
        emissions = prepare(packed, frames, workspace, shares=True)
        total += add_aligned(emissions, states.astype(np.int32), float(min_posterior), moments)
    return _unpack(moments, gmm, total)


def _empty_moments(gmm: DiagGmm) -> np.ndarray:
    return simd.aligned_zeros((*gmm.weights.shape, simd.padded(1 + 2 * gmm.dimension)))


def _unpack(moments: np.ndarray, gmm: DiagGmm, log_likelihood: float) -> GmmStats:
    return GmmStats.from_moments(moments[..., : 1 + 2 * gmm.dimension], log_likelihood)
