"""NIST SPHERE, the format of the LDC's discs. Headers are read as leniently as sph2pipe reads them."""

import io
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import desphere
import numpy as np
import soundfile
from desphere_native import shorten_to_pcm

from pyfa.io import wav
from pyfa.io.audio_stream import FULL_SCALE, BadAudio, Stream

HEADER_BYTES = 1024
_MAX_HEADER_BYTES = 64 * 1024
_FIELD = re.compile(r"(?m)^\s*(\w+)\s+-[irs]\d*\s+([^\s;]+)", re.ASCII)
_SHORTEN_BLOCK = 256  # an encoder may fill up its last one


def decode(file: BinaryIO, size: int, with_ffmpeg: Callable[[BinaryIO], Stream]) -> Stream:
    start, fields = _read_header(file, size)
    coding, _, compression = fields.get("sample_coding", "pcm").lower().partition(",")
    try:
        rate, channels = round(float(fields["sample_rate"])), int(fields.get("channel_count", 1))
        stated = int(fields.get("sample_count", 0))
        width = int(fields.get("sample_n_bytes", 2 if coding == "pcm" else 1))
        if min(channels, width) < 1 or stated < 0:
            raise ValueError
    except (KeyError, ValueError, OverflowError):
        raise BadAudio("the SPHERE header is damaged: its rate or one of its counts is no number") from None
    order = fields.get("sample_byte_format", "1" if width == 1 else "01")
    compression = compression or (order if order.startswith("shortpack") else "")
    if compression and "shorten" not in compression:
        raise BadAudio(f"its SPHERE coding, {compression}, is not supported. Convert it with NIST's w_decode")
    frames, frame_bytes = stated, width * channels
    if not compression:
        frames = wav.true_length(file, start, stated * frame_bytes, size - start, "SPHERE") // frame_bytes

    def blocks() -> Iterator[np.ndarray]:
        file.seek(start)
        body = file.read()
        try:
            if not compression and (coding, width) == ("pcm", 3):  # desphere lacks 24 bits
                endian = "LITTLE" if order.startswith("0") else "BIG"
                raw = soundfile.read(
                    io.BytesIO(body), frames, dtype="float32", samplerate=rate, channels=channels,
                    format="RAW", subtype="PCM_24", endian=endian,
                )  # fmt: skip
                samples = raw[0] * FULL_SCALE
            elif not compression:
                header = make_header(frames, channels, rate, coding, width, order)
                samples = _plain(desphere.transcode_bytes(header + body))
            elif body[4:5] in (b"\0", b"\1"):  # shorten 1.x, which desphere lacks
                if coding != "pcm":
                    raise BadAudio(f"{coding} in shorten 1.x is not supported. Convert it with sph2pipe")
                header = make_header(frames, channels, rate, "pcm,embedded-shorten", width, order)
                samples = np.concatenate([[], *map(np.ravel, with_ffmpeg(io.BytesIO(header + body)).blocks)])
            else:
                samples = np.frombuffer(shorten_to_pcm(body)[2], "<i2")
            samples = samples.astype(np.float32).reshape(-1, channels)
        except BadAudio:
            raise
        except (desphere.DesphereError, soundfile.LibsndfileError, ValueError) as error:
            is_lacking = "not supported" in str(error)
            raise BadAudio(f"{'' if is_lacking else 'it is cut short or damaged: '}{error}") from None
        if len(samples) < stated:
            raise BadAudio(f"it is cut short: {len(samples):,} of its {stated:,} samples decode")
        yield samples[:frames] if len(samples) < frames + _SHORTEN_BLOCK else samples

    return Stream(rate, channels, frames or None, blocks())


def _plain(transcoded: bytes) -> np.ndarray:
    """desphere gives a WAV file of 16 or 32 bits, with a header of 44 bytes."""
    bits = int.from_bytes(transcoded[34:36], "little")
    return np.frombuffer(transcoded, f"<i{bits // 8}", offset=44) * np.float32(2.0 ** (16 - bits))


def _read_header(file: BinaryIO, size: int) -> tuple[int, dict[str, str]]:
    """Where the samples start, and the fields."""
    file.seek(0)
    found = re.match(
        r"(?s)NIST_1A\s+([0-9]{1,6})\s(.*?)(?<=\n)[ \t]*end_head",
        file.read(_MAX_HEADER_BYTES).decode("latin-1"),
    )
    if not found or not found.end() <= int(found[1]) <= size:
        raise BadAudio("the SPHERE header is cut short or damaged")
    return int(found[1]), dict(_FIELD.findall(found[2]))


def make_header(frames: int, channels: int, rate: int, coding: str, width: int, order: str) -> bytes:
    lines = [
        "NIST_1A",
        f"{HEADER_BYTES:7d}",
        f"channel_count -i {channels}",
        f"sample_count -i {frames}",
        f"sample_rate -i {rate}",
        f"sample_n_bytes -i {width}",
        f"sample_byte_format -s{len(order)} {order}",
        f"sample_coding -s{len(coding)} {coding}",
        "end_head\n",
    ]
    return "\n".join(lines).encode().ljust(HEADER_BYTES)
