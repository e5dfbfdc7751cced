"""The compiled passes of a GMM over frames, 64 at a time, with the frames in the vectors' lanes.

In speech few Gaussians matter to a frame. So after the likelihoods, each Gaussian holds a bit for each
frame of the batch, and the work follows the set bits. Shapes use T frames, G Gaussians, D dimensions
and K = 1 + 2D. A prime marks a size that is padded.
"""

from typing import Any, NamedTuple

import numpy as np

from pyfa.jit import inlined, kernel, simd, subroutine, unsigned
from pyfa.jit.simd import LANES, TILE, load, store

# A Gaussian this far below a frame's best, in natural logs, takes no part of the frame.
NEGLIGIBLE = 11.5
BATCH = 64
CHUNK = 4 * LANES  # columns whose sums stay in registers
_NONE = np.float32(-3e38)


class Pass(NamedTuple):
    """A GMM as the kernels read it, with the scratch of one thread."""

    packed: np.ndarray  # (G', K)
    rows: np.ndarray  # (64, K'): [1, o, o²]
    columns: np.ndarray  # (1, K', 16): 16 of those, transposed
    scores: np.ndarray  # (G', 64): log w_g N(o; g), then the posteriors before they are normalised
    bits: np.ndarray  # (G',): the frames to which each Gaussian matters
    active: np.ndarray  # (G' + 1,): the Gaussians that matter to any of 16 frames
    scales: np.ndarray  # (64,): what normalises each frame's posteriors
    log_likelihoods: np.ndarray  # (64,)


def start_pass(packed: np.ndarray) -> Pass:
    gaussians, width = len(packed), simd.padded(packed.shape[1], CHUNK)
    return Pass(
        packed,
        simd.aligned_zeros((BATCH, width)),
        simd.aligned_empty((1, width, LANES)),
        simd.aligned_empty((gaussians, BATCH)),
        np.zeros(gaussians, np.int64),
        np.empty(gaussians + 1, unsigned),
        *simd.aligned_empty((2, BATCH)),
    )


@subroutine
def _score_frames(own: Pass, frames: np.ndarray, start: int) -> Any:
    """Put up to 16 frames in the batch, from place `start` on, and score them. Return their best scores."""
    dimension = frames.shape[1]
    for i in range(min(LANES, len(frames))):
        frame, values, squares = frames[i], own.rows[start + i, 1:], own.rows[start + i, 1 + dimension :]
        own.rows[start + i, 0] = 1.0
        for d in range(dimension):
            values[d] = frame[d]
            squares[d] = frame[d] * frame[d]
    for k in range(0, own.packed.shape[1], LANES):
        simd.transpose(own.rows, (start, k), own.columns, (0, k, 0))
    peaks = simd.zeros() + _NONE
    for first in range(0, len(own.packed), TILE):
        sums = simd.products(own.packed, first, own.columns, 0)
        for g in range(TILE):
            store(own.scores, (first + g, start), sums[g])
            peaks = simd.maximum(peaks, sums[g])
    return peaks


@subroutine
def _find_posteriors(own: Pass, frames: np.ndarray) -> None:
    """Fill the pass for up to 64 frames."""
    for g in range(len(own.bits)):
        own.bits[g] = 0
    for start in range(0, len(frames), LANES):
        peaks = _score_frames(own, frames[start:], start)
        present, count, totals = (1 << min(LANES, len(frames) - start)) - 1, 0, simd.zeros()
        for g in range(len(own.bits)):
            bits = simd.lanes_above(load(own.scores, (g, start)) - peaks, -NEGLIGIBLE) & present
            own.bits[g] |= bits << start
            own.active[unsigned(count)] = g
            count += bits != 0
        for n in range(count):
            gaps = load(own.scores, (own.active[n], start)) - peaks
            densities = simd.where_above(gaps, -NEGLIGIBLE, simd.exp(gaps))
            store(own.scores, (own.active[n], start), densities)
            totals = totals + densities
        store(own.scales, (start,), 1.0 / totals)
        store(own.log_likelihoods, (start,), peaks + simd.log(totals))


@kernel
def add_moments(own: Pass, frames: np.ndarray, moments: np.ndarray, log_likelihoods: np.ndarray) -> None:
    """moments[g] += Σ_t γ_g(t) [1, o_t, o_t²], for as many chunks as moments (G', ≤ K') is wide."""
    rows = own.rows
    for first in range(0, len(frames), BATCH):
        batch = frames[first : first + BATCH]
        _find_posteriors(own, batch)
        for t in range(len(batch)):
            log_likelihoods[first + t] = own.log_likelihoods[t]
            for k in range(0, moments.shape[1], LANES):
                store(rows, (t, k), load(rows, (t, k)) * own.scales[t])
        for g in range(len(own.bits)):
            for k in range(0, moments.shape[1] if own.bits[g] else 0, CHUNK):
                bits = own.bits[g]
                a = b = c = d = simd.zeros()
                while bits:
                    t = unsigned(simd.lowest_bit(bits))
                    bits &= bits - 1
                    share = simd.spread(own.scores, (g, t))
                    a = a + share * load(rows, (t, k))
                    b = b + share * load(rows, (t, k + LANES))
                    c = c + share * load(rows, (t, k + 2 * LANES))
                    d = d + share * load(rows, (t, k + 3 * LANES))
                _add_chunk(moments, g, k, a, b, c, d)


@kernel
def average_values(own: Pass, frames: np.ndarray, values: np.ndarray, averages: np.ndarray) -> None:
    """averages[t] += Σ_g γ_g(t) values[g], for values (G, V') and averages (T, V')."""
    for first in range(0, len(frames), BATCH):
        _find_posteriors(own, frames[first : first + BATCH])
        for g in range(len(values)):
            for k in range(0, values.shape[1] if own.bits[g] else 0, CHUNK):
                bits = own.bits[g]
                a, b = load(values, (g, k)), load(values, (g, k + LANES))
                c, d = load(values, (g, k + 2 * LANES)), load(values, (g, k + 3 * LANES))
                while bits:
                    t = unsigned(simd.lowest_bit(bits))
                    bits &= bits - 1
                    share = own.scores[unsigned(g), t] * own.scales[t]
                    _add_chunk(averages, first + t, k, share * a, share * b, share * c, share * d)


@inlined
def _add_chunk(totals: np.ndarray, row: int, k: int, a: Any, b: Any, c: Any, d: Any) -> None:
    store(totals, (row, k), load(totals, (row, k)) + a)
    store(totals, (row, k + LANES), load(totals, (row, k + LANES)) + b)
    store(totals, (row, k + 2 * LANES), load(totals, (row, k + 2 * LANES)) + c)
    store(totals, (row, k + 3 * LANES), load(totals, (row, k + 3 * LANES)) + d)


@kernel
def select_best(
    own: Pass, frames: np.ndarray, ranks: np.ndarray, best: np.ndarray, scores: np.ndarray
) -> None:
    """Fill best and scores (T, N) with each frame's N best Gaussians, best first. ranks (N, 16) is scratch.

    Each group's peak is a different Gaussian's, so the N-th highest peak rules out all below it.
    """
    wanted, gaussians = best.shape[1], len(own.packed)
    groups = min(3 * wanted, gaussians)
    for first in range(0, len(frames), LANES):
        count = min(LANES, len(frames) - first)
        _score_frames(own, frames[first:], 0)
        for rank in range(wanted):
            store(ranks, (rank, 0), _NONE)
            for t in range(count):
                scores[first + t, rank] = _NONE
        for group in range(groups):
            peaks = load(own.scores, (group, 0))
            for g in range(group + groups, gaussians, groups):
                peaks = simd.maximum(peaks, load(own.scores, (g, 0)))
            for rank in range(wanted):
                held = load(ranks, (rank, 0))
                store(ranks, (rank, 0), simd.maximum(held, peaks))
                peaks = simd.minimum(held, peaks)
        least, active = load(ranks, (wanted - 1, 0)), 0
        for g in range(gaussians):
            own.bits[g] = ~simd.lanes_above(least, load(own.scores, (g, 0))) & ((1 << count) - 1)
            own.active[unsigned(active)] = g
            active += own.bits[g] != 0
        for n in range(active):
            g = own.active[n]
            bits = own.bits[g]
            while bits:
                lane = unsigned(simd.lowest_bit(bits))
                bits &= bits - 1
                _insert(best[first + lane], scores[first + lane], g, own.scores[g, lane])


@inlined
def _insert(best: np.ndarray, scores: np.ndarray, gaussian: int, score: float) -> None:
    """Into a sorted list, which drops its last. It has no branch to guess wrong."""
    for rank in range(len(best)):
        held, held_score = best[rank], scores[rank]
        best[rank], scores[rank] = simd.choose(score > held_score, gaussian, held), max(score, held_score)
        gaussian, score = simd.choose(score > held_score, held, gaussian), min(score, held_score)
