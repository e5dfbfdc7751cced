"""What surrounds the speech (zeros, long pauses, beeps) must not change the speech's features."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pyfa.features import Unusable, extract

RATE, SHIFT = 8000, 80


def hiss(seconds, deviation=20.0):
    return np.random.default_rng(1).normal(0, deviation, round(seconds * RATE))


def tone(hertz, seconds):
    time = np.arange(round(seconds * RATE)) / RATE
    return sum(3000 * np.sin(2 * np.pi * own * time) for own in hertz) + hiss(seconds)


def features_inside(padding, speech, options, vad):
    """The frames that `speech` has between two paddings, less those whose deltas reach the joins."""
    frames = extract(np.concatenate([padding, speech, padding]), options, vad, 0)
    first = len(padding) // SHIFT
    return frames[first + 8 : first + len(speech) // SHIFT - 10]


@pytest.mark.parametrize("normalise", ["mean", "mean_variance"])
@pytest.mark.parametrize("deviation", [0.0, 0.5, 20.0], ids=["zeros", "dither", "room"])
def test_the_length_of_a_long_pause_does_not_matter(front_end, bursts, normalise, deviation):
    options, vad = front_end("asr", normalise=normalise)
    speech = np.concatenate([bursts(), hiss(0.25)])
    brief, long = (features_inside(hiss(seconds, deviation), speech, options, vad) for seconds in (1.5, 20))
    assert_allclose(long[:, 0], brief[:, 0], atol=0.02)
    assert np.abs(long - brief).mean() < 0.05 * brief.std()


def test_zeros_become_the_recordings_own_quiet(front_end, bursts):
    plain = extract(bursts(), *front_end("asr"), 0)[:, 0]
    padded = extract(np.concatenate([np.zeros(RATE), bursts()]), *front_end("asr"), 0)[:, 0]
    assert len(padded) == len(plain) + 100
    assert np.ptp(padded) == pytest.approx(np.ptp(plain), abs=0.2)  # zeros lie 25 below the quiet
    assert padded[:100].max() < np.median(padded[100:120])


def test_unnormalised_features_keep_their_zeros(front_end, bursts):
    padded = np.concatenate([np.zeros(RATE), bursts()])
    energy = extract(padded, *front_end("asr", normalise="none"), 0)[:, 0]
    assert_allclose(energy[:90], np.log(np.finfo(np.float32).eps), rtol=1e-5)


@pytest.mark.parametrize("task", ["asr", "speaker"])
@given(deviation=st.floats(2, 5000), seconds=st.floats(0.6, 5), hum=st.booleans())
def test_hiss_or_hum_alone_has_no_speech(front_end, task, deviation, seconds, hum):
    samples = hiss(seconds, deviation) + hum * tone((100,), seconds)
    with pytest.raises(Unusable, match="the level is steady"):
        extract(samples, *front_end(task), 0)
