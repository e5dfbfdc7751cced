"""Reading and writing recordings. The format is told by content, and a cut file is an error."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from pyfa.errors import UserError
from pyfa.io import decoders, sphere
from pyfa.io.audio_sources import Command, opened
from pyfa.io.audio_stream import FULL_SCALE, Stream, check_limits
from pyfa.io.tracking import PathLike

_FLOAT_HEADROOM = 8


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
    is_command = isinstance(source, str) and source.rstrip().endswith("|")
    with open_audio(Command(source) if is_command else source, cwd) as stream:
        decoded = bytearray()  # it grows with what is decoded, never with what the header claims
        for block in stream.blocks:
            decoded += np.ascontiguousarray(block).data.cast("B")
    return Audio(np.frombuffer(decoded, np.float32).reshape(-1, stream.channels), stream.rate)


@contextmanager
def open_audio(source: PathLike | Audio, cwd: PathLike | None = None) -> Iterator[Stream]:
    """To be read in blocks. Any fault in reading them is given the source's name."""
    if isinstance(source, Audio):
        yield Stream(source.rate, source.samples.shape[1], len(source.samples), iter([source.samples]))
        return
    name = f"command '{source}'" if isinstance(source, Command) else source
    with ExitStack() as resources:

        def named(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
            with _naming(name):
                yield from blocks

        with _naming(name):
            stream = decoders.decode(opened(source, cwd, resources), resources).within_limits()
        yield stream._replace(blocks=named(stream.blocks))


@contextmanager
def _naming(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{name}: cannot read the audio: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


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
    with _naming(name):
        check_limits(len(samples), samples.shape[1], int(rate))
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
    """Describe a file. It is decoded only if its header states no length, so a cut may go unseen here."""
    with open_audio(path) as stream:
        return AudioInfo(stream.frames or sum(map(len, stream.blocks)), stream.channels, stream.rate)


def write_audio(path: str | Path, samples: np.ndarray, rate: int) -> None:
    """Write (N,) or (N, channels) samples on the int16 scale as 16-bit WAV or FLAC, by the suffix."""
    kind = Path(path).suffix[1:].upper()
    if kind not in ("WAV", "FLAC"):
        raise ValueError(f"{path}: the name must end in .wav or .flac")
    Path(path).write_bytes(_encode(samples, rate, kind, "PCM_16"))


def write_sphere(path: str | Path, samples: np.ndarray, rate: int, coding: str) -> None:
    """Write (N,) or (N, channels) samples on the int16 scale as SPHERE, coded as "pcm" or "ulaw"."""
    layout = {"pcm": (2, "01"), "ulaw": (1, "1")}[coding]
    header = sphere.make_header(
        len(samples), samples.shape[1] if samples.ndim == 2 else 1, rate, coding, *layout
    )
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
