"""A simulated telephone-like channel: a room, an equaliser, a band-pass and coloured noise."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from pyfa.jit import kernel

EQUALISER_SECONDS = 0.032
# The slowest band-pass has died away to under float32's precision by then.
BAND_PASS_SECONDS = 0.064
HIGHEST_EDGE_HZ = 3700


@dataclass(frozen=True)
class Channel:
    decay_seconds: float  # for the room's tail to fall by 60 dB
    direct_to_tail_db: float
    gains_db: np.ndarray  # evenly spaced from zero to half the sample rate
    low_hz: float
    high_hz: float
    noise_pole: float
    snr_db: float


def random_channel(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Pass (N,) samples through a channel drawn from rng. Return float32 (N,) with the same peak."""
    return apply_channel(samples, rate, draw_channel(rng), rng)


def draw_channel(rng: np.random.Generator) -> Channel:
    return Channel(
        decay_seconds=rng.uniform(0.03, 0.25),
        direct_to_tail_db=rng.uniform(8, 25),
        gains_db=rng.normal(0, 5, 8),
        low_hz=rng.uniform(150, 450),
        high_hz=rng.uniform(2900, HIGHEST_EDGE_HZ),
        noise_pole=rng.uniform(0, 0.95),
        snr_db=rng.uniform(15, 35),
    )


def apply_channel(samples: np.ndarray, rate: int, channel: Channel, rng: np.random.Generator) -> np.ndarray:
    """As random_channel, for a given channel. rng draws the room's tail and the noise."""
    if rate <= 2 * HIGHEST_EDGE_HZ:
        raise ValueError(
            f"a simulated channel needs a sample rate above {2 * HIGHEST_EDGE_HZ} Hz; got {rate}"
        )
    samples = np.array(samples, np.float32)
    peak = _peak(samples)
    if not 0 < peak < np.inf:
        return samples

    # The three linear parts make one response, so the audio is filtered once.
    equaliser, room = _equaliser(channel, rate), _room(channel, rate, rng)
    size = fft.next_fast_len(len(room) + len(equaliser) + round(BAND_PASS_SECONDS * rate), real=True)
    band_pass = signal.butter(4, [channel.low_hz, channel.high_hz], "bandpass", fs=rate, output="zpk")
    gains = signal.freqz_zpk(*band_pass, fft.rfftfreq(size, 1 / rate), fs=rate)[1]
    response = fft.irfft(fft.rfft(room, size) * fft.rfft(equaliser, size) * gains, size)
    heard = signal.oaconvolve(samples, response.astype(np.float32))[len(equaliser) // 2 :][: len(samples)]

    noise = rng.standard_normal(len(heard), np.float32)
    _feed_back(noise, np.float32(channel.noise_pole))
    noise *= np.float32(np.sqrt(_energy(heard) / _energy(noise) / 10 ** (channel.snr_db / 10)))
    heard += noise
    heard *= peak / _peak(heard)
    return heard


@kernel
def _feed_back(samples: np.ndarray, pole: float) -> None:
    """y_t = x_t + pole y_{t−1}, in place."""
    for t in range(1, len(samples)):
        samples[t] += pole * samples[t - 1]


def _peak(samples: np.ndarray) -> np.float32:
    return np.maximum(samples.max(initial=0), -samples.min(initial=0))


def _room(channel: Channel, rate: int, rng: np.random.Generator) -> np.ndarray:
    length = round(channel.decay_seconds * rate)
    tail = rng.standard_normal(length) * 10 ** (-3 * np.arange(1, length + 1) / length)
    tail *= np.sqrt(10 ** (-channel.direct_to_tail_db / 10) / _energy(tail))
    return np.concatenate([[1.0], tail])


def _equaliser(channel: Channel, rate: int) -> np.ndarray:
    """A linear-phase filter whose gain in decibels runs straight from each given gain to the next."""
    half = round(EQUALISER_SECONDS * rate / 2)
    knots = np.linspace(0, half, len(channel.gains_db))
    gains = 10 ** (np.interp(np.arange(half + 1), knots, channel.gains_db) / 20)
    return np.roll(np.fft.irfft(gains), half)


def _energy(samples: np.ndarray) -> float:
    return float(np.square(samples).sum())
