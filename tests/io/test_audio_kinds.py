"""Recordings as phones, pipes and old discs give them."""

import io
import os
import re
import resource
import struct
import subprocess
import sys
import threading
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyfa.errors import UserError
from pyfa.features import resample, resampling
from pyfa.io import wav
from pyfa.io.audio import read_audio, write_audio, write_sphere
from pyfa.io.recordings import Cut, Source, read_utterances

TONE = np.rint(8000 * np.sin(np.arange(64_000) * 0.1) * np.linspace(0.2, 1, 64_000)).astype(np.float32)
KINDS = [
    ("ipod", "aac"), ("mov", "pcm_s16be"), ("webm", "libopus"), ("adts", "aac"), ("aiff", "pcm_s16be"),
    ("mp3", "libmp3lame"), ("matroska", "flac"),
]  # fmt: skip


def write_tone(target, kind, codec, **options):
    with av.open(target, "w", kind, options=options) as container:
        track = container.add_stream(codec, 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None].astype(np.int16), "s16", "mono")
        frame.rate, frame.pts = 16000, 0
        container.mux([*track.encode(frame), *track.encode(None)])


def encode(path, kind, codec, **options):
    write_tone(str(path), kind, codec, **options)
    return path.read_bytes()


@pytest.mark.parametrize(("kind", "codec"), KINDS)
def test_what_phones_record_is_read_whole_and_refused_when_cut(tmp_path, kind, codec):
    path = tmp_path / "x.wav"
    content = encode(path, kind, codec, movflags="faststart")
    audio = read_audio(path)
    assert len(audio.samples) / audio.rate == pytest.approx(4, abs=0.15)
    assert audio.samples.std() == pytest.approx(TONE.std(), rel=0.1)
    path.write_bytes(content[: 2 * len(content) // 3])
    with pytest.raises(UserError, match="cut short"):
        read_audio(path)


@pytest.mark.parametrize("has_length", "01")
def test_padding_around_an_mp3_is_passed_over(tmp_path, has_length):
    content = encode(
        path := tmp_path / "x.mp3", "mp3", "libmp3lame", id3v2_version="0", write_xing=has_length
    )
    clean = read_audio(path).samples
    path.write_bytes(b"ID3\4\0\0\0\0\1\0" + bytes(128 + 700) + content + bytes(300))
    assert len(read_audio(path).samples) == pytest.approx(len(clean), abs=2500)
    path.write_bytes(content[:-30])
    with pytest.raises(UserError, match="cut short"):
        read_audio(path)


def test_a_playlist_opens_no_other_file(tmp_path):
    write_audio(tmp_path / "a.wav", TONE, 16000)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(UserError, match="not audio"):
        read_audio(tmp_path / "list.wav")


def test_samples_past_the_stated_length_are_kept(tmp_path):
    write_audio(path := tmp_path / "a.wav", TONE, 16000)
    whole = path.read_bytes()
    path.write_bytes(whole[:40] + struct.pack("<I", 32000) + whole[44:])
    assert_array_equal(read_audio(path).samples[:, 0], TONE)
    path.write_bytes(whole + whole)
    with pytest.raises(UserError, match="several WAV files joined"):
        read_audio(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"-i 64000", b"-i 16000"),
        (b"sample_rate", b"; by hand, in Z\xfcrich\nsample_rate"),
        (b"16000\n", b"16000 ; Hz\n"),
        (b"sample_n_bytes -i 2\n", b""),
        (b"sample_count -i 64000\n", b""),
    ],
)
def test_odd_sphere_headers_are_read(tmp_path, old, new):
    write_sphere(path := tmp_path / "a.sph", TONE, 16000, "pcm")
    content = path.read_bytes()
    path.write_bytes(content[:1024].replace(old, new).ljust(1024)[:1024] + content[1024:])
    assert_array_equal(read_audio(path).samples[:, 0], TONE)


def shortened(samples, version, claimed, coding="pcm"):
    """With first differences, which no version of shorten predicts otherwise."""

    def rice(value, width):
        return "0" * (value >> width) + "1" + (f"{value % 2**width:0{width}b}" if width else "")

    bits = "".join(rice(n.bit_length(), 2) + rice(n, n.bit_length()) for n in (5, 1, 256, 0, 4, 0))
    for block in np.diff(samples.astype(int), prepend=0).reshape(-1, 256).tolist():
        bits += rice(1, 2) + rice(9, 3) + "".join(rice(2 * n if n >= 0 else -2 * n - 1, 10) for n in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {claimed}\nsample_rate -i 16000\n"
        f"sample_byte_format -s2 01\nsample_coding -s26 {coding},embedded-shorten-v{version}.09\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg" + bytes([version]) + int(bits, 2).to_bytes(len(bits) // 8)


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_of_shorten_gives_all_its_samples(tmp_path, version):
    for claimed in 64000, 16000:
        (path := tmp_path / "a.sph").write_bytes(shortened(TONE, version, claimed))
        assert_array_equal(read_audio(path).samples[:, 0], TONE)
    path.write_bytes(shortened(TONE, version, 64000)[:30000])
    with pytest.raises(UserError, match="cut short"):
        read_audio(path)
    path.write_bytes(shortened(TONE, 1, 64000, "ulaw"))
    with pytest.raises(UserError, match=r"shorten 1\.x is not supported"):
        read_audio(path)


def test_a_named_pipe_and_a_place_in_an_archive_are_read(tmp_path):
    write_audio(tmp_path / "a.wav", TONE, 16000)
    content = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "wav.ark").write_bytes(b"one " + content + b"two " + content)
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    for source in "pipe", "wav.ark:4", f"wav.ark:{8 + len(content)}":
        assert_array_equal(read_audio(source, tmp_path).samples[:, 0], TONE)
    with pytest.raises(UserError, match="no WAV file at this offset"):
        read_audio("wav.ark:5", tmp_path)


@given(
    st.lists(st.tuples(st.floats(0, 3.5), st.floats(0.1, 0.9), st.integers(0, 1)), min_size=1, max_size=5),
    st.integers(500, 50_000),
)
def test_segments_do_not_depend_on_the_size_of_the_blocks(tmp_path, monkeypatch, spans, block):
    write_audio(tmp_path / "a.wav", stereo := np.stack([TONE, TONE[::-1]], axis=1), 16000)
    monkeypatch.setattr(wav, "BLOCK_SAMPLES", block)
    monkeypatch.setattr(resampling, "_HELD_SAMPLES", block)
    cuts = [
        Cut(str(n), "a", side, start, start + length, "") for n, (start, length, side) in enumerate(spans)
    ]
    found = dict(read_utterances([Source(tmp_path / "a.wav", tuple(cuts))], 8000, faults := []))
    assert (faults, len(found)) == ([], len(cuts))
    for cut, samples in found.items():
        part = stereo[int(cut.start * 16000 + 0.5) : int(cut.end * 16000 + 0.5), cut.channel]
        assert_allclose(samples, resample(part, 16000, 8000), atol=0.05)


@pytest.mark.parametrize(("kind", "codec"), KINDS)
@given(data=st.data())
def test_a_damaged_container_gives_a_value_or_a_refusal(tmp_path, damaged, kind, codec, data):
    clean = tmp_path / "clean"
    content = clean.read_bytes() if clean.exists() else encode(clean, kind, codec, fflags="bitexact")
    (tmp_path / "x").write_bytes(data.draw(damaged(content[:20_000], 600)))
    try:
        outcome = len(read_audio(tmp_path / "x").samples)
    except UserError as error:
        outcome = str(error).startswith(str(tmp_path))
    assert outcome


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to RLIMIT_AS")
def test_long_recordings_are_read_in_blocks_or_refused_unread_under_a_cap_on_memory(tmp_path):
    for name, hours in ("two", 2), ("seven", 7):
        size, rate = hours * 3600 * 48000 * 4 // (1 if hours == 2 else 2), 48000 if hours == 2 else 24000
        header = io.BytesIO()
        header.write(
            struct.pack(
                "<4sI8sIHHIIHH4sI", b"RIFF", 0, b"WAVEfmt ", 16, 1, 2, rate, 4 * rate, 4, 16, b"data", size
            )
        )
        with (tmp_path / f"{name}.wav").open("wb") as file:
            file.write(header.getvalue())
            file.truncate(44 + size)
    program = """if True:
        from pyfa.io.recordings import Cut, Source, read_utterances
        faults = []
        sources = [Source(name, (Cut("u", "u", 0, 0, None, ""),)) for name in ("seven.wav", "two.wav")]
        sources.append(sources[1]._replace(longest=300))
        print([len(own) for _, own in read_utterances(sources, 8000, faults)], faults)
    """
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2),
    )
    assert re.match(r"\[57600000\].*limit of 6 hours.*lasts over 300 s", printed)


@pytest.mark.parametrize(
    ("kind", "codec"),
    [("flac", "flac"), ("ipod", "aac"), ("aiff", "pcm_s16be"), ("w64", "pcm_s16le"), ("caf", "pcm_s16le")],
)
def test_no_half_of_a_file_is_lost_in_silence(tmp_path, kind, codec):
    content = encode(path := tmp_path / "x", kind, codec)
    assert len(read_audio(path).samples) >= len(TONE)
    path.write_bytes(content[: len(content) // 2] if kind in ("w64", "caf") else content * 2)
    with pytest.raises(UserError, match=r"cut short|several files joined"):
        read_audio(path)


def test_mp3_in_wav_and_mp3_with_much_padding_are_read(tmp_path):
    encode(tmp_path / "a.wav", "wav", "libmp3lame")
    (tmp_path / "b.mp3").write_bytes(encode(tmp_path / "b.mp3", "mp3", "libmp3lame") + bytes(9000))
    (tmp_path / "c.mp3").write_bytes(
        b"ID3\4\0\0\0\0\0\0"
        + bytes(70_000)
        + encode(tmp_path / "c.mp3", "mp3", "libmp3lame", id3v2_version="0")
    )
    for name in "a.wav", "b.mp3", "c.mp3":
        assert len(read_audio(tmp_path / name).samples) == pytest.approx(len(TONE), abs=2500)


@pytest.mark.parametrize(
    ("kind", "codec", "mark", "offset", "size"),
    [
        ("flac", "flac", b"fLaC", 22, struct.pack(">I", 8000)),
        ("aiff", "pcm_s16be", b"SSND", 4, struct.pack(">I", 16008)),
    ],
    ids=["flac", "aiff"],
)
def test_a_header_that_states_too_little_is_refused(tmp_path, kind, codec, mark, offset, size):
    content = encode(path := tmp_path / "x", kind, codec)
    place = content.index(mark) + offset
    path.write_bytes(content[:place] + size + content[place + len(size) :])
    with pytest.raises(UserError, match="more samples than its header says"):
        read_audio(path)


@pytest.mark.parametrize("stated", [0, 16000, 2 * len(TONE), 2**64 - 1])
def test_rf64_is_read_whole_whatever_size_it_states(tmp_path, stated):
    content = encode(path := tmp_path / "x", "wav", "pcm_s16le", rf64="always")
    path.write_bytes(content[:28] + struct.pack("<Q", stated) + content[36:])
    assert_array_equal(read_audio(path).samples[:, 0], TONE)


@pytest.mark.parametrize(("kind", "codec"), [("aiff", "pcm_s16be"), ("w64", "pcm_s16le")])
def test_what_ffmpeg_writes_to_a_pipe_is_read(tmp_path, kind, codec):
    with (tmp_path / "x").open("wb") as file:
        write_tone(SimpleNamespace(write=file.write), kind, codec)
    assert_array_equal(read_audio(tmp_path / "x").samples[:, 0], TONE)


def test_w64_files_joined_byte_by_byte_are_refused(tmp_path):
    (tmp_path / "x").write_bytes(2 * encode(tmp_path / "x", "w64", "pcm_s16le"))
    with pytest.raises(UserError, match="several files joined"):
        read_audio(tmp_path / "x")


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "FLAC", "OGG"])
def test_a_leading_id3_tag_changes_nothing(tmp_path, kind):
    soundfile.write(path := tmp_path / "x", TONE.astype(np.int16), 16000, format=kind)
    clean = read_audio(path).samples
    path.write_bytes(b"ID3\4\0\0\0\0\1\2" + b"x" * 130 + path.read_bytes())
    assert_array_equal(read_audio(path).samples, clean)


@pytest.mark.parametrize("kind", ["W64", "CAF"])
def test_the_headers_that_sox_repeats_in_a_pipe_are_no_sound(tmp_path, kind):
    soundfile.write(path := tmp_path / "x", np.zeros(0, np.int16), 16000, format=kind)
    header, samples = path.read_bytes(), TONE.astype("<i2" if kind == "W64" else ">i2").tobytes()
    header = header[:16] + bytes(8) + header[24:] if kind == "W64" else header  # sox states no size
    path.write_bytes(2 * header + samples + header)
    assert_array_equal(read_audio(path).samples[:, 0], TONE)
    path.write_bytes(2 * header + samples)
    with pytest.raises(UserError, match="cut short"):
        read_audio(path)


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_sphere_of_24_bits_keeps_its_low_bits(tmp_path, endian):
    stereo = np.stack([TONE + 0.25, -TONE], axis=1)
    soundfile.write(tmp_path / "x", (stereo * 2**16).astype(np.int32), 16000, "PCM_24", endian, "NIST")
    assert_array_equal(read_audio(tmp_path / "x").samples, stereo)
