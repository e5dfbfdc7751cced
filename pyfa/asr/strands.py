"""Vector steps of the stranded recursion. A strand is one row (M',) of values over a state's Gaussians."""

import math

import numpy as np

from pyfa.asr import simd
from pyfa.asr.emissions import Emissions
from pyfa.asr.simd import LANES, inlined, load, spread, store

STAY, LEAVE = 0, 1  # a state's two mixture transition matrices


@inlined
def advance(
    source: np.ndarray, i: int, mtms: np.ndarray, state: int, move: int, out: np.ndarray, j: int
) -> None:
    """out[j, l] = Σ_k source[i, k] mtms[state, move, k, l]."""
    for lane in range(0, mtms.shape[3], LANES):
        s0 = s1 = s2 = s3 = simd.zeros()
        for k in range(0, mtms.shape[2], 4):
            s0 = s0 + spread(source, (i, k)) * load(mtms, (state, move, k, lane))
            s1 = s1 + spread(source, (i, k + 1)) * load(mtms, (state, move, k + 1, lane))
            s2 = s2 + spread(source, (i, k + 2)) * load(mtms, (state, move, k + 2, lane))
            s3 = s3 + spread(source, (i, k + 3)) * load(mtms, (state, move, k + 3, lane))
        store(out, (j, lane), (s0 + s1) + (s2 + s3))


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
    """Set out[j, l] ∝ prior[i, l] b_l(o_t), summing to 1. Return the log of its sum before scaling."""
    total = simd.zeros()
    for lane in range(0, out.shape[1], LANES):
        joint = load(prior, (i, lane)) * load(emissions.shares, (slot, t % LANES, lane))
        store(out, (j, lane), joint)
        total = total + joint
    mass = simd.lane_sum(total)
    blend(out, j, 0.0, out, j, np.float32(1) / mass)
    return emissions.log_densities[slot, t % LANES] + math.log(mass)
