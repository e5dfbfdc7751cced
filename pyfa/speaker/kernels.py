"""Compiled loops for scoring frames on their best Gaussians."""

import numpy as np
from numba import njit

from pyfa.gmm.kernels import fast_exp, fast_max

# A frame's likelihood ratio is trusted in single precision between these; eight multiply safely in double.
_LEAST_RATIO, _GREATEST_RATIO = np.float32(1e-30), np.float32(1e30)
_FRAMES_A_LOGARITHM = 8
_TAKEN = np.float32(-3e38)


@njit(nogil=True, cache=True, fastmath=True)
def select_best(scores: np.ndarray, best: np.ndarray, best_scores: np.ndarray) -> None:
    """Fill best and best_scores (T, K) with the K highest of each row of scores (T, G), which it spoils.

    Two vectorised passes for each of the K beat one pass that branches.
    """
    count, gaussians = scores.shape
    for k in range(best.shape[1]):
        for t in range(count):
            peak = _TAKEN
            for g in range(gaussians):
                peak = fast_max(peak, scores[t, g])
            best_scores[t, k] = peak
        for t in range(count):
            winner = np.int32(0)
            for g in range(gaussians):
                winner = max(winner, np.int32(g) if scores[t, g] == best_scores[t, k] else np.int32(0))
            best[t, k], scores[t, winner] = winner, _TAKEN


@njit(nogil=True, cache=True, fastmath=True)
def frame_ratios(
    frames: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    entries: np.ndarray,
    starts: np.ndarray,
    log_posteriors: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Add to ratios (T, M) each frame's likelihood ratio of each chosen model to the UBM.

        ratio[t, i] = Σ_k exp(log p_tk + z · δ - ½ |δ|²),  z = (o_t - m_g) / σ_g,  δ = offsets[chosen[i], g]

    Here g is frame t's k-th Gaussian and log p is log_posteriors (T, K); scales (G, D) is 1 / σ. The flat
    indices t K + k of Gaussian g are entries[starts[g]:starts[g + 1]], so that one matrix product a
    Gaussian serves all its frames and all models.
    """
    dimension, kept, models = frames.shape[1], log_posteriors.shape[1], len(chosen)
    model_rows = np.empty((models, dimension + 2), np.float32)
    for g in range(len(means)):
        count = starts[g + 1] - starts[g]
        if count == 0:
            continue
        for i in range(models):
            model, energy = chosen[i], np.float32(0)
            for d in range(dimension):
                value = offsets[model, g, d]
                model_rows[i, d] = value
                energy += value * value
            model_rows[i, dimension], model_rows[i, dimension + 1] = 1, -0.5 * energy
        frame_rows = np.empty((count, dimension + 2), np.float32)
        for n in range(count):
            t, k = divmod(entries[starts[g] + n], kept)
            for d in range(dimension):
                frame_rows[n, d] = (frames[t, d] - means[g, d]) * scales[g, d]
            frame_rows[n, dimension], frame_rows[n, dimension + 1] = log_posteriors[t, k], 1
        terms = np.dot(frame_rows, model_rows.T)
        flat = terms.reshape(-1)
        for n in range(len(flat)):
            flat[n] = fast_exp(flat[n] if flat[n] < np.float32(80) else np.float32(80))
        for n in range(count):
            t = entries[starts[g] + n] // kept
            for i in range(models):
                ratios[t, i] += terms[n, i]


@njit(nogil=True, cache=True)
def sum_logarithms(ratios: np.ndarray, totals: np.ndarray, extreme: np.ndarray) -> None:
    """Add Σ_t log ratios[t, i] to totals (M,), but flag in extreme (T,), and leave out, untrusted frames."""
    products = np.ones(len(totals))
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
                totals[i] += np.log(products[i])
                products[i] = 1.0
