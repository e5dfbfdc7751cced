import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyfa.features import extract
from pyfa.features.cepstra import LANES, _floored_log, static_cepstra
from pyfa.io.archive import Entry, read_entries
from pyfa.io.audio import write_audio

EPSILON = 1.1920929e-7


def plain_cepstra(samples, o):
    """One frame at a time, in double precision."""
    length, shift = (round(o.sample_rate * ms / 1000) for ms in (o.frame_length_ms, o.frame_shift_ms))
    size = 2 ** int(np.ceil(np.log2(length)))
    scale = (lambda hz: 2595 * np.log10(1 + hz / 700)) if o.type == "mfcc" else (lambda hz: hz)
    high = o.high_hz if o.high_hz > 0 else o.sample_rate / 2 + o.high_hz
    edges = np.linspace(scale(o.low_hz), scale(high), o.filters + 2)
    bins = scale(np.fft.rfftfreq(size, 1 / o.sample_rate))
    bank = np.array([np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in range(o.filters)])
    window = np.hamming(length) if o.window == "hamming" else np.hanning(length) ** 0.85
    rows = []
    for start in range(0, len(samples) - length + 1, shift):
        frame = samples[start : start + length] - samples[start : start + length].mean()
        emphasised = frame - o.preemphasis * np.append(frame[0], frame[:-1])
        power = np.abs(np.fft.rfft(emphasised * window, size)) ** 2
        row = scipy.fft.dct(np.log(np.maximum(bank @ power, EPSILON)), norm="ortho")[: o.cepstra]
        if o.lifter:
            row *= 1 + o.lifter / 2 * np.sin(np.pi * np.arange(o.cepstra) / o.lifter)
        rows.append([np.log(max(frame @ frame, EPSILON)), *row[1:]])
    return np.array(rows)


def plain_differences(statics, taps):
    padded = np.pad(statics, ((len(taps) // 2,) * 2, (0, 0)), mode="edge")
    return np.array([np.correlate(column, taps) for column in padded.T]).T


def plain_dynamics(statics):
    taps = np.arange(-2, 3) / 10
    return plain_differences(statics, taps), plain_differences(statics, np.convolve(taps, taps))


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("asr", {}),
        ("speaker", {}),
        ("asr", {"sample_rate": 16000, "high_hz": -400.0, "filters": 40, "cepstra": 40}),
        ("asr", {"sample_rate": 48000, "preemphasis": 0.0}),
        ("asr", {"frame_length_ms": 32.0, "frame_shift_ms": 32.0}),  # no padding, no overlap
        ("speaker", {"frame_length_ms": 15.125, "frame_shift_ms": 5.0}),  # an odd length
    ],
)
def test_cepstra_equal_the_plain_formulas(front_end, bursts, task, changes):
    options, _ = front_end(task, **changes)
    samples = bursts(options.sample_rate) + 500
    assert_allclose(static_cepstra(samples, options), plain_cepstra(samples, options), rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    ("rate", "warp"), [(8000, 1.0), (16000, 1.0), (20000, 1.0), (8000, 0.86), (8000, 1.12)]
)
def test_mfcc_and_deltas_equal_kaldis(front_end, bursts, run_kaldi, tmp_path, rate, warp):
    samples = bursts(rate)
    samples[rate // 2 : rate] = 0
    write_audio(tmp_path / "u.wav", samples, rate)
    (tmp_path / "wav.scp").write_text(f"u {tmp_path}/u.wav\n")
    flags = "--dither=0", f"--sample-frequency={rate}", f"--vtln-warp={warp}"
    run_kaldi("compute-mfcc-feats", *flags, f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/static.ark")
    run_kaldi("add-deltas", f"ark:{tmp_path}/static.ark", f"ark:{tmp_path}/all.ark")
    [expected] = read_entries([Entry("u", f"{tmp_path}/all.ark", 2)])
    actual = extract(samples, *front_end("asr", sample_rate=rate, normalise="none"), seed=0, warp=warp)
    assert_allclose(actual, expected, rtol=0, atol=2e-3)


def test_the_zeroth_cepstrum_is_kaldis(front_end, bursts, run_kaldi, tmp_path):
    write_audio(tmp_path / "u.wav", bursts(), 8000)
    (tmp_path / "wav.scp").write_text(f"u {tmp_path}/u.wav\n")
    flags = "--dither=0", "--sample-frequency=8000", "--use-energy=false"
    run_kaldi("compute-mfcc-feats", *flags, f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/static.ark")
    [expected] = read_entries([Entry("u", f"{tmp_path}/static.ark", 2)])
    actual = extract(bursts(), *front_end("asr", type="mfcc_0", normalise="none"), seed=0)
    assert_allclose(actual[:, :13] * [23**0.5, *[1] * 12], expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize("frames", [1, 2, 8, LANES, LANES + 1, 4 * LANES + 1])
def test_deltas_repeat_the_end_frames(front_end, bursts, frames):
    options, vad = front_end("asr", normalise="none")
    samples = bursts()[1900:][: 200 + 80 * frames - 1]
    statics = plain_cepstra(samples, options)
    expected = np.hstack([statics, *plain_dynamics(statics)])
    assert expected.shape == (frames, 39)
    assert_allclose(extract(samples, options, vad, 0), expected, rtol=0, atol=1e-3)


def test_the_speaker_columns_are_the_papers_fifty(front_end, bursts):
    options, vad = front_end("speaker", normalise="none", speech_only=False)
    statics = plain_cepstra(bursts(), options)
    deltas, delta_deltas = plain_dynamics(statics)
    expected = np.hstack([statics[:, 1:], deltas[:, 1:], deltas[:, :1], delta_deltas[:, 1:12]])
    assert options.dim == expected.shape[1] == 50
    assert_allclose(extract(bursts(), options, vad, 0), expected, rtol=0, atol=1e-3)


@given(st.floats(0, width=32, allow_infinity=False))
def test_the_kernels_logarithm_has_single_precision(value):
    expected = np.log(max(value, EPSILON))
    assert _floored_log(np.float32(value)) == pytest.approx(expected, rel=2e-7, abs=1e-7)


@given(first=st.integers(0, 150), frames=st.integers(1, 40))
def test_a_frame_does_not_depend_on_its_place_in_a_block(front_end, first, frames):
    options, _ = front_end("asr")
    samples = np.random.default_rng(0).normal(0, 1000, 16000)
    part = static_cepstra(samples[80 * first :][: 120 + 80 * frames], options)
    assert_array_equal(part, static_cepstra(samples, options)[first : first + frames])
