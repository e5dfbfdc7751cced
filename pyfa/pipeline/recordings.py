"""From a data directory to each utterance's samples. A file is decoded once for all its parts."""

import contextlib
import os
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.features import resample
from pyfa.io.audio import Audio, read_audio
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import pack
from pyfa.io.labels import parse_channel
from pyfa.io.tracking import note_read

# A shard ends at this many bytes of audio, where each file counts for some more.
SHARD_BYTES = 8_000_000
BYTES_A_FILE = 100_000
BYTES_A_COMMAND = 400_000
# Times in a segments file are often rounded up.
END_TOLERANCE_SECONDS = 0.05


class Cut(NamedTuple):
    utterance: str
    recording: str
    channel: int | None
    start: float
    end: float | None


class Source(NamedTuple):
    """An audio file or command, and the utterances in it."""

    audio: str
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
            cut = Cut(utterance, recording, data.channel.get(recording, default), start, end)
            cuts.setdefault(data.audio[recording], []).append(cut)
    sizes = {audio: _note_and_weigh(audio) for audio in cuts}
    shards = pack(sizes, cuts, SHARD_BYTES)
    return [[Source(audio, tuple(cuts[audio])) for audio in shard] for shard in shards]


def read_utterances(
    sources: Iterable[Source], rate: int, faults: list[Fault]
) -> Iterator[tuple[str, np.ndarray]]:
    """(utterance, samples at `rate`) for each one that can be read. The others are added to `faults`."""
    for source in sources:
        try:
            audio = read_audio(source.audio)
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
            yield cut.utterance, resample(np.ascontiguousarray(part), audio.rate, rate)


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
            f"the audio has {channels} channels. Set features.channel to A or B, "
            "or give each recording's side in reco2file_and_channel."
        )
    return audio.samples[:, channel if channels > 1 else 0]


def _note_and_weigh(audio: str) -> int:
    if not audio.endswith("|"):
        note_read(audio)
        return BYTES_A_FILE + (os.path.getsize(audio) if os.path.isfile(audio) else 0)
    # DataDir begins each command with `cd FOLDER &&`. The command depends on the files that it names.
    with contextlib.suppress(ValueError):
        lexer = shlex.shlex(audio, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        _, folder, *words = lexer
        for path in (os.path.join(folder, word) for word in words):
            if os.path.isfile(path):
                note_read(path)
    return BYTES_A_COMMAND
