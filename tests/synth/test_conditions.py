import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyfa.features.surroundings import long_spectra, ripples
from pyfa.synth.conditions import Condition, draw_condition, draw_response, filtered
from pyfa.synth.excerpts import alike_excerpts
from pyfa.synth.sounds import SOUNDS


@pytest.mark.parametrize("sound", SOUNDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), rate=st.sampled_from([8000, 16000]))
def test_a_sound_is_finite_and_not_silent(sound, seed, rate):
    samples = sound(2 * rate, rate, np.random.default_rng(seed))
    assert samples.shape == (2 * rate,)
    assert 0 < samples.std() < np.inf


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_a_condition_changes_speech_and_keeps_its_length_and_level(voice, seed):
    rng = np.random.default_rng(seed)
    heard = draw_condition(8000, rng).apply(voice(), rng)
    assert heard.shape == voice().shape
    assert 0.4 < heard.std() / voice().std() < 1.5
    assert np.corrcoef(heard, voice())[0, 1] < 0.9999


def test_noise_is_added_at_its_level(voice):
    noise = np.random.default_rng(0).normal(0, 0.1, 5000).astype(np.float32)
    heard = Condition(np.ones(1, np.float32), noise, 0, 0).apply(voice(), np.random.default_rng(0))
    assert np.std(heard - voice()) / voice().std() == pytest.approx(0.1, rel=0.05)


def test_ripples_match_in_one_room_and_not_in_two(voice):
    rooms = [draw_response(8000, True, False, np.random.default_rng(seed)) for seed in (1, 2)]

    def ripple(speaker, room):
        return ripples(long_spectra(filtered(voice(speaker, seconds=10), rooms[room]), 8000))[0]

    assert np.corrcoef(ripple(0, 0), ripple(1, 0))[0, 1] > 0.5
    assert abs(np.corrcoef(ripple(0, 0), ripple(0, 1))[0, 1]) < 0.25


def test_alike_excerpts_are_about_as_long_as_asked(voice):
    excerpts = alike_excerpts(
        [voice(own, seconds=8) for own in range(3)], 16000, 8000, np.random.default_rng(0)
    )
    assert len({len(own) for own in excerpts}) == 1
    assert 12000 < len(excerpts[0]) < 22000
