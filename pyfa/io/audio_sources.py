"""What a wav.scp value or a command line may name: a file, a place in an archive, a pipe or a command."""

import io
import os
import re
import signal
import stat
import subprocess
import tempfile
from contextlib import ExitStack
from typing import IO, BinaryIO, cast

from pyfa.io.tracking import PathLike

AUDIO_NAME = (
    r"\.(wave?|flac|og[ga]|opus|mp[234]|sph|wv[12]?|m4[abv]|aac|wm[av]|amr|3gpp?|webm|mk[av]|mov|avi|"
    r"aif[fc]?|caf|au|snd|w64|rf64|ac3|ape|flv|mpe?g)$"
)
MAX_PIPE_BYTES = 2**32
_CHUNK_BYTES = 2**22
_STDERR_BYTES_SHOWN = 1000


class Command(str):
    """A shell command that ends in `|` and prints audio. Any other text is a path, however it ends."""


def file_of(source: PathLike) -> tuple[str, int]:
    """The file and the offset of `wav.ark:4`. Any other path has the offset 0."""
    found = re.fullmatch(r"(.+):([0-9]{1,18})", path := os.fspath(source))
    return (found[1], int(found[2])) if found and not os.path.exists(path) else (path, 0)


def is_missing(source: str) -> bool:
    return not isinstance(source, Command) and not os.path.isfile(file_of(source)[0])


def opened(source: PathLike, cwd: PathLike | None, resources: ExitStack) -> BinaryIO:
    """A file on disk that holds this recording alone. Raises OSError or ValueError."""
    if isinstance(source, Command):
        return _run(source.rstrip()[:-1], cwd, resources)
    if isinstance(source, Piped) and source.fault:
        raise ValueError(source.fault)
    path, offset = file_of(os.path.join(cwd or "", source))
    status = os.stat(path)
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        raise ValueError("not a file")
    file = resources.enter_context(open(path, "rb", buffering=4096))  # noqa: SIM115
    if offset:
        file.seek(offset)
        if not (head := file.read(8)).startswith(b"RIFF"):
            raise ValueError("the archive holds no WAV file at this offset")
        return _spool(io.BytesIO(head + file.read(int.from_bytes(head[4:], "little"))), resources)
    file = _spool(file, resources) if stat.S_ISFIFO(status.st_mode) else file
    if not file.seek(0, os.SEEK_END):
        raise ValueError("the file is empty")
    return file


class Piped(os.PathLike[str]):
    """A pipe that is named on a command line. It is read once, and keeps its name in results."""

    def __init__(self, name: str) -> None:
        self._name, self._resources = name, ExitStack()
        try:
            self._copy, self.fault = opened(name, None, self._resources).name, ""
        except ValueError as error:
            self._copy, self.fault = os.devnull, str(error)

    def __fspath__(self) -> str:
        return self._copy

    def __str__(self) -> str:
        return self._name


def _spool(pipe: IO[bytes], resources: ExitStack) -> BinaryIO:
    copy = cast(BinaryIO, resources.enter_context(tempfile.NamedTemporaryFile(prefix="pyfa-")))  # noqa: SIM115
    limit = None
    while chunk := pipe.read(_CHUNK_BYTES):
        if len(chunk) == _CHUNK_BYTES:
            limit = limit or _most_bytes(chunk)
        if copy.write(chunk) and limit and copy.tell() > limit:
            raise ValueError("its output is past the limit of 6 hours or 4 GB. Split the recording")
    copy.flush()
    return copy


def _most_bytes(head: bytes) -> int:
    """So that a pipe which never ends is refused soon."""
    from pyfa.io import audio_stream, decoders, wav

    if wav.is_wav(head):
        per_second = wav.wav_layout(io.BytesIO(head), 2 * MAX_PIPE_BYTES).bytes_per_second
        return int(min(MAX_PIPE_BYTES, per_second * audio_stream.MAX_HOURS * 3600 + _CHUNK_BYTES))
    if not re.match(rb"(?s)NIST_1A|ID3|riff|caff|....ftyp", head):  # these may not open until they are whole
        decoders.open_container(io.BytesIO(head)).close()
    return MAX_PIPE_BYTES


def _run(command: str, cwd: PathLike | None, resources: ExitStack) -> BinaryIO:
    arguments = ["bash", "-o", "pipefail", "-c", command]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(
            arguments, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        ) as process:
            assert process.stdout
            output = _spool(process.stdout, resources)  # on a fault, closing the pipe ends the command
        # A later part of a pipeline may rightly stop reading early, as when it trims.
        if process.returncode not in (0, 128 + signal.SIGPIPE):
            log.seek(max(0, log.seek(0, os.SEEK_END) - _STDERR_BYTES_SHOWN))
            said = log.read().decode(errors="replace").strip()
            raise ValueError(
                f"it failed with exit status {process.returncode}" + (f": {said}" if said else "")
            )
    if not output.tell():
        raise ValueError("it printed no audio")
    return output
