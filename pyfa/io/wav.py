"""Where a WAV file's samples lie. Libraries believe its header, and so lose audio without a word."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pyfa.io.audio_stream import BLOCK_SAMPLES, BadAudio, Stream

MP3_CODING = 0x55
_MAX_CHUNKS = 1000
_SCRAP_BYTES = 512  # so few after the samples are taken for padding


class WavLayout(NamedTuple):
    coding: int
    is_pcm16: bool
    channels: int
    rate: int
    bytes_per_second: int
    start: int
    length: int  # in bytes
    is_as_stated: bool


def is_wav(head: bytes) -> bool:
    return head.startswith((b"RIFF", b"RF64")) and head[8:12] == b"WAVE"


def stated_size(file: BinaryIO) -> int:
    """Of WAV's relatives, which FFmpeg reads as far as they go. It is 0 for other files, and for pipes."""
    file.seek(0)
    head = file.read(32).ljust(32, b"\0")
    if head.startswith(b"caff"):
        file.seek(0)
        before, found, after = file.read(2**16).partition(b"data")
        size = len(before) + 12 + int.from_bytes(after[:8], signed=True) if found else 0
    elif head.startswith(b"riff"):
        size = struct.unpack_from("<q", head, 16)[0]
    else:
        is_relative = head.startswith(b"RIFX") or head[8:12] == b"AVI "
        size = int.from_bytes(head[4:8], "big" if head[3] == ord("X") else "little") if is_relative else 0
    return 0 if _is_placeholder(size) else size


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe states about the largest signed or unsigned size, or else 0."""
    return min(abs(size - 2**31), abs(size - 2**32)) <= 2**17 or size >= 2**62


def wav_layout(file: BinaryIO, size: int) -> WavLayout:
    position, description, long_size = 12, b"", None
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        chunk = file.read(24)
        position += 8
        if len(chunk) < 8:
            raise BadAudio("the WAV file is cut short: it ends before its samples start")
        name, stated = struct.unpack_from("<4sI", chunk)
        if name == b"data":
            break
        if name == b"fmt " and stated >= 16:
            description = chunk[8:]
        if name == b"ds64":  # RF64 has the size of its samples here
            long_size = int.from_bytes(chunk[16:], "little")
        position += stated + stated % 2
    if name != b"data" or len(description) < 16:
        raise BadAudio("the WAV header is damaged: it needs a 'fmt ' chunk and then a 'data' chunk")
    coding, channels, rate, bytes_per_second, block, bits = struct.unpack("<HHIIHH", description)
    length = present = size - position
    stated = stated if long_size is None else long_size
    if not _is_placeholder(stated):
        length = true_length(file, position, stated, present, "WAV")
    is_pcm16 = (coding, bits, block) == (1, 16, 2 * channels)
    return WavLayout(coding, is_pcm16, channels, rate, bytes_per_second, position, length, length == stated)


def true_length(file: BinaryIO, start: int, stated: int, present: int, kind: str) -> int:
    """The stated bytes of samples if only tags or padding follow them, and else all that are present."""
    if stated > present:
        raise BadAudio(
            f"the {kind} file is cut short: its header promises {stated:,} bytes of samples, "
            f"and {present:,} are there"
        )
    if present - stated <= (_SCRAP_BYTES if stated else 0):
        return stated
    file.seek(start + stated)
    after = file.read(16).removeprefix(b"\0")
    if after.startswith((b"RIFF", b"RF64", b"NIST_1A")):
        raise BadAudio(f"it is several {kind} files joined byte by byte. Join them with sox or ffmpeg")
    chunk_bytes = int.from_bytes(after[4:8], "big" if kind in ("AIFF", "CAF") else "little")
    is_chunk = re.match(rb"[\w (][\w )]{3}", after) and chunk_bytes <= present - stated
    if is_chunk or re.match(rb"ID3[\2-\4]\0|APETAGEX", after):
        return stated
    file.seek(start + stated)
    return present if any(part.strip(b"\0 ") for part in iter(lambda: file.read(2**16), b"")) else stated


def pcm16_stream(file: BinaryIO, start: int, length: int, channels: int, rate: int) -> Stream:
    """The usual case. Opening a short file with a library would cost as much as its features."""
    frames = length // (2 * channels) if channels else 0

    def blocks() -> Iterator[np.ndarray]:
        file.seek(start)
        step = max(1, BLOCK_SAMPLES // channels)
        for done in range(0, frames, step):
            raw = file.read(2 * channels * min(step, frames - done))
            yield np.frombuffer(raw, "<i2").astype(np.float32).reshape(-1, channels)

    return Stream(rate, channels, frames, blocks())
