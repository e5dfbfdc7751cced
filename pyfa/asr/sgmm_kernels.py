"""Likelihoods and statistics of a subspace GMM. A frame's 16 likeliest shared Gaussians lie in the lanes.

    log p(o, m, i | j) = n_mi + z_i(o) · v_m - ½ oᵀ Σ_i⁻¹ o,   with z_i(o) = M_iᵀ Σ_i⁻¹ o

Shapes use I shared Gaussians, J states, N substates, D dimensions and K for the subspace.
A prime marks padding.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pyfa.jit import inlined, kernel, simd, subroutine, unsigned
from pyfa.jit.simd import LANES, load, spread, store

_LEAST_SHARE = np.float32(0.02)  # a shared Gaussian with less of a frame takes none of it
_LEAST_HOPE = np.float32(1e-4)  # and with less than this, the next pass does not try it
EVERY_LANE = 2**LANES - 1


class Scorer(NamedTuple):
    """With no substates it stands for a model that has no subspace."""

    projections: np.ndarray  # (I, D, K' + D'): o times this is z_i(o), and then o whitened by Σ_i
    normalisers: np.ndarray  # (I, N): n_mi
    vectors: np.ndarray  # (N, K')
    bounds: np.ndarray  # (J + 1,): of each state's substates
    weights: np.ndarray  # (2,): of this model's log density, and of the plain GMM's, in a state's score
    selected: np.ndarray  # (T, 16): each frame's shared Gaussians
    # For the frame in hand.
    rows: np.ndarray  # (16, K' + D')
    columns: np.ndarray  # (K', 16): z, transposed
    offsets: np.ndarray  # (2, 16): -½ oᵀ Σ⁻¹ o, and scratch
    joint: np.ndarray  # (most substates, 16): of the last state scored, and later their posteriors
    densities: np.ndarray  # (J,): NaN until it is asked for


class Sums(NamedTuple):
    counts: np.ndarray  # (N, I): Σ γ_mi
    linear: np.ndarray  # (N, K'): Σ γ_mi z_i
    moments: np.ndarray  # (I, D, K' + D'): Σ γ_mi o [v_m, o]ᵀ


@subroutine
def start_frame(scorer: Scorer, frame: np.ndarray, t: int, lanes: int) -> None:
    """Project the frame (D,) for those of its Gaussians whose bits are set in `lanes`."""
    rows, size, last = scorer.rows, len(scorer.columns), scorer.rows.shape[1] - LANES
    store(scorer.offsets, (0, 0), -1e30)
    while lanes:
        lane = simd.lowest_bit(lanes)
        lanes &= lanes - 1
        projection, squares = scorer.projections[scorer.selected[t, lane]], simd.zeros()
        for k in range(0, rows.shape[1], 6 * LANES):  # six sums at once keep the multipliers busy
            at = min(k + LANES, last), min(k + 2 * LANES, last), min(k + 3 * LANES, last)
            on = min(k + 4 * LANES, last), min(k + 5 * LANES, last)
            a = b = c = e = f = g = simd.zeros()
            for d in range(len(frame)):
                value, row = spread(frame, (d,)), projection[d]
                a, b, c = (
                    a + value * load(row, (k,)),
                    b + value * load(row, (at[0],)),
                    c + value * load(row, (at[1],)),
                )
                e, f, g = (
                    e + value * load(row, (at[2],)),
                    f + value * load(row, (on[0],)),
                    g + value * load(row, (on[1],)),
                )
            for place, total in (k, a), (at[0], b), (at[1], c), (at[2], e), (on[0], f), (on[1], g):
                store(rows, (lane, place), total)
        for k in range(size, rows.shape[1], LANES):
            squares = squares + load(rows, (lane, k)) * load(rows, (lane, k))
        scorer.offsets[0, lane] = -0.5 * simd.lane_sum(squares)
    for k in range(0, size, LANES):
        simd.transpose(rows, (0, k), scorer.columns, (k, 0))


@subroutine
def score_state(scorer: Scorer, t: int, state: int) -> float:
    """Return log p(o_t | state), and leave each pair's part of it in `joint`, over that density's largest."""
    first, count, peak = (
        scorer.bounds[state],
        scorer.bounds[state + 1] - scorer.bounds[state],
        simd.zeros() - 3e38,
    )
    for m in range(count):
        for lane in range(LANES):
            scorer.offsets[1, lane] = scorer.normalisers[scorer.selected[t, lane], unsigned(first + m)]
        a, b, c, d = load(scorer.offsets, (0, 0)), simd.zeros(), simd.zeros(), simd.zeros()
        vector, columns = scorer.vectors[unsigned(first + m)], scorer.columns
        for k in range(0, len(columns), 4):
            a, b = (
                a + spread(vector, (k,)) * load(columns, (k, 0)),
                b + spread(vector, (k + 1,)) * load(columns, (k + 1, 0)),
            )
            c, d = (
                c + spread(vector, (k + 2,)) * load(columns, (k + 2, 0)),
                d + spread(vector, (k + 3,)) * load(columns, (k + 3, 0)),
            )
        joint = (a + b) + (c + d) + load(scorer.offsets, (1, 0))
        store(scorer.joint, (m, 0), joint)
        peak = simd.maximum(peak, joint)
    top, total = simd.lane_max(peak), simd.zeros()
    for m in range(count):
        part = simd.exp(load(scorer.joint, (m, 0)) - top)
        store(scorer.joint, (m, 0), part)
        total = total + part
    store(scorer.offsets, (1, 0), total)
    return top + math.log(simd.lane_sum(total))


@inlined
def _add_row(totals: np.ndarray, index: Any, weight: float, source: np.ndarray, row: int, width: int) -> None:
    for k in range(0, width, LANES):
        store(totals, (index, k), load(totals, (index, k)) + weight * load(source, (row, k)))


@kernel
def add_frames(
    scorer: Scorer, frames: np.ndarray, states: np.ndarray, lanes: np.ndarray, sums: Sums, pair: np.ndarray
) -> float:
    """Add frames (T, D) to their states' (T,) sums. Return their log-likelihood. pair (1, K' + D') is 0.

    lanes (T,) says which of its Gaussians each frame tries, and is left with those that were of any use.
    """
    total, size, shares = 0.0, len(scorer.columns), scorer.offsets[1]
    for t in range(len(frames)):
        frame, state = frames[t], np.int64(states[t])
        start_frame(scorer, frame, t, np.int64(lanes[t]))
        total += score_state(scorer, t, state)
        mass = simd.lane_sum(load(scorer.offsets, (1, 0)))
        lanes[t] = simd.lanes_above(load(scorer.offsets, (1, 0)), _LEAST_HOPE * mass)
        least, kept = _LEAST_SHARE * mass, np.float32(0)
        for lane in range(LANES):
            kept += shares[lane] if shares[lane] >= least else np.float32(0)
        for lane in range(LANES):
            if shares[lane] < least:
                continue
            shared = scorer.selected[t, lane]
            for k in range(0, size, LANES):
                store(pair, (0, k), 0.0)
            for substate in range(scorer.bounds[state], scorer.bounds[state + 1]):
                share = scorer.joint[substate - scorer.bounds[state], lane] / kept
                sums.counts[substate, shared] += share
                _add_row(sums.linear, substate, share, scorer.rows, lane, size)
                _add_row(pair, 0, share, scorer.vectors, substate, size)
            for d in range(len(frame)):
                pair[0, size + d] = shares[lane] / kept * frame[d]
            for d in range(len(frame)):
                _add_row(sums.moments[shared], d, frame[d], pair, 0, pair.shape[1])
    return total
