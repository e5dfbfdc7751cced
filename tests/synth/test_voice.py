from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from pyfa.synth.articulation import GROUPS, Tracks, articulate, draw_speaker
from pyfa.synth.phones import DIGITS, PAUSE, PHONES, babble_phones, digit_phones
from pyfa.synth.voice import VOWEL_RMS, add_noise, render, speak

FORMANTS = [600.0, 1200.0, 2500.0]


def held(sources, rate, pitch_hz=100.0, frication_hz=3000.0):
    """Three seconds of one gesture."""
    rng = np.random.default_rng(0)
    speaker = replace(draw_speaker("man", rng), tract_scale=1.0, upper_formants=np.array([3500.0, 4500.0]))
    ones = np.ones(300)
    tracks = Tracks(
        pitch_hz * ones, np.outer(ones, FORMANTS), frication_hz * ones, 0 * ones, np.outer(ones, sources)
    )
    return render(speaker, tracks, rate, rng)


@pytest.mark.parametrize("rate", [8000, 20000])
def test_linear_prediction_finds_the_formants_of_a_whisper(rate):
    samples = signal.resample_poly(held([0, 1, 0], rate).astype(float), 8000, rate)
    lags = np.array([samples[: len(samples) - lag] @ samples[lag:] for lag in range(11)])
    poles = np.roots([1, *-linalg.solve_toeplitz(lags[:-1], lags[1:])])
    found = np.sort(np.angle(poles[(poles.imag > 0) & (abs(poles) > 0.85)])) * 8000 / (2 * np.pi)
    assert found[:3] == pytest.approx(FORMANTS, rel=0.03)


@pytest.mark.parametrize("pitch_hz", [97.0, 213.0, 330.0])
def test_a_vowel_has_only_the_harmonics_of_its_pitch(pitch_hz):
    hz, power = signal.periodogram(held([1, 0, 0], 20000, pitch_hz), 20000, "hann")
    harmonic = abs(hz - pitch_hz * np.rint(hz / pitch_hz)) < 2
    assert power[harmonic].sum() > 0.98 * power.sum()
    assert power[abs(hz - pitch_hz) < 2].sum() > 0.01 * power.sum()


def test_frication_peaks_at_its_centre():
    hz, power = signal.welch(held([0, 0, 1], 20000, frication_hz=4800), 20000, nperseg=64)
    assert hz[power.argmax()] == pytest.approx(4800, abs=400)


@pytest.mark.parametrize("rate", [8000, 20000])
@pytest.mark.parametrize("sources", np.eye(3).tolist())
def test_each_source_has_the_stated_level(sources, rate):
    assert held(sources, rate).std() == pytest.approx(VOWEL_RMS, rel=0.15)


def test_noise_has_the_stated_level():
    noise = add_noise(np.zeros(50_000, np.float32), 20, np.random.default_rng(0))
    assert noise.std() == pytest.approx(VOWEL_RMS / 10, rel=0.02)


def test_resonances_and_pitch_rise_from_men_to_women_to_children():
    rng = np.random.default_rng(0)
    means = []
    for group in ("man", "woman", "girl"):
        said = [articulate(draw_speaker(group, rng), ["AA"], rng) for _ in range(40)]
        means.append(np.mean([(tracks.formants_hz.mean(), tracks.pitch_hz.mean()) for tracks in said], 0))
    assert (np.diff(np.log(means), axis=0) > 0.07).all()


@given(st.sampled_from(list(GROUPS)), st.lists(st.sampled_from(list(PHONES)), min_size=1), st.integers(0))
def test_any_phones_give_finite_samples_that_follow_the_seed(group, phones, seed):
    first, second = (
        speak(draw_speaker(group, rng), phones, 8000, rng)
        for rng in (np.random.default_rng(seed), np.random.default_rng(seed))
    )
    assert first.dtype == np.float32
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


@given(st.lists(st.sampled_from(list(DIGITS)), min_size=1), st.integers(0))
def test_a_digit_string_holds_its_digits_between_pauses(words, seed):
    phones = digit_phones(words, np.random.default_rng(seed))
    assert phones[0] == phones[-1] == PAUSE
    assert [phone for phone in phones if phone != PAUSE] == " ".join(map(DIGITS.get, words)).split()


def test_babble_lasts_about_as_long_as_asked():
    phones = babble_phones(20, np.random.default_rng(0))
    assert 20 <= sum(gesture.milliseconds for phone in phones for gesture in PHONES[phone]) / 1000 < 22


def test_a_rate_with_no_whole_frame_is_refused():
    with pytest.raises(ValueError, match="multiple of 100"):
        held([1, 0, 0], 22050)
