"""From a data directory to each utterance's samples. A file is decoded once for all its parts."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.features import resample
from pyfa.io.audio import Audio, read_audio
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import pack
from pyfa.io.labels import parse_channel
from pyfa.io.tracking import note_audio, note_unknown_inputs

# A shard ends at this many bytes of audio, where each file counts for some more.
SHARD_BYTES = 8_000_000
BYTES_A_FILE = 100_000
BYTES_A_COMMAND = 400_000
# Times in a segments file are often rounded up.
END_TOLERANCE_SECONDS = 0.05
# Programs that read no file but those on their command line.
_PLAIN_PROGRAMS = re.compile("cat|sox|ffmpeg|sph2pipe|flac|lame|mpg123|oggdec|opusdec|gunzip|zcat")


class Cut(NamedTuple):
    utterance: str
    recording: str
    channel: int | None
    start: float
    end: float | None
    name: str  # seeds any dither


class Source(NamedTuple):
    """An audio file, a command or samples, and the utterances in it."""

    audio: str | Path | Audio
    cuts: tuple[Cut, ...]


class Fault(NamedTuple):
    table: str
    key: str
    cause: str

    def message(self, data: DataDir) -> str:
        return f"{data.table(self.table)[self.key].where}: '{self.key}': {self.cause}"


def audio_shards(data: DataDir, default_channel: str) -> list[list[Source]]:
    """The directory's audio in fixed shards. The running step depends on the files."""
    default = None if default_channel == "none" else parse_channel(default_channel)
    cuts: dict[str, list[Cut]] = {}
    for utterance, (recording, start, end) in data.segments.items():
        if recording in data.audio:
            cut = Cut(utterance, recording, data.channel.get(recording, default), start, end, utterance)
            cuts.setdefault(data.audio[recording], []).append(cut)
    for audio in cuts:
        _note(audio)
    return pack_sources([Source(audio, tuple(own)) for audio, own in cuts.items()])


def pack_sources(sources: list[Source]) -> list[list[Source]]:
    by_name = {source.cuts[0].utterance: source for source in sources}
    sizes = {name: weight_of(source.audio) for name, source in by_name.items()}
    return [[by_name[name] for name in shard] for shard in pack(sizes, by_name, SHARD_BYTES)]


def read_utterances(
    sources: Iterable[Source], rate: int, faults: list[Fault]
) -> Iterator[tuple[Cut, np.ndarray]]:
    """(cut, samples at `rate`) for each one that can be read. The others are added to `faults`."""
    for source in sources:
        try:
            audio = source.audio if isinstance(source.audio, Audio) else read_audio(source.audio)
            require_rate(audio, rate)
        except UserError as error:
            faults += [
                Fault("wav.scp", name, str(error)) for name in sorted({c.recording for c in source.cuts})
            ]
            continue
        for cut in source.cuts:
            try:
                side = choose_channel(audio, cut.channel)
            except UserError as error:
                faults.append(Fault("wav.scp", cut.recording, str(error)))
                continue
            seconds = len(side) / audio.rate
            end = seconds if cut.end is None else cut.end
            if cut.start >= seconds or end > seconds + END_TOLERANCE_SECONDS:
                span = f"{cut.start:g} to {end:g} s"
                cause = f"the segment, {span}, passes the end of recording '{cut.recording}' at {seconds:g} s"
                faults.append(Fault("segments", cut.utterance, cause))
                continue
            part = side[int(cut.start * audio.rate + 0.5) : int(end * audio.rate + 0.5)]
            yield cut, resample(np.ascontiguousarray(part), audio.rate, rate)


def require_rate(audio: Audio, rate: int) -> None:
    if audio.rate < rate:
        raise UserError(
            f"the audio is {audio.rate} Hz, below the features.sample_rate of {rate}. "
            "Lower that setting, or use a recording with the full band."
        )


def choose_channel(audio: Audio, channel: int | None) -> np.ndarray:
    """A mono recording serves for either side: a command may have taken the side already."""
    channels = audio.samples.shape[1]
    if channels > 1 and channel is None:
        raise UserError(
            f"the audio has {channels} channels. Choose one with --channel A or B (in Python, channel='A'). "
            "For training or in a recipe, set features.channel, or give the sides in reco2file_and_channel."
        )
    return audio.samples[:, channel if channels > 1 else 0]


def weight_of(audio: str | Path | Audio) -> int:
    if isinstance(audio, Audio):
        return BYTES_A_FILE + 2 * audio.samples.size
    return BYTES_A_FILE + os.path.getsize(audio) if os.path.isfile(audio) else BYTES_A_COMMAND


def _note(audio: str) -> None:
    files = _files_of(audio) if audio.endswith("|") else [audio]
    for path in files:
        note_audio(path)
    if not files:
        note_unknown_inputs()


def _files_of(command: str) -> list[str]:
    """All that a command reads, or nothing if that cannot be known. DataDir begins it with `cd FOLDER &&`."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        _, folder, _, *words = lexer
    except ValueError:
        return []
    programs = [
        word for before, word in zip(["|", *words], words, strict=False) if before in ("|", "&&", ";")
    ]
    if any(re.search(r"[$`~*?{(\[]|^concat", word) for word in words):
        return []
    if not all(_PLAIN_PROGRAMS.fullmatch(os.path.basename(program)) for program in programs):
        return []
    return list(
        filter(os.path.isfile, (os.path.join(folder, word) for word in words if word not in programs))
    )
