"""Speech against pauses, by a small Gaussian mixture on the frames' log energy."""

import numpy as np

from pyfa.features.options import VadOptions
from pyfa.jit import compiled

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
    _fit_mixture((values - centre) / deviation, means, variances)
    loudest = means.argmax()
    threshold = centre + deviation * (means[loudest] - vad.alpha * np.sqrt(variances[loudest]))
    if vad.quiet_db:
        floor, loud = np.percentile(values, [5, 95])
        threshold = min(threshold, max(loud - vad.quiet_db * DECIBEL, floor + NOISE_MARGIN))
    return max(threshold, audible)


def without_other_sounds(log_energy: np.ndarray, is_speech: np.ndarray, in_phrase: np.ndarray) -> np.ndarray:
    """Return the log energies (T,) with -inf for each other sound, and for the frames that it touches.

    What is no louder than the speech's pauses stays, since the mixture needs the pauses.
    """
    heard = log_energy[in_phrase]
    pauses = np.percentile(heard[heard >= heard.max() - DYNAMIC_RANGE], 5)
    is_other = ~is_speech & (log_energy > pauses + NOISE_MARGIN)
    return np.where(widened(is_other, _DELTA_REACH), -np.inf, log_energy)


def widened(chosen: np.ndarray, reach: int) -> np.ndarray:
    """Return bool (T,): the frames that are at most `reach` from a chosen one."""
    return np.convolve(chosen, np.ones(2 * reach + 1))[reach : reach + len(chosen)] > 0


@compiled()
def _fit_mixture(values: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    """Run EM on standardised values (T,) from equal weights, updating means and variances (G,) in place."""
    size = len(means)
    scales, shares = np.zeros(size), np.zeros(size)
    for g in range(size):
        scales[g] = 1 / np.sqrt(variances[g])
    for _ in range(ITERATIONS):
        moments = np.zeros((size, 3))
        for value in values:
            total = 1e-300
            for g in range(size):
                shares[g] = scales[g] * np.exp(-0.5 * (value - means[g]) ** 2 / variances[g])
                total += shares[g]
            for g in range(size):
                posterior = shares[g] / total
                moments[g, 0] += posterior
                moments[g, 1] += posterior * value
                moments[g, 2] += posterior * value * value
        for g in range(size):
            count = moments[g, 0] + 1e-10
            means[g] = moments[g, 1] / count
            variances[g] = max(moments[g, 2] / count - means[g] ** 2, VARIANCE_FLOOR)
            scales[g] = count / len(values) / np.sqrt(variances[g])
