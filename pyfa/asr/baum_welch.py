"""Statistics of a block of utterances: by forward-backward, or from fixed alignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyfa.asr.backward import Counts, backward, stranded_backward
from pyfa.asr.emissions import (
    Emissions,
    Workspace,
    add_aligned,
    make_emissions,
    start_utterance,
)
from pyfa.asr.forward import Trellis, forward, make_trellis
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Hmm, HmmStats, Moves
from pyfa.gmm import DiagGmm, PackedStats
from pyfa.jit import kernel, simd

_NEVER = 2**30  # a frame that no utterance reaches


@dataclass(frozen=True)
class Pruning:
    beam: float  # in natural logs, below a frame's best state
    min_posterior: float  # a Gaussian takes no part of a frame at or below this


def widening(beam: float) -> tuple[float, ...]:
    """The beams to try in turn, until a path reaches the end."""
    return beam, 3 * beam, np.inf


class Block(NamedTuple):
    """U utterances, whose frames and transcript graphs lie one after another."""

    ids: Sequence[str]
    frames: np.ndarray  # (T, D)
    frame_bounds: np.ndarray  # (U + 1,)
    graphs: Graph
    node_bounds: np.ndarray  # (U + 1,)


def posteriors(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    """Return γ (T, S, M) of a block's one utterance: the probability of each Gaussian of each state."""
    result = np.zeros((len(block.frames), *hmm.gmm.weights.shape), np.float32)
    accumulate(hmm, block, Pruning(beam, 1.0), result)
    return result


def open_windows(block: Block) -> np.ndarray:
    """(N, 2): the first and last frames at which each node may emit, which is any."""
    return np.tile(np.array([0, _NEVER], np.int32), (len(block.graphs.states), 1))


def accumulate(
    hmm: Hmm,
    block: Block,
    pruning: Pruning,
    gammas: np.ndarray | None = None,
    windows: np.ndarray | None = None,
) -> HmmStats:
    """The E step. An utterance with no path is listed.

    `windows` limit the search, and are then set to where it found each node, with a margin. So a series of
    passes that shares them follows the alignments as they move, and searches nowhere else.
    """
    moves = hmm.moves
    counts = Counts(
        _empty_moments(hmm.gmm),
        np.zeros((len(hmm.loops), 2)),
        simd.aligned_zeros(moves.mtms.shape),
        np.zeros((0, 0, 0), np.float32) if gammas is None else gammas,
    )
    log_likelihoods = np.zeros(len(block.ids))
    if block.ids:
        if block.graphs.jumps.min() < 1 or block.graphs.states.max() >= len(hmm.loops):
            raise ValueError("a graph for training must lead only forward, through the model's own states")
        length, nodes = (int(np.diff(bounds).max()) for bounds in (block.frame_bounds, block.node_bounds))
        emissions = make_emissions(hmm.packed, (length, *block.frames.shape[1:]), Workspace(), shares=True)
        _accumulate_block(
            *(np.require(block.frames, np.float32, ["C", "W"]), *block[2:]),
            open_windows(block) if windows is None else windows,
            *(moves, emissions, make_trellis(length, nodes, moves)),
            *(widening(float(pruning.beam)), float(pruning.min_posterior), counts, log_likelihoods),
        )
    aligned = log_likelihoods > -np.inf
    return HmmStats(
        _packed(counts.moments, hmm.gmm, float(log_likelihoods[aligned].sum())),
        counts.moves,
        counts.mtms[..., : hmm.gmm.gaussians].astype(np.float64),
        tuple(block.ids[index] for index in np.flatnonzero(~aligned).tolist()),
    )


@kernel
def _accumulate_block(
    frames: np.ndarray,
    frame_bounds: np.ndarray,
    graphs: Graph,
    node_bounds: np.ndarray,
    windows: np.ndarray,
    moves: Moves,
    emissions: Emissions,
    trellis: Trellis,
    beams: tuple[float, ...],
    least: float,
    counts: Counts,
    log_likelihoods: np.ndarray,
) -> None:
    """One call for all utterances, so that threads seldom need the interpreter."""
    for u in range(len(log_likelihoods)):
        first, end, length = node_bounds[u], node_bounds[u + 1], frame_bounds[u + 1] - frame_bounds[u]
        graph = Graph(
            graphs.states[first:end],
            graphs.words[first:end],
            graphs.first_arcs[first : end + 1],
            graphs.jumps,
            graphs.log_probs,
            graphs.phones,
        )
        start_utterance(emissions, frames[frame_bounds[u] : frame_bounds[u + 1]])
        own = windows[first:end]
        for beam in beams:
            log_likelihoods[u] = forward(graph, own, moves, emissions, length, beam, trellis)
            for node in range(len(own)):  # shut for the backward pass to open, or else open for a retry
                own[node, 0], own[node, 1] = 0, -1 if log_likelihoods[u] > -np.inf else _NEVER
            if log_likelihoods[u] > -np.inf:
                if len(moves.mtms):
                    stranded_backward(graph, own, moves, emissions, length, trellis, least, counts)
                else:
                    backward(graph, own, moves, emissions, length, trellis, least, counts)
                break


def accumulate_aligned(
    gmm: DiagGmm, frames: np.ndarray, states: np.ndarray, min_posterior: float
) -> PackedStats:
    """The E step of mixtures (S, M) over frames (T, D), given the state of each (T,)."""
    if states.shape != frames.shape[:1] or ((states < 0) | (states >= len(gmm.weights))).any():
        raise ValueError("an alignment needs one of the model's states for each frame")
    emissions = make_emissions(gmm.packed, (simd.LANES, *frames.shape[1:]), Workspace(), shares=True)
    order, moments = np.argsort(states, kind="stable"), _empty_moments(gmm)  # so a block has only one state
    frames, states = frames[order].astype(np.float32, copy=False), states[order].astype(np.int32)
    return _packed(moments, gmm, add_aligned(emissions, frames, states, float(min_posterior), moments))


def _empty_moments(gmm: DiagGmm) -> np.ndarray:
    return simd.aligned_zeros((*gmm.weights.shape, simd.padded(1 + 2 * gmm.dimension)))


def _packed(moments: np.ndarray, gmm: DiagGmm, log_likelihood: float) -> PackedStats:
    return PackedStats(
        gmm.weights > 0, moments[..., : 1 + 2 * gmm.dimension][gmm.weights > 0], log_likelihood
    )
