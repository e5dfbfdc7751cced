"""Compiled loops for scoring frames on their best Gaussians. A prime marks a size padded to whole vectors."""

import math
from typing import NamedTuple

import numpy as np

from pyfa.jit import inlined, kernel, simd, unsigned
from pyfa.jit.simd import LANES, TILE, load, store

# A frame's likelihood ratio is trusted in single precision between these; eight multiply safely in double.
_LEAST_RATIO, _GREATEST_RATIO = np.float32(1e-11), np.float32(1e30)
_GREATEST_EXPONENT = 80.0
_FRAMES_A_LOGARITHM = 8


class Scratch(NamedTuple):
    starts: np.ndarray  # (G + 1,): Gaussian g has the entries from starts[g] to starts[g + 1]
    times: np.ndarray  # (T N + 2 TILE,): each entry's frame
    log_posteriors: np.ndarray  # (T N + TILE,)
    square: np.ndarray  # (16, D'): 16 models' offsets for one Gaussian
    panels: np.ndarray  # (M' / 16, D', 16): δ / σ for one Gaussian, with models in the lanes
    constants: np.ndarray  # (M' / 16, 16): -m · δ / σ - ½ |δ|²


def make_scratch(gaussians: int, dimension: int, entries: int, models: int) -> Scratch:
    panels, width = simd.padded(models) // LANES, simd.padded(dimension)
    return Scratch(
        np.zeros(gaussians + 1, np.int64),
        np.zeros(entries + 2 * TILE, unsigned),
        np.zeros(entries + TILE, np.float32),
        *map(simd.aligned_zeros, [(LANES, width), (panels, width, LANES), (panels, LANES)]),
    )


@inlined
def _sort_by_gaussian(best: np.ndarray, log_posteriors: np.ndarray, scratch: Scratch) -> None:
    starts = scratch.starts
    for t in range(len(best)):
        for n in range(best.shape[1]):
            starts[best[t, n]] += 1
    for g in range(1, len(starts)):
        starts[g] += starts[g - 1]
    for t in range(len(best) - 1, -1, -1):
        for n in range(best.shape[1]):
            starts[best[t, n]] -= 1
            entry = unsigned(starts[best[t, n]])
            scratch.times[entry], scratch.log_posteriors[entry] = t, log_posteriors[t, n]


@inlined
def _lay_out_models(
    offsets: np.ndarray, chosen: np.ndarray, g: int, mean: np.ndarray, scale: np.ndarray, scratch: Scratch
) -> None:
    for panel in range(len(scratch.panels)):
        for lane in range(min(LANES, len(chosen) - panel * LANES)):
            offset, row = offsets[chosen[panel * LANES + lane], g], scratch.square[lane]
            for d in range(len(offset)):
                row[d] = offset[d]
            for d in range(0, len(offset), LANES):
                simd.prefetch(offsets, (chosen[panel * LANES + lane], g + 1, d + LANES - 1))
        for d in range(0, scratch.square.shape[1], LANES):
            simd.transpose(scratch.square, (0, d), scratch.panels, (panel, d, 0))
        constants = simd.zeros()
        for d in range(len(mean)):
            values = load(scratch.panels, (panel, d, 0))
            constants = constants - values * (0.5 * values + mean[d] * scale[d])
            store(scratch.panels, (panel, d, 0), values * scale[d])
        store(scratch.constants, (panel, 0), constants)


@kernel
def frame_ratios(
    frames: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    best: np.ndarray,
    log_posteriors: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    scratch: Scratch,
    ratios: np.ndarray,
) -> None:
    """Add to ratios (T, M') each frame's likelihood ratio of each chosen model to the UBM.

        ratio[t, i] = Σ_n exp(log p_tn + z · δ - ½ |δ|²),  z = (o_t - m_g) / σ_g,  δ = offsets[chosen[i], g]

    Here g is best[t, n], log p is log_posteriors (T, N), and scales (G, D) is 1 / σ. It goes Gaussian by
    Gaussian, so that one small matrix product serves all its frames and all models.
    """
    _sort_by_gaussian(best, log_posteriors, scratch)
    for g in range(len(means)):
        start, end = scratch.starts[g], scratch.starts[g + 1]
        if start < end:
            _lay_out_models(offsets, chosen, g, means[g], scales[g], scratch)
        for first in range(start, end, TILE):
            times = scratch.times[first:]
            for i in range(TILE, 2 * TILE):
                for d in range(0, frames.shape[1] + LANES - 1, LANES):
                    simd.prefetch(frames, (times[i], d))
            for panel in range(len(scratch.panels)):
                for i in range(TILE):
                    simd.prefetch(ratios, (times[i], panel * LANES))
                sums = simd.products(frames, times, scratch.panels, panel)
                constants = load(scratch.constants, (panel, 0))
                for i in range(TILE):
                    if first + i < end:
                        exponent = sums[i] + constants + scratch.log_posteriors[unsigned(first + i)]
                        term, place = (
                            simd.exp(simd.minimum(exponent, _GREATEST_EXPONENT)),
                            (times[i], panel * LANES),
                        )
                        store(ratios, place, load(ratios, place) + term)


@kernel
def sum_logarithms(ratios: np.ndarray, products: np.ndarray, totals: np.ndarray, extreme: np.ndarray) -> None:
    """Add Σ_t log ratios[t, i] to totals (M,), but flag in extreme (T,), and leave out, untrusted frames.

    products (M,) is scratch that starts as ones.
    """
    for t in range(len(ratios)):
        outside = 0
        for i in range(len(totals)):
            outside += (ratios[t, i] < _LEAST_RATIO) | (ratios[t, i] > _GREATEST_RATIO)
        extreme[t] = outside > 0
        if outside == 0:
            for i in range(len(totals)):
                products[i] *= ratios[t, i]
        if (t + 1) % _FRAMES_A_LOGARITHM == 0 or t + 1 == len(ratios):
            for i in range(len(totals)):
                totals[i] += math.log(products[i])
                products[i] = 1.0
