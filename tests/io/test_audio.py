import functools
import io
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyfa.errors import UserError
from pyfa.features import extract, resample
from pyfa.io import audio_sources, audio_stream
from pyfa.io.audio import AudioInfo, probe_audio, read_audio, write_audio, write_sphere

CODINGS = {
    "wav8": ("WAV", "PCM_U8"), "wav16": ("WAV", "PCM_16"), "wav24": ("WAV", "PCM_24"),
    "extensible": ("WAVEX", "PCM_16"), "float": ("WAV", "FLOAT"), "wav_ulaw": ("WAV", "ULAW"),
    "flac": ("FLAC", "PCM_16"), "vorbis": ("OGG", "VORBIS"), "opus": ("OGG", "OPUS"),
    "mp3": ("MP3", "MPEG_LAYER_III"), "sphere": ("NIST", "PCM_16"), "sphere_ulaw": ("NIST", "ULAW"),
}  # fmt: skip
RAMP = np.arange(-2000, 2000, dtype=np.float32) * 16
ID3_TAG = b"ID3\4\0\0\0\0\1\0" + bytes(128)


def encoded(samples, coding, rate=8000, **quality):
    kind, subtype = CODINGS[coding]
    stream = io.BytesIO()
    soundfile.write(stream, samples / 32768, rate, subtype, format=kind, **quality)
    return stream.getvalue()


@functools.cache
def encoded_ramp(coding):
    return encoded(RAMP, coding)


def shortened_silence(blocks, block_size, claimed):
    """A mono SPHERE file whose shorten stream is so many all-zero blocks."""

    def rice(value, width):
        return "0" * (value >> width) + "1" + (f"{value % 2**width:0{width}b}" if width else "")

    fields = (5, 1, block_size, 0, 0, 0)  # type, channels, block size, LPC order, means, skipped bytes
    bits = "".join(rice(n.bit_length(), 2) + rice(n, n.bit_length()) for n in fields)
    bits += rice(8, 2) * blocks + rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {claimed}\nsample_rate -i 8000\n"
        "sample_n_bytes -i 2\nsample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\n"
        "end_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Save bytes under a name that says nothing true of their format."""
    path = tmp_path_factory.mktemp("audio") / "it's a café.raw"

    def save(content):
        path.write_bytes(content)
        return path

    return save


@pytest.fixture(scope="module")
def files(bursts):
    return {coding: encoded(bursts(), coding) for coding in CODINGS}


@pytest.mark.parametrize("coding", ["wav16", "wav24", "extensible", "float", "flac", "sphere"])
def test_lossless_codings_give_the_samples_back(saved, coding):
    stereo = np.stack([RAMP, -RAMP], axis=1)
    path = saved(encoded(stereo, coding, 22050))
    for audio in read_audio(path), read_audio(f'cat "{path}" |'):
        assert (audio.rate, audio.samples.dtype) == (22050, np.float32)
        assert_array_equal(audio.samples, stereo)
    assert probe_audio(path) == AudioInfo(4000, 2, 22050)


def test_the_ldc_codings_decode_exactly(sphere_samples):
    paths = sorted(sphere_samples.glob("*.sph"))
    assert len(paths) >= 4
    for path in paths:
        [reference] = sphere_samples.glob(f"{path.name.split('-')[0]}-*.expected.flac")
        expected, rate = soundfile.read(reference, dtype="int16", always_2d=True)
        assert_array_equal(read_audio(path).samples, expected)
        assert probe_audio(path) == AudioInfo(*expected.shape, rate)


@pytest.mark.parametrize(
    ("coding", "rate", "tolerance"),
    [
        ("wav24", 8000, 1e-4), ("float", 8000, 1e-4), ("wav16", 16000, 0.01), ("flac", 44100, 0.01),
        ("wav8", 8000, 0.15), ("sphere_ulaw", 8000, 0.15), ("mp3", 44100, 0.15), ("vorbis", 16000, 0.3),
    ],
)  # fmt: skip
def test_other_rates_and_codings_give_the_same_features(saved, front_end, bursts, coding, rate, tolerance):
    samples = bursts() + np.random.default_rng(1).normal(0, 1000, 16000)  # above the noise of 8 bits
    quality = {"compression_level": 0.0} if coding in ("mp3", "vorbis") else {}
    audio = read_audio(saved(encoded(resample(samples, 8000, rate), coding, rate, **quality)))
    options = front_end("speaker", speech_only=False)
    actual = extract(resample(audio.samples[:, 0], audio.rate, 8000), *options, 0)
    assert np.abs(actual - extract(samples, *options, 0)).mean() < tolerance  # in standard deviations


@pytest.mark.parametrize("coding", CODINGS)
def test_a_file_cut_anywhere_is_refused(saved, files, coding):
    content = files[coding]
    assert len(read_audio(saved(content)).samples) == probe_audio(saved(content)).frames == 16000
    page_starts = [
        i for i in range(len(content)) if content.startswith((b"OggS", b"\xff\xe3", b"\xff\xf8"), i)
    ]
    for length in {
        1,
        11,
        30,
        44,
        len(content) - 1,
        *range(0, len(content), len(content) // 7),
        *page_starts[:9],
    }:
        with pytest.raises(UserError, match=r"café\.raw: .*(cut short|empty)"):
            read_audio(saved(content[:length]))


def test_an_mp3_that_lacks_only_its_last_frame_is_refused(saved):
    content = encoded(RAMP, "mp3", 48000, bitrate_mode="CONSTANT", compression_level=0.5)
    frame_bytes = content.index(content[:3], 1)
    with pytest.raises(UserError, match="cut short"):
        read_audio(saved(content[:-frame_bytes]))


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_an_mp3_without_a_length_tag_is_read_whole(saved, mode, rate):
    samples = np.pad(
        np.random.default_rng(0).normal(0, 3000, rate), (0, 2 * rate)
    )  # large frames, then small
    content = encoded(samples, "mp3", rate, bitrate_mode=mode, compression_level=0.5)
    path = saved(content[content.index(content[:2], 4) :])
    frames = len(read_audio(path).samples)
    assert len(samples) <= frames + 1152 <= len(samples) + 4 * 1152
    assert probe_audio(path).frames == frames


def test_tags_and_extra_chunks_are_passed_over(saved, files):
    wav = files["wav16"]
    dressed = {
        "mp3": ID3_TAG + files["mp3"] + b"TAG" + bytes(125),
        "flac": ID3_TAG + files["flac"],
        "wav16": wav[:36] + b"LIST\3\0\0\0abc\0" + wav[36:] + b"id3 \2\0\0\0ab",
        "sphere": files["sphere"] + bytes(100),
    }
    for coding, content in dressed.items():
        assert_array_equal(read_audio(saved(content)).samples, read_audio(saved(files[coding])).samples)


def test_joined_files_are_not_read_in_part(saved, files):
    with pytest.raises(UserError, match="several streams"):
        read_audio(saved(files["vorbis"] + encoded(RAMP, "vorbis")))
    for joined in files["mp3"] * 2, (ID3_TAG + files["mp3"] + b"TAG" + bytes(125)) * 2:
        with pytest.raises(UserError, match="several files joined"):
            read_audio(saved(joined))


def test_what_is_not_audio_is_named(saved, tmp_path):
    for path, cause in [
        (tmp_path / "absent.wav", "No such file"),
        (tmp_path, "not a file"),
        (saved(b"one two three"), "not audio"),
    ]:
        with pytest.raises(UserError, match=f"{path.name}: .*{cause}"):
            read_audio(path)
    with pytest.raises(UserError, match="no samples"):
        read_audio(saved(encoded(RAMP[:0], "wav16")))


def flac_claiming(content, frames):
    return content[:22] + frames.to_bytes(4) + content[26:]


def test_huge_claims_are_refused_without_allocating_them(saved, files):
    wav, sphere = files["wav16"], files["sphere"]
    claims = [
        (wav[:40] + struct.pack("<I", 4_000_000_000) + wav[44:], "cut short"),
        (flac_claiming(files["flac"], 4_000_000_000), "limit of 6 hours"),
        (flac_claiming(files["flac"], 5 * 3600 * 8000), "cut short"),
        (sphere[:1000].replace(b"-i 16000", b"-i 9000000000").ljust(1024) + sphere[1024:], "cut short"),
        (shortened_silence(2, 256, claimed=9_000_000_000), "limit of 6 hours"),
        (shortened_silence(2, 256, claimed=5 * 3600 * 8000), "cut short"),
    ]
    tracemalloc.start()
    try:
        for content, cause in claims:
            with pytest.raises(UserError, match=cause):
                read_audio(saved(content))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_four_hours_pass_and_seven_do_not(saved, files):
    def sparse_wav(hours):
        size = hours * 3600 * 8000 * 2
        path = saved(files["wav16"][:40] + struct.pack("<I", size))
        with path.open("r+b") as file:
            file.truncate(44 + size)
        return path

    assert probe_audio(sparse_wav(4)).frames == 4 * 3600 * 8000
    with pytest.raises(UserError, match="limit of 6 hours"):
        read_audio(sparse_wav(7))


def test_relative_paths_and_commands_start_from_cwd(tmp_path):
    write_audio(tmp_path / "a b.wav", RAMP, 8000)
    for source in "a b.wav", "cat 'a b.wav' | cat | ":
        assert_array_equal(read_audio(source, tmp_path).samples[:, 0], RAMP)


@pytest.mark.parametrize("coding", ["wav16", "wav24"])
@pytest.mark.parametrize("placeholder", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_length_means_all_that_is_there(saved, coding, placeholder):
    content, size = encoded(RAMP, coding), struct.pack("<I", placeholder)
    path = saved(b"RIFF" + size + content[8:40] + size + content[44:])
    assert_array_equal(read_audio(f'cat "{path}" |').samples[:, 0], RAMP)
    assert_array_equal(read_audio(path).samples[:, 0], RAMP)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cat a.wav; echo disc fault >&2; exit 3 |", "exit status 3: disc fault"),
        ("cat a.wav absent.wav | cat |", "exit status 1: .*absent.wav"),
        ("head -c 1000 a.wav |", "cut short"),
        ("true |", "printed no audio"),
        ("yes |", "not audio"),
        ("head -c 40 a.wav; cat /dev/zero |", "past the limit"),
    ],
)
def test_a_pipe_that_fails_or_never_ends_is_an_error(tmp_path, monkeypatch, command, cause):
    monkeypatch.setattr(audio_stream, "MAX_HOURS", 0.1)
    write_audio(tmp_path / "a.wav", RAMP, 8000)
    with pytest.raises(UserError, match=f"^command '.*': .*{cause}"):
        read_audio(command, tmp_path)


@pytest.mark.parametrize("coding", ["wav16", "flac"])
@pytest.mark.parametrize("chunks", [1, 3])
def test_a_long_pipe_is_read_whole(saved, files, monkeypatch, coding, chunks):
    monkeypatch.setattr(audio_sources, "_CHUNK_BYTES", len(files[coding]) // chunks)
    path = saved(files[coding])
    assert_array_equal(read_audio(f'cat "{path}" |').samples, read_audio(path).samples)


@pytest.mark.parametrize("name", ["a.wav", "a.FLAC"])
def test_written_audio_is_rounded_clipped_and_repeatable(tmp_path, name):
    contents = set()
    for _ in range(2):
        write_audio(tmp_path / name, np.array([0.4, 0.6, -1.7, 40000, -40000]), 8000)
        contents.add((tmp_path / name).read_bytes())
    assert len(contents) == 1
    assert soundfile.read(tmp_path / name, dtype="int16")[0].tolist() == [0, 1, -2, 32767, -32768]


@pytest.mark.parametrize(("coding", "rtol", "atol"), [("pcm", 0, 0), ("ulaw", 1 / 32, 8)])
@pytest.mark.parametrize("channels", [1, 2])
def test_written_sphere_is_read_by_libsndfile_too(tmp_path, coding, rtol, atol, channels):
    samples = np.stack([np.append(RAMP, -32768), np.append(-RAMP, 32767)], axis=1)[:, :channels]
    write_sphere(tmp_path / "a.sph", samples.squeeze(), 8000, coding)
    theirs, _ = soundfile.read(tmp_path / "a.sph", dtype="int16", always_2d=True)
    assert_allclose(theirs, samples, rtol=rtol, atol=atol)
    assert_array_equal(read_audio(tmp_path / "a.sph").samples, theirs)


def check_value_or_refusal(path):
    for read in probe_audio, read_audio:
        try:
            result = read(path)
        except UserError as error:
            refusal = str(error)
        else:
            refusal = None
            assert (len(result.samples) if read is read_audio else result.frames) > 0
        assert refusal is None or refusal.startswith(str(path))


@pytest.mark.parametrize("coding", CODINGS)
@given(data=st.data())
def test_damaged_audio_gives_a_value_or_a_refusal(saved, damaged, coding, data):
    header = 200 if coding.startswith("sphere") else 64
    check_value_or_refusal(saved(data.draw(damaged(encoded_ramp(coding), header))))


@given(data=st.data())
def test_a_damaged_shorten_header_gives_a_value_or_a_refusal(saved, damaged, data):
    content = shortened_silence(40, 256, claimed=10240)
    assert read_audio(saved(content)).samples.shape == (10240, 1)
    check_value_or_refusal(saved(content[:1024] + data.draw(damaged(content[1024:], 12))))
    check_value_or_refusal(saved(data.draw(damaged(content, 180))))


@pytest.mark.parametrize("name", ["pcm-shorten-20k.sph", "ulaw-shorten-stereo-8k.sph"])
@given(data=st.data())
def test_damaged_shortened_speech_gives_a_value_or_a_refusal(sphere_samples, saved, damaged, name, data):
    content = (sphere_samples / name).read_bytes()
    check_value_or_refusal(saved(content[:1024] + data.draw(damaged(content[1024:]))))
    with pytest.raises(UserError, match="cut short"):
        read_audio(saved(content[: data.draw(st.integers(7, len(content) - 8))]))
