"""From samples to finished frames: cepstra, deltas, speech frames, normalisation."""

from functools import lru_cache

import numpy as np

from pyfa.features.cepstra import ENERGY_FLOOR, static_cepstra
from pyfa.features.detector import Detection, detect
from pyfa.features.options import OTHER_SOUND, FeatureOptions, Unusable, VadOptions
from pyfa.features.pauses import counted_frames, fill_blanks, is_steady
from pyfa.features.vad import speech_frames, without_other_sounds
from pyfa.jit import compiled, kernel, simd, unsigned
from pyfa.jit.simd import LANES, load, store

MIN_SPEECH_FRAMES = 10
# A column that deviates less than this is constant but for rounding, and is not scaled up.
MIN_DEVIATION = 1e-4
SILENT_LOG_ENERGY = float(np.log(2 * ENERGY_FLOOR))
# Beyond this, a feature's square in a Gaussian's likelihood would be near overflow.
MAX_MAGNITUDE = np.float32(1e12)
_REACH = 4  # frames, of a delta-delta

_SILENT = "digital silence"
_NO_FRAMES = "too short: no frames"
_NOT_FINITE_SAMPLES = "non-finite samples (NaN, infinity, or values far beyond full scale)"
_NOT_FINITE_FEATURES = "non-finite features (NaN, infinity, or huge values)"


def extract(
    samples: np.ndarray,
    options: FeatureOptions,
    vad: VadOptions,
    seed: int,
    warp: float = 1.0,
    detection: Detection | None = None,
) -> np.ndarray:
    """Return the float32 (T, options.dim) features of one utterance, or raise Unusable.

    Args:
        samples: (N,) at options.sample_rate, on the int16 scale.
        seed: of the dither.
        warp: vocal-tract length factor, as Kaldi's --vtln-warp. Below 1 it moves the filters up.
        detection: of these samples, where several front ends can share it.
    """
    if len(samples) < options.frame_length:
        raise Unusable(
            f"too short: {1000 * len(samples) / options.sample_rate:.3g} ms, "
            f"less than one frame of {options.frame_length_ms:g} ms"
        )
    if options.dither:
        if samples.min() == samples.max():
            raise Unusable(_SILENT)
        noise = np.random.default_rng(seed).standard_normal(samples.shape, np.float32)
        noise *= options.dither  # in place, since a recording may last hours
        samples = np.add(samples, noise, out=noise if samples.dtype == noise.dtype else None)
    statics = static_cepstra(samples, options, warp)
    _require_signal(statics, _NOT_FINITE_SAMPLES)
    was_filled = _pauses_matter(options) and fill_blanks(statics, options)
    _require_change(statics, options)
    speech = None
    if options.speech_only:
        found = (detection or detect(samples, options.sample_rate)).at(options, len(statics))
        if not found.is_speech.any():
            raise Unusable(OTHER_SOUND)
        energy = without_other_sounds(statics[:, 0], found.is_speech, found.in_phrase)
        speech = speech_frames(energy, vad) & found.is_speech
    if options.type == "mfcc_0":
        statics = np.column_stack([statics[:, -1], statics[:, 1:-1]])
    return _finish(statics, options, speech, was_filled)


def finish(
    statics: np.ndarray, options: FeatureOptions, vad: VadOptions, speech: np.ndarray | None = None
) -> np.ndarray:
    """As extract, from ready-made cepstra (T, options.cepstra) that have the log energy first.

    If options.speech_only, a given 0/1 mask `speech` (T,) says which frames to keep. Without one,
    their energy alone does.
    """
    if not len(statics):
        raise Unusable(_NO_FRAMES)
    if statics.shape[1:] != (options.cepstra,):
        raise ValueError(f"need frames of {options.cepstra} cepstra; got the shape {statics.shape}")
    if speech is not None and speech.shape != (len(statics),):
        raise ValueError(f"the speech mask has the shape {speech.shape}, but there are {len(statics)} frames")
    statics = np.array(statics, np.float32, order="C")
    _require_signal(statics, _NOT_FINITE_FEATURES)
    if speech is None:
        _require_change(statics, options)
        speech = speech_frames(statics[:, 0], vad) if options.speech_only else None
    return _finish(statics, options, speech if options.speech_only else None, False)


def normalise(features: np.ndarray, options: FeatureOptions) -> np.ndarray:
    """Return a float32 copy of finished frames (T, D), normalised as the options say, or raise Unusable."""
    if not len(features):
        raise Unusable(_NO_FRAMES)
    if features.ndim != 2:
        raise ValueError(f"need a matrix of frames; got the shape {features.shape}")
    features = np.array(features, np.float32, order="C")
    if not _survey(features)[0]:
        raise Unusable(_NOT_FINITE_FEATURES)
    return _normalised(features, options)


def _require_signal(statics: np.ndarray, not_finite: str) -> None:
    is_bounded, loudest = _survey(statics)
    if not is_bounded:
        raise Unusable(not_finite)
    if loudest < SILENT_LOG_ENERGY:
        raise Unusable(_SILENT)


def _require_change(statics: np.ndarray, options: FeatureOptions) -> None:
    if is_steady(statics[:, 0], options):
        raise Unusable("no speech frames: the level is steady, as of hiss, hum or a tone")


def _finish(
    statics: np.ndarray, options: FeatureOptions, speech: np.ndarray | None, was_filled: bool
) -> np.ndarray:
    """May change statics."""
    times = np.arange(len(statics)) if speech is None else _speech_times(speech)
    if options.keep_energy and not options.deltas and not options.speech_only:
        features = statics
    else:
        features = np.empty((len(times), options.dim), np.float32)
        padded = np.empty((len(statics) + 2 * _REACH + LANES, options.cepstra), np.float32)
        padded[:_REACH], padded[_REACH:][: len(statics)] = statics[0], statics
        padded[_REACH + len(statics) :] = statics[-1]
        rows = np.empty((3, simd.padded(options.cepstra)), np.float32)
        _stack(padded, times, _places(options), rows, features)
    counted = counted_frames(statics[:, 0], options, was_filled) if _pauses_matter(options) else None
    return _normalised(features, options, counted)


@lru_cache(maxsize=64)
def _places(options: FeatureOptions) -> np.ndarray:
    """options.columns, where each of the three parts fills whole vectors."""
    part, column = np.divmod(options.columns, options.cepstra)
    return (part * simd.padded(options.cepstra) + column).astype(unsigned)


def _pauses_matter(options: FeatureOptions) -> bool:
    """Whether the frames of pauses are kept, and would move the normalisation."""
    return options.normalise != "none" and not options.speech_only


def _normalised(
    features: np.ndarray, options: FeatureOptions, counted: np.ndarray | None = None
) -> np.ndarray:
    if options.normalise in ("mean", "mean_variance"):  # a speaker's mean is left to the recogniser
        measured = features if counted is None else features[counted]
        _standardise(
            features, measured, options.normalise == "mean_variance", *np.zeros((2, features.shape[1]))
        )
    return features


def _speech_times(speech: np.ndarray) -> np.ndarray:
    times = np.flatnonzero(speech)
    if not len(times):
        raise Unusable("no speech frames")
    if len(times) < MIN_SPEECH_FRAMES:
        raise Unusable(f"too short: {len(times)} speech frames, and {MIN_SPEECH_FRAMES} are needed")
    return times


@compiled(nogil=False, _nrt=False)  # too brief to be worth handing over the GIL
def _survey(frames: np.ndarray) -> tuple[bool, float]:
    """Whether all values are within MAX_MAGNITUDE, and the greatest of the first column."""
    values, inside, greatest = frames.flat, 0, -np.inf
    for i in range(frames.size):
        inside += abs(values[i]) < MAX_MAGNITUDE
    for t in range(len(frames)):
        greatest = frames[t, 0] if frames[t, 0] > greatest else greatest
    return inside == frames.size, greatest


@kernel
def _stack(
    padded: np.ndarray, times: np.ndarray, places: np.ndarray, rows: np.ndarray, features: np.ndarray
) -> None:
    """Fill features (len(times), len(places)) from statics and their differences, by way of rows (3, C').

    As Kaldi's add-deltas, on statics (T, C) whose end frames are repeated:

        Δ_t  = [−2 −1 0 1 2] / 10 · c_{t−2..t+2}
        ΔΔ_t = [4 4 1 −4 −10 −4 1 4 4] / 100 · c_{t−4..t+4}
    """
    values = rows.flat
    for i in range(len(times)):
        t = times[i] + _REACH
        for c in range(0, rows.shape[1], LANES):
            here, before, after = load(padded, (t, c)), load(padded, (t - 1, c)), load(padded, (t + 1, c))
            earlier, later = load(padded, (t - 2, c)), load(padded, (t + 2, c))
            outer = load(padded, (t - 4, c)) + load(padded, (t - 3, c))
            outer = outer + load(padded, (t + 3, c)) + load(padded, (t + 4, c))
            store(rows, (0, c), here)
            store(rows, (1, c), 0.1 * (after - before) + 0.2 * (later - earlier))
            store(rows, (2, c), 0.04 * (outer - before - after) + 0.01 * (earlier + later) - 0.1 * here)
        for d in range(len(places)):
            features[i, d] = values[places[d]]


@kernel
def _standardise(
    features: np.ndarray, measured: np.ndarray, variance_too: bool, mean: np.ndarray, scale: np.ndarray
) -> None:
    """Take the mean of measured (N, D) off features (T, D), and perhaps divide by its deviation, in place.

    mean and scale (D,) are scratch that starts as zeros.
    """
    frames, dim = measured.shape
    for t in range(frames):
        for d in range(dim):
            value = np.float64(measured[t, d])
            mean[d] += value
            scale[d] += value * value
    for d in range(dim):
        mean[d] /= frames
        variance = scale[d] / frames - mean[d] * mean[d]
        scale[d] = 1 / np.sqrt(variance) if variance_too and variance > MIN_DEVIATION**2 else 1.0
    for t in range(len(features)):
        for d in range(dim):
            features[t, d] = (features[t, d] - mean[d]) * scale[d]
