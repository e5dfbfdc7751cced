"""What an audio file's framing promises, and whether the file keeps the promise.

libsndfile returns what it can of a cut WAV, Ogg or MP3 file and says nothing, so they are checked here.
Each function takes a seekable stream and its size in bytes.
"""

import io
import struct
from typing import BinaryIO, NamedTuple

# Programs that cannot seek back to the header write 0, or about the largest signed or unsigned size.
_PLACEHOLDER_WAV_SIZE = 0x7FFF0000
_MAX_WAV_CHUNKS = 1000
_MAX_OGG_PAGE_BYTES = 27 + 255 + 255 * 255
# Layer III bit rates in kbit/s, by whether the stream is MPEG-1.
_MP3_BIT_RATES = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_MP3_CLOSING_TAGS = (b"APETAGEX", b"LYRICSBEGIN")
_ID3V1_BYTES = 128


class BadAudio(Exception):
    """The cause of a refusal. pyfa.io.audio adds the file's name."""


class WavLayout(NamedTuple):
    is_pcm16: bool
    channels: int
    rate: int
    bytes_per_second: int
    data_start: int
    data_bytes: int


def detect_format(stream: BinaryIO) -> str:
    """Name the format from the first bytes, and leave the stream at them, past any ID3 tag."""
    stream.seek(start := 0)
    head = stream.read(12)
    while head.startswith(b"ID3") and len(head) >= 10:
        start += _id3_bytes(head)
        stream.seek(start)
        head = stream.read(12)
    stream.seek(start)
    if head.startswith(b"fLaC"):
        return "FLAC"
    if _mp3_frame_bytes(head):
        return "MP3"
    if start == 0:
        if head.startswith(b"RIFF") and head[8:] == b"WAVE":
            return "WAV"
        if head.startswith(b"NIST_1A"):
            return "SPHERE"
        if head.startswith(b"OggS"):
            return "Ogg"
    raise BadAudio("not WAV, FLAC, Ogg, MP3 or SPHERE audio. Convert it to one of these")


def wav_layout(stream: BinaryIO, size: int, streamed: bool) -> WavLayout:
    """Find the samples. If streamed, a placeholder for their size means that they run to the end."""
    position, description = 12, b""
    for _ in range(_MAX_WAV_CHUNKS):
        stream.seek(position)
        chunk = stream.read(24)
        position += 8
        if len(chunk) < 8:
            raise BadAudio("the WAV file is cut short: it ends before its samples start")
        name, length = struct.unpack_from("<4sI", chunk)
        if name == b"data":
            break
        if name == b"fmt " and length >= 16:
            description = chunk[8:]
        position += length + length % 2
    if name != b"data" or len(description) < 16:
        raise BadAudio("the WAV header is damaged: it needs a 'fmt ' chunk and then a 'data' chunk")
    coding, channels, rate, bytes_per_second, block, bits = struct.unpack("<HHIIHH", description)
    present = size - position
    if streamed and (length == 0 or length >= _PLACEHOLDER_WAV_SIZE):
        length = present
    if length > present:
        raise BadAudio(
            f"the WAV file is cut short: its header promises {length:,} bytes of samples, "
            f"and {present:,} are there"
        )
    is_pcm16 = (coding, bits, block) == (1, 16, 2 * channels)
    return WavLayout(is_pcm16, channels, rate, bytes_per_second, position, length)


def check_ogg(stream: BinaryIO, size: int) -> None:
    """Require that the file ends with the closing page of the stream that it starts with."""
    serial = stream.read(18)[14:]
    stream.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
    tail = stream.read()
    start = len(tail)
    while (start := tail.rfind(b"OggS\0", 0, start)) >= 0:
        header = tail[start : start + 27]
        if len(header) < 27 or not header[5] & 4:
            continue
        body = start + 27 + header[26]
        if body + sum(tail[start + 27 : body]) > len(tail) or b"OggS\0" in tail[body:]:
            continue
        if header[14:18] != serial:
            raise BadAudio("the Ogg file holds several streams. Convert it to WAV or FLAC")
        return
    raise BadAudio("the Ogg file is cut short: its last page is missing")


def checked_mp3(stream: BinaryIO, size: int) -> BinaryIO:
    """Count the frames from the stream's position on, and return a stream that states their number.

    Without a first frame that states it, libsndfile guesses the length, and stops reading at its guess.
    """
    start = stream.tell()
    first = stream.read(64)
    frames = _count_mp3_frames(stream, start, size)
    tag = max(first.find(b"Xing", 0, 44), first.find(b"Info", 0, 44))
    if tag < 0 or not int.from_bytes(first[tag + 4 : tag + 8]) & 1:
        stream.seek(start)
        return io.BytesIO(_xing_frame(first, frames) + stream.read())
    promised, frames = int.from_bytes(first[tag + 8 : tag + 12]), frames - 1
    if frames != promised:
        # Some encoders count the stating frame too; the byte count then tells whether all is there.
        stated_bytes = int.from_bytes(first[tag + 12 : tag + 16]) if first[tag + 7] & 2 else size + 1
        if abs(frames - promised) > 1 or (frames < promised and stated_bytes > size):
            fault = "cut short" if frames < promised else "several files joined"
            raise BadAudio(f"the MP3 file is {fault}: it states {promised:,} frames, and has {frames:,}")
    return stream


def _count_mp3_frames(stream: BinaryIO, position: int, size: int) -> int:
    frames = 0
    while position < size:
        stream.seek(position)
        head = stream.read(12)
        if length := _mp3_frame_bytes(head):
            position, frames = position + length, frames + 1
        elif head.startswith(b"TAG"):
            position += _ID3V1_BYTES
        elif head.startswith(b"ID3"):
            position += _id3_bytes(head)
        elif head.startswith(_MP3_CLOSING_TAGS) or _only_zeros_from(stream, position):
            break
        else:
            raise BadAudio(f"the MP3 file is cut short or damaged: no frame starts at byte {position:,}")
    if position > size:
        raise BadAudio("the MP3 file is cut short: its last frame is not whole")
    return frames


def _only_zeros_from(stream: BinaryIO, position: int) -> bool:
    stream.seek(position)
    return not any(chunk.strip(b"\0") for chunk in iter(lambda: stream.read(2**16), b""))


def _id3_bytes(head: bytes) -> int:
    """The length of an ID3v2 tag, which it stores in four 7-bit digits."""
    return 10 + sum((digit & 127) << 7 * place for place, digit in enumerate(head[9:5:-1]))


def _xing_frame(like: bytes, frames: int) -> bytes:
    """A frame without sound, of the same version, rate and channels as `like`, that states a length."""
    header = bytes([0xFF, like[1] | 1, like[2] & 0x0C | 0x90, like[3]])
    is_mpeg1, is_mono = like[1] >> 3 & 3 == 3, like[3] >> 6 == 3
    side_bytes = ((17, 9), (32, 17))[is_mpeg1][is_mono]
    frame = header + bytes(side_bytes) + struct.pack(">4sII", b"Xing", 1, frames)
    return frame.ljust(_mp3_frame_bytes(header), b"\0")


def _mp3_frame_bytes(head: bytes) -> int:
    """The length of the Layer III frame that starts with head, or 0 if none does."""
    if len(head) < 4 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0
    version = head[1] >> 3 & 3
    bit_rate = 1000 * _MP3_BIT_RATES[version == 3][head[2] >> 4]
    rate = (44100, 48000, 32000, 0)[head[2] >> 2 & 3] * (1, 0, 2, 4)[version] // 4
    if not (bit_rate and rate):
        return 0
    samples = 1152 if version == 3 else 576
    return samples // 8 * bit_rate // rate + (head[2] >> 1 & 1)
