"""Sound from articulation: pulses and noise, filtered frame by frame in the frequency domain."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from pyfa.synth.articulation import FRAMES_PER_SECOND, Speaker, Tracks, articulate

VOWEL_RMS = 0.04  # of full scale, at average loudness
_BANDWIDTHS_HZ = (80.0, 100.0, 150.0)
_TUBE_POLES = 30
_BLOCK_SAMPLES = 10_000  # keeps the spectra in the cache


def speak(speaker: Speaker, phones: Sequence[str], sample_rate: int, rng: np.random.Generator) -> np.ndarray:
    """One utterance without noise: float32 samples on the scale of ±1."""
    loudness = np.float32(rng.lognormal(0, 0.3))
    return loudness * render(speaker, articulate(speaker, phones, rng), sample_rate, rng)


def add_noise(samples: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise, `snr_db` below a vowel of average loudness."""
    return samples + np.float32(VOWEL_RMS * 10 ** (-snr_db / 20)) * _white_noise(len(samples), rng)


def render(speaker: Speaker, tracks: Tracks, sample_rate: int, rng: np.random.Generator) -> np.ndarray:
    """Synthesise T frames of tracks as T·hop samples, by overlap-add of

    Y_t(f) = voicing_t · glottis(f) tract_t(f) P_t(f)
             + sqrt(aspiration_t² tract_t(f)² + frication_t² constriction_t(f)²) N_t(f)

    where P and N are the short-time spectra of a pulse train and of white noise, and each of the three
    filters has unit mean power.
    """
    if sample_rate % FRAMES_PER_SECOND:
        raise ValueError(f"the sample rate must be a multiple of {FRAMES_PER_SECOND}; got {sample_rate}")
    hop = sample_rate // FRAMES_PER_SECOND
    hz = fft.rfftfreq(3 * hop, 1 / sample_rate).astype(np.float32)
    upper_tract = _upper_tract_power(speaker, hz)
    glottis = hz**2 / (hz**2 + 100**2) / (1 + (hz / np.float32(speaker.tilt_hz)) ** 2)
    formants, centres = tracks.formants_hz.astype(np.float32), tracks.frication_hz[:, None].astype(np.float32)
    bandwidths = np.outer(speaker.damping * (1 + 1.5 * tracks.nasality), _BANDWIDTHS_HZ).astype(np.float32)
    powers = (VOWEL_RMS * tracks.sources.T[:, :, None]).astype(np.float32) ** 2

    # Windows of two hops, which add up to 1, padded to three so that the filters have room to ring.
    window = np.zeros(3 * hop, np.float32)
    window[hop // 2 : hop // 2 + 2 * hop] = np.hanning(2 * hop + 1)[:-1]
    pulses = np.pad(_pulse_train(tracks.pitch_hz / sample_rate, hop), hop)
    pulses, noise = (sliding_window_view(x, 3 * hop)[::hop] for x in (pulses, _white_noise(len(pulses), rng)))

    samples = np.zeros((len(pulses) + 2, hop), np.float32)
    block_frames = max(1, _BLOCK_SAMPLES // hop)
    for start in range(0, len(pulses), block_frames):
        block = slice(start, start + block_frames)
        tract = upper_tract
        for number in range(3):
            tract = tract * _resonance_power(
                hz, formants[block, number, None], bandwidths[block, number, None]
            )
        constriction = (hz / centres[block]) ** 2 * _resonance_power(
            hz, centres[block], 0.35 * centres[block]
        )
        voicing, aspiration, frication = powers[:, block]
        unvoiced = _with_power(tract, aspiration) + _with_power(constriction, frication)
        spectra = np.sqrt(_with_power(tract * glottis, voicing)) * fft.rfft(pulses[block] * window)
        spectra += np.sqrt(unvoiced) * fft.rfft(noise[block] * window)
        for shift, third in enumerate(np.hsplit(fft.irfft(spectra, 3 * hop), 3)):
            samples[start + shift : start + shift + len(third)] += third
    return samples[1:-1].ravel()


def _resonance_power(hz: np.ndarray, centre: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
    """|H(f)|² of a pair of poles, 1 at f = 0."""
    squared = hz**2 / centre**2
    return 1 / ((1 - squared) ** 2 + squared * (bandwidth / centre) ** 2)


def _upper_tract_power(speaker: Speaker, hz: np.ndarray) -> np.ndarray:
    """The resonances that never move: the speaker's F4 and F5, and above them a uniform tube's."""
    quarter_wave = 500 * speaker.tract_scale
    tube = quarter_wave * (2 * np.arange(6, _TUBE_POLES + 1) - 1)
    fixed = np.concatenate([speaker.upper_formants, tube])[:, None]
    power = _resonance_power(hz, fixed, speaker.damping * fixed**2 / (120 * quarter_wave)).prod(axis=0)
    # The tube's remaining poles, to first order. Without them the spectrum would fall far too fast.
    return (power * np.exp((hz / quarter_wave) ** 2 / (2 * _TUBE_POLES))).astype(np.float32)


def _with_power(shape: np.ndarray, power: np.ndarray) -> np.ndarray:
    return shape * (power / shape.mean(axis=1, keepdims=True))


def _white_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """Unit variance. Uniform is quicker to draw than Gaussian, and the same once filtered."""
    return (rng.random(count, np.float32) - 0.5) * 12**0.5


def _pulse_train(cycles_per_sample: np.ndarray, hop: int) -> np.ndarray:
    """Pulses of about unit power. Each is shared between two samples, so periods need not be whole."""
    length = len(cycles_per_sample) * hop
    phase = np.concatenate([[0], np.cumsum(cycles_per_sample * hop)])
    times = np.interp(np.arange(phase[-1]), phase, np.arange(len(phase)) * hop)
    whole = np.minimum(times.astype(int), length - 2)
    height = cycles_per_sample[whole // hop] ** -0.5
    pulses = np.zeros(length, np.float32)
    pulses[whole] = height * (1 - times % 1)
    pulses[whole + 1] = height * (times % 1)
    return pulses
