"""The backward passes, which turn a filled trellis into expected counts.

They carry posteriors back in time and need no β: the posterior of a cell is divided among its
predecessors in proportion to the forward mass that each one gave it. So they read no density, stay in
the linear domain, and can pass over every cell whose posterior is negligible.
"""

import math
from typing import NamedTuple

import numpy as np

from pyfa.asr.emissions import Emissions, add_frame, add_state_frame, find_slot
from pyfa.asr.forward import Trellis
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Moves
from pyfa.asr.strands import LEAST_SHARE, LEAVE, STAY, blend
from pyfa.jit import inlined, simd, subroutine
from pyfa.jit.simd import LANES, load, store

_NEGLIGIBLE = 1e-8
_UNSEEN = 1e-13  # a plain model's windows take in less likely cells too, since the next model may like them
_DRIFT = 2  # frames by which a node's window reaches past where it was found
_TINY = 1e-30  # stands in for the zeros that pad a strand, as a divisor


class Counts(NamedTuple):
    moments: np.ndarray  # (S, M, K') float32
    moves: np.ndarray  # (S, 2)
    mtms: np.ndarray  # float32, shaped as Moves.mtms
    posteriors: np.ndarray  # (T, S, M) float32, of one utterance; no frames if unwanted


@inlined
def _note_visit(windows: np.ndarray, node: int, t: int) -> None:
    """Time runs backward, so the first frame is noted last."""
    windows[node, 0], windows[node, 1] = t - _DRIFT, max(windows[node, 1], t + _DRIFT)


@inlined
def _previous_alpha(trellis: Trellis, t: int, node: int) -> float:
    if t == 0 or node >= trellis.ends[t - 1]:
        return -np.inf
    return trellis.alphas[trellis.bases[t - 1] + node]


@inlined
def _leaving_mass(graph: Graph, moves: Moves, trellis: Trellis, t: int, node: int) -> float:
    if graph.states[node] < 0:
        return trellis.entered[trellis.bases[t] + node]
    return _previous_alpha(trellis, t, node) + moves.log_probs[graph.states[node], LEAVE]


@inlined
def _arc_share(graph: Graph, trellis: Trellis, t: int, target: int, arc: int, leaving: float) -> float:
    """The part of its target's inflow that an arc brought."""
    return math.exp(leaving + graph.log_probs[arc] - trellis.entered[trellis.bases[t] + target])


@subroutine
def backward(
    graph: Graph,
    windows: np.ndarray,
    moves: Moves,
    emissions: Emissions,
    length: int,
    trellis: Trellis,
    least: float,
    counts: Counts,
) -> None:
    """Add a plain model's counts. Gaussians with γ <= `least` get no frame.

    Each node's window (N, 2), which must be shut, is opened where the node has any posterior.
    """
    nodes = len(graph.states)
    posteriors, flows = trellis.posteriors, trellis.inflow  # of being in a node, and of entering it by an arc
    for t in range(length, -1, -1):
        for node in range(trellis.ends[t] - 1, trellis.firsts[t] - 1, -1):
            left = 1.0 if t == length and node == nodes - 1 else 0.0
            for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
                target = node + graph.jumps[arc]
                if target < trellis.ends[t] and flows[target] > _UNSEEN:
                    leaving = _leaving_mass(graph, moves, trellis, t, node)
                    left += flows[target] * _arc_share(graph, trellis, t, target, arc, leaving)
            state, cell = graph.states[node], trellis.bases[t] + node
            if state < 0:
                flows[node] = left
                continue
            posterior, stayed, flows[node] = posteriors[node], 0.0, 0.0
            if posterior > _UNSEEN:
                _note_visit(windows, node, t)
                if posterior > least:
                    add_state_frame(emissions, t, state, posterior, least, counts.moments)
                if len(counts.posteriors):
                    shares = emissions.shares[find_slot(emissions, t, state), t % LANES]
                    for m in range(counts.moments.shape[1]):
                        counts.posteriors[t, state, m] += posterior * shares[m]
                flows[node] = posterior * math.exp(trellis.entered[cell] - trellis.predicted[cell])
                staying = _previous_alpha(trellis, t, node) + moves.log_probs[state, STAY]
                stayed = posterior * math.exp(staying - trellis.predicted[cell])
            posteriors[node] = stayed + left
            counts.moves[state, STAY] += stayed
            counts.moves[state, LEAVE] += left


@subroutine
def _carry_back(
    mtm: np.ndarray, alpha: np.ndarray, ratios: np.ndarray, counted: float, pairs: np.ndarray, out: np.ndarray
) -> float:
    """With ξ[k, l] = alpha[k] mtm[k, l] ratios[l], add counted × ξ to pairs and Σ_l ξ to out. Return Σ ξ."""
    peak, total = simd.zeros(), 0.0
    for lane in range(0, len(ratios), LANES):
        peak = simd.maximum(peak, load(ratios, (lane,)))
    bound = simd.lane_max(peak)
    for k in range(len(mtm)):
        if (alpha[k] > LEAST_SHARE) & (alpha[k] * bound > _NEGLIGIBLE):
            row = simd.zeros()
            for lane in range(0, len(ratios), LANES):
                xi = alpha[k] * load(ratios, (lane,)) * load(mtm, (k, lane))
                store(pairs, (k, lane), load(pairs, (k, lane)) + counted * xi)
                row = row + xi
            mass = simd.lane_sum(row)
            if mass > _NEGLIGIBLE:
                out[k] += mass
                total += mass
    return total


@subroutine
def stranded_backward(
    graph: Graph,
    windows: np.ndarray,
    moves: Moves,
    emissions: Emissions,
    length: int,
    trellis: Trellis,
    least: float,
    counts: Counts,
) -> None:
    """Add a stranded model's counts, as `backward` does.

    What flows back along an arc is a vector of ratios: each Gaussian's posterior over its predicted
    probability. `flows` holds a bound on that vector, only to tell when it is negligible.
    """
    nodes = len(graph.states)
    posteriors, flows, ratios = trellis.posteriors, trellis.inflow, trellis.strands
    gammas, work = trellis.posterior_strands, nodes
    for t in range(length, -1, -1):
        for node in range(trellis.ends[t] - 1, trellis.firsts[t] - 1, -1):
            state, cell = graph.states[node], trellis.bases[t] + node
            outflow, bound = node if state < 0 else work, 0.0
            if t == length and node == nodes - 1:
                bound = 1.0
                for lane in range(0, ratios.shape[1], LANES):
                    store(ratios, (node, lane), 1.0)
            for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
                target = node + graph.jumps[arc]
                if target < trellis.ends[t] and flows[target] > _NEGLIGIBLE:
                    share = _arc_share(
                        graph, trellis, t, target, arc, _leaving_mass(graph, moves, trellis, t, node)
                    )
                    if share * flows[target] > _NEGLIGIBLE:
                        blend(ratios, outflow, 1.0 if bound else 0.0, ratios, target, share)
                        bound += share * flows[target]
            flows[node] = bound if state < 0 else 0.0
            occupied = posteriors[node] > _NEGLIGIBLE
            if state < 0 or not (occupied or bound):
                continue

            peak = simd.zeros()
            if occupied:
                _note_visit(windows, node, t)
                add_frame(counts.moments, state, gammas[node], 1.0, least, emissions.rows, t)
                for m in range(counts.moments.shape[1] if len(counts.posteriors) else 0):
                    counts.posteriors[t, state, m] += gammas[node, m]
                for lane in range(0, ratios.shape[1], LANES):
                    predicted = simd.maximum(load(trellis.predicted_strands, (cell, lane)), _TINY)
                    ratio = load(gammas, (node, lane)) / predicted
                    store(ratios, (node, lane), ratio)
                    peak = simd.maximum(peak, ratio)
            for lane in range(0, ratios.shape[1], LANES):
                store(gammas, (node, lane), 0.0)

            posteriors[node] = 0.0
            previous = _previous_alpha(trellis, t, node)
            for move in (LEAVE, STAY):
                if previous == -np.inf or not (bound > 0 if move == LEAVE else occupied):
                    continue
                if move == STAY:
                    share = math.exp(previous + moves.log_probs[state, STAY] - trellis.predicted[cell])
                    blend(ratios, work, 0.0, ratios, node, share)
                # The exit after the last frame leads to no Gaussian, so it counts in no matrix.
                mass = _carry_back(
                    moves.mtms[state, move],
                    trellis.alpha_strands[trellis.bases[t - 1] + node],
                    ratios[work],
                    1.0 if t < length else 0.0,
                    counts.mtms[state, move],
                    gammas[node],
                )
                counts.moves[state, move] += mass
                posteriors[node] += mass
            if occupied:
                share = math.exp(trellis.entered[cell] - trellis.predicted[cell])
                blend(ratios, node, 0.0, ratios, node, share)
                flows[node] = share * simd.lane_max(peak)
