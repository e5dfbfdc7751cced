"""Speech against pauses, by a small Gaussian mixture on the frames' log energy."""

import math

import numpy as np

from pyfa.features.options import VadOptions
from pyfa.jit import kernel, simd
from pyfa.jit.simd import LANES, load, store

# Frames 80 dB below the loudest are digital silence. Left in, they would take a Gaussian to
# themselves, and the pauses would then share the speech's.
DYNAMIC_RANGE = 8 * np.log(10)
# Less deviation than this is a steady signal, in which nothing stands out.
MIN_DEVIATION = 1e-3
ITERATIONS = 10
# As a share of the variance of all frames.
VARIANCE_FLOOR = 0.05
DECIBEL = np.log(10) / 10
# Quiet speech must stand this far above the noise floor.
NOISE_MARGIN = 8 * DECIBEL
_DELTA_REACH = 4  # frames


def speech_frames(log_energy: np.ndarray, vad: VadOptions) -> np.ndarray:
    """Return bool (T,): which frames are speech, given their natural-log energies (T,)."""
    return log_energy > np.float64(speech_threshold(log_energy, vad))


def speech_threshold(log_energy: np.ndarray, vad: VadOptions) -> float:
    """The log energy above which a frame is speech; infinite if none is.

    It is the loudest Gaussian's mean less vad.alpha of its deviations. It falls to vad.quiet_db below the
    loud frames, if that is well above the noise floor. It moves with a constant added to the energies.
    """
    energy = np.asarray(log_energy, np.float64)
    audible = energy.max(initial=-np.inf) - DYNAMIC_RANGE
    values = energy[energy > audible]
    if len(values) < 2 or (deviation := values.std()) < MIN_DEVIATION:
        return np.inf
    centre = values.mean()
    means, variances = np.linspace(-2, 2, vad.gaussians), np.ones(vad.gaussians)
    frames = np.zeros((2, simd.padded(len(values))), np.float32)
    frames[0, : len(values)], frames[1, : len(values)] = (values - centre) / deviation, 1
    shares, moments = (np.zeros((vad.gaussians, size * LANES), np.float32) for size in (1, 3))
    _fit_mixture(frames, means, variances, np.zeros(vad.gaussians), shares, moments)
    loudest = means.argmax()
    threshold = centre + deviation * (means[loudest] - vad.alpha * np.sqrt(variances[loudest]))
    if vad.quiet_db:
        floor, loud = percentiles(values, 5, 95)
        threshold = min(threshold, max(loud - vad.quiet_db * DECIBEL, floor + NOISE_MARGIN))
    return max(threshold, audible)


def without_other_sounds(log_energy: np.ndarray, is_speech: np.ndarray, in_phrase: np.ndarray) -> np.ndarray:
    """Return the log energies (T,) with -inf for each other sound, and for the frames that it touches.

    What is no louder than the speech's pauses stays, since the mixture needs the pauses.
    """
    heard = log_energy[in_phrase]
    (pauses,) = percentiles(heard[heard >= heard.max() - DYNAMIC_RANGE], 5)
    is_other = ~is_speech & (log_energy > pauses + NOISE_MARGIN)
    return np.where(widened(is_other, _DELTA_REACH), -np.inf, log_energy)


def widened(chosen: np.ndarray, reach: int) -> np.ndarray:
    """Return bool (T,): the frames that are at most `reach` from a chosen one."""
    counts = np.zeros(len(chosen) + 2 * reach + 1, np.int32)
    counts[reach + 1 :][: len(chosen)] = chosen
    np.cumsum(counts, out=counts)
    return counts[2 * reach + 1 :] > counts[: len(chosen)]


def percentiles(values: np.ndarray, *percents: float) -> np.ndarray:
    """As np.percentile, in a quarter of its time for a few thousand values."""
    return np.interp(np.array(percents) / 100 * (len(values) - 1), np.arange(len(values)), np.sort(values))


@kernel
def _fit_mixture(
    frames: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    log_weights: np.ndarray,
    shares: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Run EM, updating means, variances and log_weights (G,) in place.

    frames (2, T') has standardised values and their weights. shares (G, 16) and moments (G, 48) are scratch.
    """
    for _ in range(ITERATIONS):
        for t in range(0, frames.shape[1], LANES):
            values, peaks, total = load(frames, (0, t)), simd.zeros() - 1e30, simd.zeros()
            for g in range(len(means)):
                scores = log_weights[g] - 0.5 / variances[g] * (values - means[g]) * (values - means[g])
                store(shares, (g, 0), scores)
                peaks = simd.maximum(peaks, scores)
            for g in range(len(means)):
                store(shares, (g, 0), simd.exp(load(shares, (g, 0)) - peaks))
                total = total + load(shares, (g, 0))
            scales = load(frames, (1, t)) / total
            for g in range(len(means)):
                term = load(shares, (g, 0)) * scales
                for order in range(0, 3 * LANES, LANES):
                    store(moments, (g, order), load(moments, (g, order)) + term)
                    term = term * values
        for g in range(len(means)):
            count = simd.lane_sum(load(moments, (g, 0))) + 1e-10
            means[g] = simd.lane_sum(load(moments, (g, LANES))) / count
            variance = simd.lane_sum(load(moments, (g, 2 * LANES))) / count - means[g] * means[g]
            variances[g] = variance if variance > VARIANCE_FLOOR else VARIANCE_FLOOR
            log_weights[g] = math.log(count / math.sqrt(variances[g]))
            for k in range(moments.shape[1]):
                moments[g, k] = 0
