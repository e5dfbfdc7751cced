"""Statistics of a block of utterances: by forward-backward, or from fixed alignments."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyfa.asr import simd
from pyfa.asr.backward import Counts, backward, stranded_backward
from pyfa.asr.emissions import Workspace, add_aligned, pack_states, prepare
from pyfa.asr.forward import forward, make_trellis
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Hmm, HmmStats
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
    workspace, moves, gaussians = Workspace(), hmm.moves, hmm.gmm.gaussians
    counts = Counts(
        _empty_moments(hmm.gmm), np.zeros((len(hmm.loops), 2)), simd.aligned_zeros(moves.mtms.shape)
    )
    run_backward = stranded_backward if hmm.stranded else backward
    total, failed = 0.0, []
    for name, frames, graph in utterances:
        if graph.jumps.min() < 1 or graph.states.max() >= len(hmm.loops):
            raise ValueError("a graph for training must lead only forward, through the model's own states")
        emissions = prepare(hmm.packed, frames, workspace, shares=True)
        trellis = make_trellis(len(frames), graph, moves, workspace)
        for beam in widening(float(pruning.beam)):
            log_likelihood = forward(graph, moves, emissions, beam, trellis)
            if log_likelihood > -np.inf:
                scratch = np.zeros((2, len(graph.states)))
                run_backward(graph, moves, emissions, trellis, float(pruning.min_posterior), scratch, counts)
                total += log_likelihood
                break
        else:
            failed.append(name)
    pairs = counts.mtms[..., :gaussians].astype(np.float64)
    return HmmStats(_unpack(counts.moments, hmm.gmm, total), counts.moves, pairs, tuple(failed))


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
