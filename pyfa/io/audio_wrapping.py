"""Tags and repeated headers around a recording, which decoders refuse or take for sound."""

import os
import re
import shutil
import struct
import tempfile
from contextlib import ExitStack
from typing import BinaryIO, cast

from pyfa.io.audio_stream import BadAudio

_TAGGED = re.compile(rb"\0*(?=RIF[FX]|RF64|riff|FORM|OggS|caff|NIST_1A)")
# sox cannot go back in a pipe, so it writes a W64 or CAF header twice before the samples and once after them.
_EMPTY_HEADER = re.compile(rb"(?s)riff.*?data.{12}[\x17\x18]\0{7}(?=riff)|caff.*?data\0{7}\x04\0{4}(?=caff)")
_HEAD_BYTES = 2**13


def without_wrapping(file: BinaryIO, resources: ExitStack) -> BinaryIO:
    """The file itself, or a copy on disk that holds one header and the samples."""
    file.seek(0)
    if (head := file.read(10)).startswith(b"ID3") and len(head) == 10:
        has_footer = bool(head[5] & 16)
        start = file.seek(10 + 10 * has_footer + sum(own << 7 * i for i, own in enumerate(head[:5:-1])))
        if padding := _TAGGED.match(file.read(_HEAD_BYTES)):
            return _copy(file, start + padding.end(), resources)
    elif head.startswith((b"riff", b"caff")) and (
        empty := _EMPTY_HEADER.match(head + file.read(_HEAD_BYTES))
    ):
        header = empty.end()
        length = file.seek(-header, os.SEEK_END) - 2 * header
        if length < 0 or file.read(len(head)) != head:
            raise BadAudio("it is cut short: sox wrote it to a pipe, and its closing header is missing")
        copy = _copy(file, header, resources)
        copy.truncate(header + length)
        sizes = [
            (16, "<q", header + length),
            (header - 8, "<q", length + 24),
        ]  # of the file and of its data chunk
        for place, form, size in sizes if head.startswith(b"riff") else [(header - 12, ">q", length + 4)]:
            copy.seek(place)
            copy.write(struct.pack(form, size))
        copy.flush()
        return copy
    return file


def _copy(file: BinaryIO, start: int, resources: ExitStack) -> BinaryIO:
    copy = cast(BinaryIO, resources.enter_context(tempfile.NamedTemporaryFile(prefix="pyfa-")))  # noqa: SIM115
    file.seek(start)
    shutil.copyfileobj(file, copy)
    copy.flush()
    return copy
