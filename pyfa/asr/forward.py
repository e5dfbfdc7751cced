"""The forward pass over a transcript's graph, plain or stranded, within a beam."""

import math
from typing import Any, NamedTuple

import numpy as np

from pyfa.asr.emissions import Emissions, find_slot
from pyfa.asr.graph import Graph
from pyfa.asr.hmm import Moves
from pyfa.asr.strands import LEAVE, STAY, advance, blend, observe
from pyfa.jit import inlined, subroutine
from pyfa.jit.simd import LANES, aligned_empty

_MAX_CELLS = 1 << 23
_NEGLIGIBLE_GAP = 30.0


class Trellis(NamedTuple):
    """Row t holds frame t for nodes that emit, and the instant before it for the others.

    Only a band of nodes is kept in each row: node n has cell bases[t] + n if firsts[t] <= n < ends[t].
    Masses are logs. Strands sum to 1, and a plain model has none.
    """

    firsts: np.ndarray  # (T + 1,)
    ends: np.ndarray  # (T + 1,)
    bases: np.ndarray  # (T + 1,)
    entered: np.ndarray  # (cells,): the mass that came in by arcs
    predicted: np.ndarray  # (cells,): that and the mass that stayed
    alphas: np.ndarray  # (cells,): that times the emission; -inf once pruned
    predicted_strands: np.ndarray  # (cells, M')
    alpha_strands: np.ndarray  # (cells, M')
    # Scratch: what enters each node by arcs, and each node's posterior in the backward pass.
    inflow: np.ndarray  # (N,)
    posteriors: np.ndarray  # (N,)
    strands: np.ndarray  # (N + 1, M')
    posterior_strands: np.ndarray  # (N + 1, M')


def make_trellis(length: int, nodes: int, moves: Moves) -> Trellis:
    """Room for up to this many frames and nodes. Only the pages that a band reaches take memory."""
    width = moves.uniform.shape[1] if len(moves.mtms) else 0
    cells = min((length + 1) * nodes, _MAX_CELLS)
    return Trellis(
        *aligned_empty((3, length + 1), np.int64),
        *aligned_empty((3, cells), np.float64),
        *aligned_empty((2, cells, width)),
        *aligned_empty((2, nodes), np.float64),
        *aligned_empty((2, nodes + 1, width)),
    )


@inlined
def _add_logs(a: float, b: float) -> tuple[float, Any, Any]:
    """Return log(e^a + e^b), and the shares of that sum that a and b hold. One must be finite."""
    if a - b > _NEGLIGIBLE_GAP:
        return a, 1.0, 0.0
    if b - a > _NEGLIGIBLE_GAP:
        return b, 0.0, 1.0
    ratio = math.exp(np.float32(b - a))
    total = np.float32(1) + ratio
    return a + math.log(total), 1.0 / total, ratio / total


@subroutine
def forward(
    graph: Graph, windows: np.ndarray, moves: Moves, emissions: Emissions, length: int, beam: float,
    trellis: Trellis,
) -> float:  # fmt: skip
    """Fill the trellis. Return the utterance's log-likelihood, or -inf if no path ends inside the beam.

    plain:     α_t(j)    = b_j(o_t)  Σ_i a[i, j] α_{t-1}(i)
    stranded:  α_t(j, l) = b_jl(o_t) Σ_i a[i, j] Σ_k α_{t-1}(i, k) c^(ij)[k, l]

    All arcs lead forward, so one sweep a frame has every node's inflow complete when it gets there.
    A node emits only from frame windows[node, 0] to windows[node, 1].
    """
    nodes, stranded = len(graph.states), len(moves.mtms) > 0
    inflow, strands, alphas = trellis.inflow, trellis.strands, trellis.alphas
    for node in range(nodes):
        inflow[node], trellis.posteriors[node] = -np.inf, 0.0
    inflow[0] = 0.0
    if stranded:
        blend(strands, 0, 0.0, moves.uniform, 0, 1.0)
    first, end, used, previous_base, previous_end, cutoff = 0, 1, 0, 0, 0, -np.inf

    for t in range(length + 1):
        if used + nodes > len(alphas):
            return -np.inf
        base, best, node = used - first, -np.inf, first
        while node < end:
            cell, state, leaving_strand = base + node, graph.states[node], node
            leaving = entered = inflow[node]
            inflow[node] = alphas[cell] = -np.inf
            trellis.entered[cell] = entered
            if state >= 0:
                before, previous = previous_base + node, -np.inf
                if node < previous_end:
                    if alphas[before] < cutoff:
                        alphas[before] = -np.inf
                    previous = alphas[before]
                leaving = previous + moves.log_probs[state, LEAVE]
                if stranded and previous > -np.inf:
                    leaving_strand = nodes
                    advance(trellis.alpha_strands, before, moves.mtms, state, LEAVE, strands, nodes)
                is_open = (windows[node, 0] <= t) & (t <= windows[node, 1]) & (t < length)
                if is_open & (max(previous, entered) > -np.inf):
                    mass, stayed, came = _add_logs(previous + moves.log_probs[state, STAY], entered)
                    trellis.predicted[cell] = mass
                    slot = find_slot(emissions, t, state)
                    if stranded:
                        prior = trellis.predicted_strands
                        if stayed:
                            advance(trellis.alpha_strands, before, moves.mtms, state, STAY, prior, cell)
                        if came:
                            blend(prior, cell, stayed, strands, node, came)
                        mass += observe(emissions, slot, t, prior, cell, trellis.alpha_strands, cell)
                    mass += emissions.log_densities[slot, t % LANES]
                    alphas[cell] = mass
                    best = max(best, mass)
            if leaving > -np.inf:
                for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
                    target = node + graph.jumps[arc]
                    inflow[target], kept, added = _add_logs(inflow[target], leaving + graph.log_probs[arc])
                    if stranded:
                        blend(strands, target, kept, strands, leaving_strand, added)
                    end = max(end, target + 1)
            node += 1

        trellis.firsts[t], trellis.ends[t], trellis.bases[t] = first, end, base
        if t == length:
            break
        if best == -np.inf:
            return -np.inf
        used, previous_base, cutoff = base + end, base, best - beam
        while alphas[base + first] < cutoff or alphas[base + first] == -np.inf:
            first += 1
        while alphas[base + end - 1] < cutoff or alphas[base + end - 1] == -np.inf:
            end -= 1
            alphas[base + end] = -np.inf
        previous_end = end
    return trellis.entered[trellis.bases[length] + nodes - 1] if end == nodes else -np.inf
