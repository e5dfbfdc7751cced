"""Vector steps of the stranded recursion. A strand is one row (M',) of values over a state's Gaussians."""

import math

import numpy as np

from pyfa.asr.emissions import Emissions
from pyfa.jit import inlined, simd
from pyfa.jit.simd import LANES, load, spread, store

STAY, LEAVE = 0, 1  # a state's two mixture transition matrices
LEAST_SHARE = np.float32(1e-6)  # no path goes on from a Gaussian with less of its state's mass


@inlined
def advance(
    source: np.ndarray, i: int, mtms: np.ndarray, state: int, move: int, out: np.ndarray, j: int
) -> None:
    """out[j, l] = Σ_k source[i, k] mtms[state, move, k, l], over the k above LEAST_SHARE.

    The matrices do not fit the fast caches, and few Gaussians matter in a frame, so most rows stay unread.
    """
    width = mtms.shape[3]
    for low in range(0, width, 2 * LANES):
        high = min(low + LANES, width - LANES)
        low_sum = high_sum = simd.zeros()
        for first in range(0, width, 2 * LANES):
            rows = simd.lanes_above(load(source, (i, first)), LEAST_SHARE)
            if first + LANES < width:
                rows |= simd.lanes_above(load(source, (i, first + LANES)), LEAST_SHARE) << LANES
            while rows:
                k = first + simd.lowest_bit(rows)
                rows &= rows - 1
                low_sum = low_sum + spread(source, (i, k)) * load(mtms, (state, move, k, low))
                high_sum = high_sum + spread(source, (i, k)) * load(mtms, (state, move, k, high))
        store(out, (j, low), low_sum)
        store(out, (j, high), high_sum)


@inlined
def blend(out: np.ndarray, j: int, kept: float, source: np.ndarray, i: int, added: float) -> None:
    """out[j] = kept × out[j] + added × source[i]. With `kept` 0, out[j] may hold anything."""
    for lane in range(0, out.shape[1], LANES):
        value = added * load(source, (i, lane))
        store(out, (j, lane), value + kept * load(out, (j, lane)) if kept else value)


@inlined
def observe(
    emissions: Emissions, slot: int, t: int, prior: np.ndarray, i: int, out: np.ndarray, j: int
) -> float:
    """Set out[j, l] ∝ prior[i, l] b_l(o_t), summing to 1. Return log(Σ_l prior[i, l] b_l / Σ_l b_l)."""
    total = simd.zeros()
    for lane in range(0, out.shape[1], LANES):
        joint = load(prior, (i, lane)) * load(emissions.shares, (slot, t % LANES, lane))
        store(out, (j, lane), joint)
        total = total + joint
    mass = simd.lane_sum(total)
    blend(out, j, 0.0, out, j, np.float32(1) / mass)
    return math.log(mass)
