"""NIST SPHERE, the format of the LDC's discs. desphere does the decoding."""

from typing import BinaryIO

import desphere
from desphere.codecs import resolve_codec

from pyfa.io.audio_headers import BadAudio

HEADER_BYTES = 1024
_MAX_HEADER_BYTES = 64 * 1024


def read_header(stream: BinaryIO, size: int) -> tuple[int, int, int]:
    """Return (samples a channel, channels, rate). Refuse an unknown coding, and a plain file that is cut."""
    stream.seek(0)
    try:
        header = desphere.SphereHeader.parse(stream.read(_MAX_HEADER_BYTES))
        resolve_codec(header)
        compressed = "shorten" in header.sample_coding.lower()
    except (desphere.DesphereError, OverflowError) as error:
        raise BadAudio(f"the SPHERE header is cut short or damaged: {error}") from None
    present = size - header.header_size
    if not compressed and present < header.expected_data_bytes:
        raise BadAudio(
            f"the SPHERE file is cut short: its header promises {header.expected_data_bytes:,} bytes of "
            f"samples, and {present:,} are there"
        )
    return header.sample_count, header.channel_count, header.sample_rate


def to_wav(stream: BinaryIO) -> bytes:
    stream.seek(0)
    try:
        return desphere.transcode_bytes(stream.read())
    except desphere.DesphereError as error:
        raise BadAudio(f"the SPHERE file is cut short or damaged: {error}") from None


def make_header(frames: int, channels: int, rate: int, coding: str) -> bytes:
    """The header of little-endian "pcm" or of "ulaw" samples."""
    width, byte_format = {"pcm": (2, "01"), "ulaw": (1, "1")}[coding]
    lines = [
        "NIST_1A",
        f"{HEADER_BYTES:7d}",
        f"channel_count -i {channels}",
        f"sample_count -i {frames}",
        f"sample_rate -i {rate}",
        f"sample_n_bytes -i {width}",
        f"sample_byte_format -s{len(byte_format)} {byte_format}",
        f"sample_coding -s{len(coding)} {coding}",
        "end_head\n",
    ]
    return "\n".join(lines).encode().ljust(HEADER_BYTES)
