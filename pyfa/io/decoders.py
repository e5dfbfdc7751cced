"""Choose a decoder by a file's content, and see that all of the file decodes.

libsndfile reads FLAC, Ogg and the other codings of WAV, on which it is about three times as fast as FFmpeg
through PyAV. FFmpeg reads all the rest.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO

import numpy as np
import soundfile

from pyfa.io import sphere, wav
from pyfa.io.audio_stream import BLOCK_SAMPLES, FULL_SCALE, BadAudio, Stream
from pyfa.io.audio_wrapping import without_wrapping

# FFmpeg's names. Playlists are left out, since they open other files and addresses.
_CONTAINERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
# How much less than their stated length these may hold, in seconds. The others' lengths are only guessed.
_SLACK = {"flac": 0.001, "aiff": 0.001, "au": 0.001, "wv": 0.001, "ape": 0.001, "mp3": 0.01, "mov": 0.25}
_SLACK |= {"matroska": 0.25, "flv": 0.25}
_NOT_WHOLE = "it is cut short or damaged, or several files joined"
_PLACEHOLDER_BYTES = 0x7E00_0000  # sox states about this much in an AIFF file that it pipes
_PADDING_BYTES = 100
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's
_OGG_PAGE, _MAX_OGG_PAGE_BYTES = b"OggS\0", 27 + 255 + 255 * 255
_BEGINNINGS = [
    re.compile(mark, re.DOTALL)
    for mark in (
        b"OggS\0\2\0\0\0",
        b'fLaC[\0\x80]\0\0"',
        b"\0\0\0.ftyp",
        b"FORM....AIF[FC]",
        b"riff.\x91\xcf\x11",
        b"0&\xb2u\x8ef\xcf\x11",
    )
]
_MORE_THAN_STATED = "it holds more samples than its header says, so they would be lost. Save it again"


def decode(file: BinaryIO, resources: ExitStack) -> Stream:
    """`file` is on disk. `resources` holds the decoder open."""
    file = without_wrapping(file, resources)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head.startswith(b"NIST_1A"):
        return sphere.decode(file, size, lambda whole: _with_ffmpeg(whole, resources, "nistsphere"))
    if (stated := wav.stated_size(file)) and stated > size + 1:
        raise BadAudio(f"it is cut short: its header promises {stated:,} bytes, and {size:,} are there")
    if wav.is_wav(head):
        layout = wav.wav_layout(file, size)
        if layout.is_pcm16:
            return wav.pcm16_stream(file, layout.start, layout.length, layout.channels, layout.rate)
        if not (layout.is_as_stated and layout.coding != wav.MP3_CODING):
            return _with_ffmpeg(file, resources, ignore_length="1")
    else:
        _refuse_joined(file, head)
        if head.startswith(_OGG_PAGE):
            _require_last_page(file, size)
        elif not (head.startswith(b"fLaC") or _is_piped(head, stated)):
            return _with_ffmpeg(file, resources)
    return _with_libsndfile(file, resources) or _with_ffmpeg(file, resources)


def _is_piped(head: bytes, stated: int) -> bool:
    """FFmpeg cannot read the AIFF and W64 files that it writes to a pipe."""
    return head.startswith(b"FORM\0\0\0\0") or (head.startswith(b"riff") and stated < 0)


def _refuse_joined(file: BinaryIO, head: bytes) -> None:
    """A decoder stops after the first of several files, so look for a second beginning like the first."""
    mark = next((mark for mark in _BEGINNINGS if mark.match(head)), None)
    file.seek(len(head))
    if mark and any(map(mark.search, iter(lambda: file.read(2**22), b""))):
        raise BadAudio("it holds several streams, or several files joined. Join them with sox or ffmpeg")


def _require_last_page(file: BinaryIO, size: int) -> None:
    """Ogg states no length, so both libraries take a cut file for a shorter one."""
    file.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
    page = _OGG_PAGE + file.read().rpartition(_OGG_PAGE)[2]
    if len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise BadAudio("the Ogg file is cut short: its last page is missing")


def _with_libsndfile(file: BinaryIO, resources: ExitStack) -> Stream | None:
    # It reads a descriptor without calling back into Python, and closes it.
    try:
        sound = resources.enter_context(soundfile.SoundFile(descriptor := os.open(file.name, os.O_RDONLY)))
    except soundfile.LibsndfileError:
        return None
    if sound.frames in (0, _UNKNOWN_LENGTH):
        return None

    def blocks() -> Iterator[np.ndarray]:
        decoded, step = 0, max(1, BLOCK_SAMPLES // sound.channels)
        with suppress(soundfile.LibsndfileError):
            while decoded < sound.frames and len(block := sound.read(step, "float32", always_2d=True)):
                decoded += len(block)
                with np.errstate(all="ignore"):  # the front end names non-finite samples
                    block *= FULL_SCALE
                yield block
        if decoded < sound.frames:
            raise BadAudio(f"it is cut short or damaged: not all of its {sound.frames:,} samples decode")
        if sound.format == "FLAC" and os.lseek(descriptor, 0, os.SEEK_CUR) < os.fstat(descriptor).st_size:
            with suppress(BadAudio):  # what follows may be a tag
                decoded = sum(map(len, _with_ffmpeg(file, resources).blocks))
            if decoded > sound.frames:
                raise BadAudio(_MORE_THAN_STATED)

    return Stream(sound.samplerate, sound.channels, sound.frames, blocks())


def _with_ffmpeg(file: BinaryIO, resources: ExitStack, kinds: str = _CONTAINERS, **options: str) -> Stream:
    container = resources.enter_context(open_container(file, kinds, **options))
    if not container.streams.audio or not (track := container.streams.audio[0]).codec_context:
        raise BadAudio("it has no sound track that FFmpeg can decode")
    kind = container.format.name.partition(",")[0]
    # An MP3 file states its length in the same frame as its encoder's delay.
    is_stated = kind in _SLACK and container.duration and (kind != "mp3" or track.start_time)
    if kind == "aiff" and is_stated and container.duration * track.bit_rate / 8e6 >= _PLACEHOLDER_BYTES:
        is_stated = False
    seconds = container.duration / 1e6 if is_stated else 0.0
    own_seconds = float(track.duration * track.time_base) if track.duration else seconds
    frames = _decoded_frames(file, container, track, seconds - _SLACK.get(kind, 0))
    stated = round(own_seconds * track.rate) if is_stated else None
    return Stream(track.rate, track.channels, stated, _in_blocks(frames, track.layout, track.rate))


class _QuietFile(io.FileIO):
    """A damaged header may point anywhere, and PyAV prints a traceback for a seek that raises."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


def open_container(file: BinaryIO, kinds: str = _CONTAINERS, **options: str) -> Any:
    import av

    file.seek(0)
    # FFmpeg would be swayed by the file's name, which this reader does not have.
    nameless = file if isinstance(file, io.BytesIO) else _QuietFile(file.fileno(), closefd=False)
    nameless.seek(0)
    try:
        return av.open(
            nameless, "r", options={"format_whitelist": kinds, **options}, metadata_errors="ignore"
        )
    except (av.FFmpegError, OSError):
        raise BadAudio("it is not audio or video of a known kind, or it is cut short") from None


def _decoded_frames(file: BinaryIO, container: Any, track: Any, least_seconds: float) -> Iterator[Any]:
    """The length is that of the longest track, since a video's sound may end before its picture."""
    import av

    end, samples, is_mp3 = 0.0, 0, container.format.name == "mp3"
    padding: list[int] = []
    last_byte = 0
    try:
        for packet in _mp3_frames(container.demux(track), padding) if is_mp3 else container.demux():
            last_byte = max(last_byte, (packet.pos or 0) + packet.size)
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            for frame in packet.decode() if packet.stream.index == track.index else ():
                samples += frame.samples
                yield frame
    except (av.FFmpegError, IndexError, OSError):
        raise BadAudio(f"{_NOT_WHOLE}: it fails at {samples / track.rate:.2f} s") from None
    if (kind := container.format.name.upper()) in ("AIFF", "CAF"):
        size = file.seek(0, os.SEEK_END)
        if wav.true_length(file, 0, min(last_byte, size), size, kind) > last_byte:
            raise BadAudio(_MORE_THAN_STATED)
    # After much padding, FFmpeg guesses the length from the size.
    if (end := samples / track.rate if is_mp3 else end) < least_seconds and sum(padding) < _PADDING_BYTES:
        raise BadAudio(f"{_NOT_WHOLE}: it states {container.duration / 1e6:.2f} s, and holds {end:.2f} s")


def _mp3_frames(packets: Iterator[Any], padding: list[int]) -> Iterator[Any]:
    """FFmpeg fails on much padding around the frames, and fills up a last frame that is cut."""
    sizes, is_cut, has_ended = dict[bytes, int](), False, False
    for packet in packets:
        head = bytes(packet)[:3] if packet.size else b""
        if head and head[0] != 0xFF and not has_ended:
            padding.append(packet.size)
            has_ended = bool(sizes)
            continue
        if head:
            is_cut = packet.size < sizes.setdefault(head, packet.size)  # like headers mean like sizes
        if (head and has_ended) or (not head and is_cut):
            raise BadAudio(f"{_NOT_WHOLE}: one of its frames is not whole")
        yield packet


def _in_blocks(frames: Iterator[Any], layout: Any, rate: int) -> Iterator[np.ndarray]:
    import av

    channels = layout.nb_channels
    converter = av.AudioResampler("flt", layout, rate, frame_size=max(1, 2**16 // channels))

    def converted(frame: Any) -> Iterator[np.ndarray]:
        try:
            blocks = converter.resample(frame)
        except (av.FFmpegError, ValueError):
            raise BadAudio("its rate or its channels change midway. Convert it to WAV or FLAC") from None
        with np.errstate(all="ignore"):
            return iter(
                [block.to_ndarray().reshape(-1, channels) * np.float32(FULL_SCALE) for block in blocks]
            )

    for frame in frames:
        frame.pts = None
        yield from converted(frame)
    yield from converted(None)
