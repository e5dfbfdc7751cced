from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from pyfa.features.channel import Channel, apply_channel, draw_channel, random_channel

RATE = 8000
ONLY_BAND_PASS = Channel(0.1, 300, np.zeros(8), 150, 3700, 0.0, 300)


def heard(samples, **changes):
    return apply_channel(samples, RATE, replace(ONLY_BAND_PASS, **changes), np.random.default_rng(0))


def response(**changes):
    """To an impulse at sample 200. One second long, so bin k of its FFT is k hertz."""
    return heard(signal.unit_impulse(RATE, 200), **changes).astype(float)


def decibels(power):
    return 10 * np.log10(power)


def test_the_band_pass_is_a_causal_butterworth(bursts):
    expected = signal.lfilter(*signal.butter(4, [300, 3000], "bandpass", fs=RATE), bursts())
    expected *= np.abs(bursts()).max() / np.abs(expected).max()
    assert_allclose(heard(bursts(), low_hz=300, high_hz=3000), expected, atol=0.05)


def test_the_equaliser_passes_through_its_gains():
    gains = np.array([2.0, -6, 5, 0, 9, -4, 3, 1])
    hertz = np.arange(200, 3600)
    ratio = np.fft.rfft(response(gains_db=gains))[hertz] / np.fft.rfft(response())[hertz]
    error = decibels(np.abs(ratio) ** 2) - np.interp(hertz, np.linspace(0, 4000, 8), gains)
    assert np.abs(error - error.mean()).max() < 0.4


def test_the_rooms_tail_has_its_energy_and_decay():
    direct, wet = response(), response(decay_seconds=0.25, direct_to_tail_db=12)
    tail = wet * direct[200] / wet[200] - direct
    assert decibels((direct @ direct) / (tail @ tail)) == pytest.approx(12, abs=0.5)
    early, late = tail[300:800], tail[1300:1800]  # half the decay time apart
    assert decibels((early @ early) / (late @ late)) == pytest.approx(30, abs=2)


def test_the_noise_has_its_level_and_pole(bursts):
    clean, noisy = heard(bursts()), heard(bursts(), snr_db=20, noise_pole=0.8)
    clean *= (noisy @ clean) / (clean @ clean)
    noise = noisy - clean
    assert decibels((clean @ clean) / (noise @ noise)) == pytest.approx(20, abs=0.1)
    assert (noise[1:] @ noise[:-1]) / (noise @ noise) == pytest.approx(0.8, abs=0.02)


def test_draws_fill_the_protocols_ranges():
    rng = np.random.default_rng(0)
    channels = [draw_channel(rng) for _ in range(1000)]
    ranges = {
        "decay_seconds": (0.03, 0.25), "direct_to_tail_db": (8, 25), "low_hz": (150, 450),
        "high_hz": (2900, 3700), "noise_pole": (0, 0.95), "snr_db": (15, 35),
    }  # fmt: skip
    for name, (low, high) in ranges.items():
        values = [getattr(channel, name) for channel in channels]
        assert_allclose([min(values), max(values)], [low, high], atol=(high - low) / 100)
    assert np.std([channel.gains_db for channel in channels]) == pytest.approx(5, abs=0.15)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_channel_follows_its_seed_and_keeps_length_and_peak(bursts, rate):
    samples = bursts(rate)
    first, again, other = (random_channel(samples, rate, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert (first.dtype, first.shape) == (np.float32, samples.shape)
    assert np.abs(first).max() == pytest.approx(np.abs(samples).max())


@pytest.mark.parametrize("length", [0, 100])
def test_silence_stays_silent(length):
    assert_array_equal(random_channel(np.zeros(length), RATE, np.random.default_rng(0)), np.zeros(length))
