"""Reading and writing recordings. The format is told by content, and a cut file is an error."""

import io
import os
import signal
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from pyfa.errors import UserError
from pyfa.io import sphere
from pyfa.io.audio_headers import BadAudio, check_ogg, checked_mp3, detect_format, wav_layout

MAX_HOURS = 6
MAX_SAMPLES = 2**31  # over all channels: six hours of stereo at 48 kHz
MIN_RATE, MAX_RATE = 1000, 768_000
AUDIO_NAME = r"\.(wav|flac|ogg|mp3|sph)$"
FULL_SCALE = 32768

_FLOAT_HEADROOM = 8
_BLOCK_SAMPLES = 2**20
_PIPE_CHUNK_BYTES = 2**22
_MAX_PIPE_BYTES = 2**32
_STDERR_BYTES_SHOWN = 1000


@dataclass(frozen=True)
class Audio:
    samples: np.ndarray  # float32 (frames, channels), on the int16 scale
    rate: int


@dataclass(frozen=True)
class AudioInfo:
    frames: int
    channels: int
    rate: int


def read_audio(source: str | Path, cwd: str | Path | None = None) -> Audio:
    """Decode a wav.scp value: a path, or a shell command that ends in "|" and prints audio.

    Relative paths, also those inside a command, start from cwd. A Path is never taken for a command.
    """
    if isinstance(source, str) and source.rstrip().endswith("|"):
        try:
            output = _run(source.rstrip()[:-1], cwd)
            return _decode(io.BytesIO(output), len(output), streamed=True)
        except (BadAudio, OSError, ValueError) as error:
            raise UserError(f"command '{source}': {error}") from None
    with _opened(os.path.join(cwd, source) if cwd else source) as (stream, size):
        return _decode(stream, size, streamed=False)


def as_audio(given: Any, name: str) -> Audio:
    """From (samples, rate), as audio libraries give them: mono, or with the channels along either axis."""
    if isinstance(given, Audio):
        return given
    try:
        samples, rate = given
        samples = np.asarray(samples)
        is_audio = samples.ndim in (1, 2) and samples.dtype.kind in "fiu" and rate == int(rate)
    except (TypeError, ValueError):
        is_audio = False
    if not is_audio:
        raise UserError(f"{name}: expected a path, (samples, rate) or an array of (frames, dimensions)")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif len(samples) < samples.shape[1]:
        samples = samples.T
    try:
        _within_limits(len(samples), samples.shape[1], int(rate))
    except BadAudio as error:
        raise UserError(f"{name}: {str(error).replace('its header', 'it')}") from None
    values = samples.astype(np.float32)
    peak = np.abs(values).max()
    if samples.dtype == np.uint8:
        values = (values - 128) * 256
    elif samples.dtype.kind == "f":  # full scale is 1, unless they are plainly on the 16-bit scale
        values *= FULL_SCALE if peak <= _FLOAT_HEADROOM else 1
    elif peak > 2 * FULL_SCALE:
        values /= 2**16
    return Audio(values, int(rate))


def probe_audio(path: str | Path) -> AudioInfo:
    """Describe a file without decoding it. A cut in shortened SPHERE shows only in read_audio."""
    with _opened(path) as (stream, size):
        kind = detect_format(stream)
        if kind == "SPHERE":
            return _within_limits(*sphere.read_header(stream, size))
        with _sound_file(kind, _checked(kind, stream, size)) as sound:
            info = _within_limits(sound.frames, sound.channels, sound.samplerate)
            if kind == "FLAC":
                sound.seek(info.frames - 1)  # fails if the last block is not there
            return info


def write_audio(path: str | Path, samples: np.ndarray, rate: int) -> None:
    """Write (N,) or (N, channels) samples on the int16 scale as 16-bit WAV or FLAC, by the suffix."""
    kind = Path(path).suffix[1:].upper()
    if kind not in ("WAV", "FLAC"):
        raise ValueError(f"{path}: the name must end in .wav or .flac")
    Path(path).write_bytes(_encode(samples, rate, kind, "PCM_16"))


def write_sphere(path: str | Path, samples: np.ndarray, rate: int, coding: str) -> None:
    """Write (N,) or (N, channels) samples on the int16 scale as SPHERE, coded as "pcm" or "ulaw"."""
    header = sphere.make_header(len(samples), samples.shape[1] if samples.ndim == 2 else 1, rate, coding)
    Path(path).write_bytes(header + _encode(samples, rate, "RAW", "ULAW" if coding == "ulaw" else "PCM_16"))


def _encode(samples: np.ndarray, rate: int, kind: str, subtype: str) -> bytes:
    """Encode in memory, so that a full disk is Python's OSError and not a short file."""
    if not np.isfinite(samples).all():
        raise ValueError("cannot write samples that are NaN or infinite")
    # Symmetric, because libsndfile's µ-law coder overflows on −32768.
    lowest = 1 - FULL_SCALE if subtype == "ULAW" else -FULL_SCALE
    rounded = np.clip(np.rint(samples, dtype=np.float64), lowest, FULL_SCALE - 1).astype(np.int16)
    encoded = io.BytesIO()
    soundfile.write(encoded, rounded, rate, subtype, "LITTLE" if kind == "RAW" else "FILE", kind)
    return encoded.getvalue()


@contextmanager
def _opened(path: str | Path) -> Iterator[tuple[BinaryIO, int]]:
    """Yield a file and its size, and give the file's name to any fault in reading it."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise BadAudio("not a file")
        if not status.st_size:
            raise BadAudio("the file is empty")
        with open(path, "rb", buffering=4096) as stream:
            yield stream, status.st_size
    except OSError as error:
        raise UserError(f"{path}: cannot read the audio: {error.strerror}") from None
    except (BadAudio, ValueError) as error:
        raise UserError(f"{path}: {error}") from None


def _run(command: str, cwd: str | Path | None) -> bytes:
    arguments = ["bash", "-o", "pipefail", "-c", command]
    output = io.BytesIO()
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(
            arguments, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        ) as process:
            assert process.stdout
            while chunk := process.stdout.read(_PIPE_CHUNK_BYTES):
                output.seek(0, os.SEEK_END)
                output.write(chunk)
                if len(chunk) == _PIPE_CHUNK_BYTES:
                    _refuse_endless(output)  # leaving the block closes the pipe, which ends the command
        # A later part of a pipeline may rightly stop reading early, as when it trims.
        if process.returncode not in (0, 128 + signal.SIGPIPE):
            log.seek(max(0, log.seek(0, os.SEEK_END) - _STDERR_BYTES_SHOWN))
            said = log.read().decode(errors="replace").strip()
            raise BadAudio(f"it failed with exit status {process.returncode}" + (f": {said}" if said else ""))
    if not output.seek(0, os.SEEK_END):
        raise BadAudio("it printed no audio")
    return output.getvalue()


def _refuse_endless(output: io.BytesIO) -> None:
    size, limit = output.tell(), _MAX_PIPE_BYTES
    if detect_format(output) == "WAV":
        # The header's own length may be right and not yet reached, so only its byte rate counts here.
        per_second = wav_layout(output, 2 * _MAX_PIPE_BYTES, streamed=True).bytes_per_second
        limit = min(limit, per_second * MAX_HOURS * 3600 + _PIPE_CHUNK_BYTES)
    if size > limit:
        raise BadAudio(f"its output is past the limit of {MAX_HOURS} hours or 4 GB. Split the recording")


def _decode(stream: BinaryIO, size: int, streamed: bool) -> Audio:
    kind = detect_format(stream)
    if kind == "SPHERE":
        _within_limits(*sphere.read_header(stream, size))
        wav = sphere.to_wav(stream)
        return _decode(io.BytesIO(wav), len(wav), streamed=False)
    if kind != "WAV":
        return _decode_with_libsndfile(kind, _checked(kind, stream, size))

    layout = wav_layout(stream, size, streamed)
    if layout.is_pcm16 and layout.channels:
        # The usual case. Opening a short file with libsndfile would cost as much as its features.
        frames = layout.data_bytes // (2 * layout.channels)
        _within_limits(frames, layout.channels, layout.rate)
        stream.seek(layout.data_start)
        samples = np.frombuffer(stream.read(2 * frames * layout.channels), "<i2")
        return Audio(samples.astype(np.float32).reshape(frames, layout.channels), layout.rate)
    if streamed:  # put true sizes in place of the placeholders
        for position, length in (4, size - 8), (layout.data_start - 4, layout.data_bytes):
            stream.seek(position)
            stream.write(min(length, 2**32 - 1).to_bytes(4, "little"))
    return _decode_with_libsndfile(kind, stream)


def _checked(kind: str, stream: BinaryIO, size: int) -> BinaryIO:
    """Refuse a cut file, and return the stream to give libsndfile."""
    if kind == "WAV":
        wav_layout(stream, size, streamed=False)
    elif kind == "Ogg":
        check_ogg(stream, size)
    elif kind == "MP3":
        return checked_mp3(stream, size)
    return stream


def _decode_with_libsndfile(kind: str, stream: BinaryIO) -> Audio:
    with _sound_file(kind, stream) as sound:
        info = _within_limits(sound.frames, sound.channels, sound.samplerate)
        # Memory grows with what is decoded, never with what the header claims.
        decoded = bytearray()
        while len(block := sound.read(max(1, _BLOCK_SAMPLES // info.channels), "float32")):
            decoded += block.data.cast("B")
    samples = np.frombuffer(decoded, np.float32).reshape(-1, info.channels)
    if len(samples) < info.frames:
        raise BadAudio(
            f"the {kind} file is cut short or damaged: {len(samples):,} of {info.frames:,} samples decode"
        )
    with np.errstate(all="ignore"):  # the front end names non-finite samples
        samples *= FULL_SCALE
    return Audio(samples, info.rate)


@contextmanager
def _sound_file(kind: str, stream: BinaryIO) -> Iterator[soundfile.SoundFile]:
    # libsndfile reads a descriptor without calling back into Python, and closes it. Given the name
    # instead, soundfile would go by the suffix.
    stream.seek(0)
    source = stream if isinstance(stream, io.BytesIO) else os.open(stream.name, os.O_RDONLY)
    try:
        with soundfile.SoundFile(source) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        raise BadAudio(f"the {kind} file is cut short or damaged: {error.error_string}") from None


def _within_limits(frames: int, channels: int, rate: int) -> AudioInfo:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadAudio(f"its header gives a sample rate of {rate} Hz, outside {MIN_RATE} to {MAX_RATE}")
    if frames == 0:
        raise BadAudio("it is empty: its header counts no samples")
    if frames == 2**63 - 1:  # libsndfile's "unknown"
        raise BadAudio("its header gives no length, so a cut would go unseen. Convert it to WAV")
    if frames > MAX_HOURS * 3600 * rate or frames * channels > MAX_SAMPLES:
        raise BadAudio(
            f"its header gives {frames:,} samples at {rate} Hz in {channels} channel(s), past the limit of "
            f"{MAX_HOURS} hours or {MAX_SAMPLES:,} samples in all. Split the recording"
        )
    return AudioInfo(frames, channels, rate)
