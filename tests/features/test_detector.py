"""Speech against other sound. The sounds here are made otherwise than those that trained the detector."""

import importlib
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyfa.features import Unusable, detector, extract, resample, speech_frames
from pyfa.features.cepstra import static_cepstra
from pyfa.io.audio import read_audio
from pyfa.paths import ROOT

RATE = 8000


def chord(hertz, seconds, decay=0.0):
    times = np.arange(int(seconds * RATE)) / RATE
    return np.sin(2 * np.pi * np.outer(hertz, times)).sum(axis=0) * np.exp(-decay * times)


def other_sounds():
    rng, gap = np.random.default_rng(0), np.zeros(RATE // 10)
    keys = (697, 1209), (770, 1336), (852, 1477), (941, 1336)
    clicks = np.zeros(2 * RATE)
    clicks[:: RATE // 7] = 5
    return {
        "beep": chord([1000], 0.5),
        "short beep": chord([1000], 0.08),
        "ringing": chord([440, 480], 2),
        "keypad": np.concatenate([part for key in keys for part in (chord(key, 0.12), gap)]),
        "chime": np.concatenate([chord([own, 2.76 * own], 0.6, 5) for own in (659, 523, 587, 392)]),
        "tune": np.concatenate([chord(np.arange(1, 7) * own, 0.3, 3) for own in rng.uniform(150, 500, 12)]),
        "clicks": clicks,
        "bursts": np.concatenate([part for _ in range(5) for part in (rng.normal(size=RATE // 5), gap, gap)]),
    }


SOUNDS = other_sounds()


def with_hiss(*parts):
    joined = np.concatenate([np.zeros(RATE // 2), *parts, np.zeros(RATE // 2)])
    return joined + np.random.default_rng(0).normal(0, 3, len(joined))


@pytest.mark.parametrize("name", SOUNDS)
def test_a_file_of_other_sound_is_refused(front_end, name):
    with pytest.raises(Unusable, match="no speech"):
        extract(with_hiss(4000 * SOUNDS[name]), *front_end("speaker"), 0)


@pytest.mark.parametrize("loudness", [500, 8000])
@pytest.mark.parametrize("name", SOUNDS)
def test_other_sound_beside_speech_adds_no_frame(front_end, voice, name, loudness):
    sound, pause, settings = (
        loudness * SOUNDS[name],
        np.zeros(RATE // 2),
        front_end("speaker", normalise="none"),
    )
    alone = extract(with_hiss(0 * sound, pause, voice(seconds=4)), *settings, 0)
    beside = extract(with_hiss(sound, pause, voice(seconds=4)), *settings, 0)
    assert len(beside) > 0.93 * len(alone)
    distances = np.linalg.norm(beside[:, None] - alone, axis=2).min(axis=1)
    assert np.mean(distances > 1e-3) < 0.04


def test_a_long_recording_is_the_same_in_blocks(voice, monkeypatch):
    whole = detector._detected(voice(seconds=6))
    monkeypatch.setattr(detector, "_BLOCK_FRAMES", 50)
    assert_allclose(detector._detected(voice(seconds=6)).odds, whole.odds, atol=1e-3)


def test_detections_are_remembered_by_content_until_the_room_is_used(voice, monkeypatch):
    monkeypatch.setattr(detector, "_remembered", detector._Memory(600))
    samples = voice(seconds=3)
    first = detector.detect(samples, RATE)
    assert detector.detect(samples.copy(), RATE) is first
    assert len(detector.detect(samples, 2 * RATE).odds) < len(first.odds)
    assert not np.array_equal(detector.detect(samples[::-1], RATE).odds, first.odds)
    assert detector.detect(samples, RATE) is not first


def test_the_level_is_that_of_the_loudest_band_within_a_second():
    for frames in 1, 30, 101, 400:
        bands = np.random.default_rng(frames).normal(0, 2, (frames, 48)).astype(np.float32)
        level = np.array([bands[max(0, t - 50) : t + 51].max() for t in range(frames)])
        assert_allclose(detector.levelled(bands), (bands - level[:, None]).clip(-15) * 4 / 15 + 2, atol=1e-5)


def test_a_long_stretch_of_faint_odds_is_speech_and_a_moment_of_them_is_not(monkeypatch):
    for frames, is_speech in (20, False), (200, True):
        monkeypatch.setattr(
            detector, "_odds", lambda inputs, n=frames: np.where(np.arange(len(inputs)) < n, 3, -9)
        )
        assert detector._detected(np.ones(30 * RATE)).is_speech.any() == is_speech


def test_neither_the_level_nor_the_rate_matters(voice):
    usual = detector.detect(voice(), RATE).is_speech
    assert usual.mean() > 0.6
    assert np.mean(detector.detect(resample(voice() / 30, RATE, 22050), 22050).is_speech == usual) > 0.95


def test_clean_real_speech_keeps_the_frames_that_its_energy_chooses(front_end, corpora):
    options, vad = front_end("speaker")
    for pattern, share in ("LibriSpeech/test-clean/*/*/*.ogg", 0.995), ("speechocean762/WAVE/*/*.ogg", 0.96):
        files = sorted(corpora.glob(pattern))
        recordings = [read_audio(path).samples[:, 0] for path in files[:: len(files) // 25]]
        by_energy = sum(speech_frames(static_cepstra(own, options)[:, 0], vad).sum() for own in recordings)
        assert sum(len(extract(own, options, vad, 0)) for own in recordings) > share * by_energy


def test_the_training_gradient_is_the_slope_of_the_loss(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/speech_detector")
    monkeypatch.delitem(sys.modules, "network", raising=False)
    network, rng = importlib.import_module("network"), np.random.default_rng(0)
    weights = [own.astype(float) for own in network.random_weights(rng)]
    inputs, labels = rng.normal(size=(60, 48)), rng.integers(-1, 2, 60)
    _, slopes = network.gradients(weights, inputs, labels)
    for index, slope in enumerate(slopes):
        step = 1e-7 * rng.normal(size=np.shape(slope))
        up, down = ([*weights[:index], weights[index] + own, *weights[index + 1 :]] for own in (step, -step))
        change = network.gradients(up, inputs, labels)[0] - network.gradients(down, inputs, labels)[0]
        assert change / 2 == pytest.approx(np.sum(slope * step), rel=1e-3)
