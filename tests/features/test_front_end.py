import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from pyfa.features import Unusable, VadOptions, extract, finish, normalise, resample, speech_frames
from pyfa.features.cepstra import static_cepstra
from pyfa.features.detector import Detection

ALL_SPEECH = Detection(np.zeros(1), np.ones(1, bool))
VAD = VadOptions(gaussians=2, alpha=2.0, quiet_db=0.0)


def test_deltas_come_first_then_speech_frames_then_normalisation(front_end, voice):
    every = extract(voice(), *front_end("speaker", speech_only=False, normalise="none"), 0)
    kept = extract(voice(), *front_end("speaker", normalise="none"), 0).astype(float)
    assert 0.4 * len(every) < len(kept) < 0.9 * len(every)
    assert (kept[:, None] == every).all(axis=2).any(axis=1).all()
    features = extract(voice(), *front_end("speaker"), 0)
    assert features.dtype == np.float32
    assert_allclose(features, (kept - kept.mean(axis=0)) / kept.std(axis=0), atol=1e-5)


def test_mean_normalisation_leaves_the_variance(front_end, bursts):
    raw = extract(bursts(), *front_end("asr", normalise="none"), 0).astype(float)
    assert_allclose(extract(bursts(), *front_end("asr"), 0), raw - raw.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("task", ["asr", "speaker"])
def test_loudness_and_memory_layout_do_not_matter(front_end, voice, task):
    expected = extract(voice(), *front_end(task), 0)
    stereo = np.stack([voice(), 0 * voice()], axis=1).astype(np.float32)
    for samples in voice() / 100, voice().astype(np.int16), stereo[:, 0]:
        assert_allclose(extract(samples, *front_end(task), 0), expected, atol=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"type": "mfcc"}, {"sample_rate": 7000}, {"frame_length_ms": 30.0}, {"frame_shift_ms": 5.0},
        {"window": "povey"}, {"preemphasis": 0.5}, {"dither": 1.0}, {"filters": 30}, {"low_hz": 100.0},
        {"high_hz": -100.0}, {"cepstra": 15}, {"lifter": 22.0}, {"keep_energy": True}, {"deltas": False},
        {"delta_deltas": 0}, {"speech_only": False}, {"normalise": "mean"},
    ],
    ids=str,
)  # fmt: skip
def test_every_option_changes_the_features(front_end, voice, changes):
    usual = extract(voice(), *front_end("speaker", normalise="none"), 0)
    options, vad = front_end("speaker", **{"normalise": "none"} | changes)
    changed = extract(voice(), options, vad, 0)
    assert changed.shape[1] == options.dim
    assert changed.shape != usual.shape or np.abs(changed - usual).max() > 0.01


@pytest.mark.parametrize("task", ["asr", "speaker"])
def test_ready_made_frames_give_what_their_audio_gives(front_end, voice, task):
    (options, vad), samples = front_end(task), voice()
    expected = extract(samples, options, vad, 0, detection=ALL_SPEECH)
    assert_array_equal(finish(static_cepstra(samples, options), options, vad), expected)
    raw = extract(samples, *front_end(task, normalise="none"), 0, detection=ALL_SPEECH)
    assert_array_equal(normalise(raw, options), expected)
    assert np.abs(raw.mean(axis=0)).max() > 1  # the input is left as it was


def test_a_given_mask_replaces_the_detector(front_end, bursts):
    options, vad = front_end("asr", speech_only=True, deltas=False, normalise="none")
    statics = static_cepstra(bursts(), options)
    mask = (np.arange(len(statics)) < 15).astype(np.float32)
    assert_array_equal(finish(statics, options, vad, mask), statics[:15])
    with pytest.raises(ValueError, match="but there are 198 frames"):
        finish(statics, options, vad, mask[1:])
    with pytest.raises(ValueError, match="13 cepstra"):
        finish(statics[:, 1:], options, vad)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_unusable_ready_made_frames_are_named(front_end, value):
    options, vad = front_end("asr")
    frames = np.ones((20, 13))
    frames[-1, -1] = value
    for bad, reason in (frames, "non-finite features"), (np.empty((0, 0)), "no frames"):
        with pytest.raises(Unusable, match=reason):
            finish(bad, options, vad)
        with pytest.raises(Unusable, match=reason):
            normalise(bad, options)


def test_dither_follows_its_seed(front_end, bursts):
    first, again, other = (extract(bursts(), *front_end("asr", dither=1.0), seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"high_hz": 4001.0}, "above half the sample_rate"),
        ({"high_hz": -3990.0}, "must be below high_hz"),
        ({"frame_shift_ms": 30.0}, "longer than frame_length_ms"),
        ({"cepstra": 24}, "more than filters"),
        ({"keep_energy": False}, "12 static columns"),
        ({"filters": 200}, "covers no frequency bin"),
    ],
)
def test_options_that_clash_are_refused(front_end, changes, message):
    with pytest.raises(ValueError, match=message):
        front_end("asr", **changes)


def test_a_warp_needs_its_knees_inside_the_band(front_end, bursts):
    with pytest.raises(ValueError, match="needs low_hz below 100"):
        extract(bursts(), *front_end("speaker"), 0, warp=0.9)


def test_the_options_load_without_numba(request):
    code = "import sys, pyfa.features.options; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath).returncode == 0


@pytest.mark.parametrize("dither", [0.0, 1.0])
@pytest.mark.parametrize("task", ["asr", "speaker"])
@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(8000), "digital silence"),
        (np.full(8000, 20000.3), "digital silence"),
        (resample(np.full(16000, 8.0), 16000, 8000), "digital silence"),  # A-law's silence
        (np.zeros(0), "too short"),
        (np.arange(80.0), "too short: 10 ms"),
        (np.insert(np.arange(8000.0), 4000, np.nan), "non-finite"),
        (np.insert(np.arange(8000.0), 4000, -np.inf), "non-finite"),
        (np.insert(np.arange(8000.0), 4000, 1e30), "non-finite"),
    ],
)
def test_unusable_audio_is_named(front_end, task, dither, samples, reason):
    with pytest.raises(Unusable, match=reason):
        extract(samples, *front_end(task, dither=dither), 0)


def test_a_steady_tone_or_a_click_is_not_enough_speech(front_end):
    with pytest.raises(Unusable, match="no speech frames"):
        extract(1000 * np.sin(2 * np.pi * np.arange(8000) / 8), *front_end("speaker"), 0)
    click = np.random.default_rng(0).normal(0, 5, 8000)
    click[4000:4100] *= 1000
    with pytest.raises(Unusable, match="speech frames, and 10 are needed"):
        extract(click, *front_end("speaker"), 0, detection=ALL_SPEECH)


@pytest.mark.parametrize("gap", [np.zeros(40000), np.random.default_rng(0).normal(0, 1e-2, 40000)])
def test_digital_zeros_do_not_turn_pauses_into_speech(front_end, bursts, gap):
    padded = np.concatenate([gap, bursts()[:4800], gap, bursts()[4800:]])
    plain = extract(bursts(), *front_end("speaker"), 0, detection=ALL_SPEECH)
    assert_allclose(extract(padded, *front_end("speaker"), 0, detection=ALL_SPEECH), plain, atol=1e-3)
    assert np.isfinite(extract(padded, *front_end("asr"), 0)).all()


@given(
    samples=arrays(np.float32, st.integers(0, 1500), elements=st.floats(width=32)),
    task=st.sampled_from(["asr", "speaker"]),
)
def test_any_samples_give_finite_features_or_a_reason(front_end, samples, task):
    try:
        features = extract(samples, *front_end(task, normalise="mean_variance"), 0)
    except Unusable:
        return
    assert len(features)
    assert np.isfinite(features).all()


def planted_energy(seed, share):
    rng = np.random.default_rng(seed)
    is_speech = rng.random(2000) < share
    return np.where(is_speech, rng.normal(20, 1.5, 2000), rng.normal(10, 0.7, 2000)), is_speech


@pytest.mark.parametrize("share", [0.03, 0.3, 0.9])
def test_the_threshold_is_the_loud_gaussians_mean_less_alpha_deviations(share):
    energy, is_speech = planted_energy(0, share)
    loud = energy[is_speech]
    for alpha in 0.0, 2.0:
        found = speech_frames(energy, VadOptions(2, alpha, 0.0))
        assert not found[~is_speech].any()
        assert found.sum() == pytest.approx((loud > loud.mean() - alpha * loud.std()).sum(), rel=0.05)


@pytest.mark.parametrize(("noise_db", "kept_from_db"), [(-60, -30), (-28, -20)])
def test_quiet_speech_is_kept_unless_it_is_near_the_noise(noise_db, kept_from_db):
    decibels = np.r_[np.full(500, noise_db), np.arange(noise_db + 0.5, 0), np.zeros(500)]
    found = speech_frames(decibels * np.log(10) / 10, VadOptions(2, 1.0, 30.0))
    assert_array_equal(found, decibels > kept_from_db)


def test_a_third_gaussian_sets_a_middle_level_aside():
    energy = np.random.default_rng(0).normal(np.repeat([8, 16, 22], 500), 0.5)
    assert speech_frames(energy, VAD)[500:1000].all()
    assert not speech_frames(energy, VadOptions(3, 2.0, 0.0))[:1000].any()


@given(seed=st.integers(0, 1000), shift=st.floats(-100, 100))
def test_speech_frames_ignore_a_shift(seed, shift):
    energy, _ = planted_energy(seed, 0.4)
    energy[:500] = -15.9
    assert_array_equal(speech_frames(energy + shift, VAD), speech_frames(energy, VAD))


@pytest.mark.parametrize("energy", [[], [3.0], [3.0] * 50])
def test_nothing_stands_out_of_a_flat_energy(energy):
    assert_array_equal(speech_frames(np.array(energy), VAD), np.zeros(len(energy), bool))


@pytest.mark.parametrize("rate", [11025, 16000, 20000, 44100])
def test_resampling_keeps_the_band_in_time_and_drops_the_rest(rate):
    def tone(hertz, rate):
        return 10000 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    result = resample(tone(3400, rate) + tone(4600, rate), rate, 8000)
    assert (result.dtype, result.shape) == (np.float32, (8000,))
    assert_allclose(result[200:-200], tone(3400, 8000)[200:-200], atol=12)  # 0.01 dB
