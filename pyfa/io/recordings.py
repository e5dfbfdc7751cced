"""From a data directory to each utterance's samples. A file is decoded once, in blocks, for all its parts."""

import math
import os
import re
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.features.resampling import Resampler
from pyfa.io.audio import Audio, open_audio
from pyfa.io.audio_sources import AUDIO_NAME, Command, file_of
from pyfa.io.audio_stream import Stream
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import pack
from pyfa.io.labels import channel_index
from pyfa.io.tracking import PathLike, note_audio, note_unknown_inputs
from pyfa.runner import progress

# A shard ends at this many bytes of audio, where each file counts for some more.
SHARD_BYTES = 8_000_000
BYTES_A_FILE = 100_000
BYTES_A_COMMAND = 400_000
END_TOLERANCE_SECONDS = 0.5  # a segment may end this late, as in Kaldi
_MINUTES_WITH_PROGRESS = 20
MIXED = -1  # as a channel: the mean of them all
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

    audio: PathLike | Audio
    cuts: tuple[Cut, ...]
    longest: float = math.inf  # the seconds that one of them may last


class Fault(NamedTuple):
    table: str
    key: str
    cause: str

    def message(self, data: DataDir) -> str:
        return f"{data.table(self.table)[self.key].where}: '{self.key}': {self.cause}"


def audio_shards(data: DataDir, default_channel: str) -> list[list[Source]]:
    """The directory's audio in fixed shards. The running step depends on the files."""
    default = channel_index(default_channel)
    cuts: dict[str, list[Cut]] = {}
    for utterance, (recording, start, end) in data.segments.items():
        if recording in data.audio:
            channel = data.segment_channel.get(utterance, data.channel.get(recording, default))
            cut = Cut(utterance, recording, channel, start, end, utterance)
            cuts.setdefault(data.audio[recording], []).append(cut)
    for audio in cuts:
        _note(audio)
    return pack_sources([Source(audio, tuple(own)) for audio, own in cuts.items()])


def pack_sources(sources: list[Source]) -> list[list[Source]]:
    by_name = {source.cuts[0].utterance: source for source in sources}
    sizes = {name: weight_of(source.audio) for name, source in by_name.items()}
    return [[by_name[name] for name in shard] for shard in pack(sizes, by_name, SHARD_BYTES)]


def read_utterances(
    sources: Iterable[Source],
    rate: int,
    faults: list[Fault],
    overhear: Callable[[Source, Stream], Stream] = lambda _, stream: stream,
) -> Iterator[tuple[Cut, np.ndarray]]:
    """(cut, samples at `rate`) for each one that can be read. The others are added to `faults`."""
    for source in sources:
        try:
            with open_audio(source.audio) as stream:
                if stream.rate < rate:
                    raise UserError(
                        f"the audio is {stream.rate} Hz, below the features.sample_rate of {rate}. "
                        "Lower that setting, or use a recording with the full band."
                    )
                parts = [_Part(cut, stream, rate, source.longest) for cut in source.cuts]
                if any(not part.fault for part in parts):
                    yield from _cut_up(overhear(source, stream), parts)
                faults += [part.fault for part in parts if part.fault]
        except UserError as error:
            names = sorted({cut.recording for cut in source.cuts})
            faults += [Fault("wav.scp", name, str(error)) for name in names]


class _Part:
    """Gathers one cut's samples from the blocks of its recording."""

    def __init__(self, cut: Cut, stream: Stream, rate: int, longest: float) -> None:
        self.cut = cut
        self.fault: Fault | None = None
        self.first = int(cut.start * stream.rate + 0.5)
        self.end = math.inf if cut.end is None else int(cut.end * stream.rate + 0.5)
        self._channel = 0 if stream.channels == 1 else cut.channel  # a command may have taken the side
        self._rate, self._longest = stream.rate, longest
        self.samples = Resampler(stream.rate, rate)
        if self._channel is None or self._channel >= stream.channels:
            self.fault = Fault(
                "wav.scp",
                cut.recording,
                f"the audio has {stream.channels} channels. Choose one with --channel A or B (in Python, "
                "channel='A'). For training or in a recipe, set features.channel, or give the sides in "
                "reco2file_and_channel.",
            )
        self._check_length(stream.frames or 0)

    def add(self, block: np.ndarray, position: int) -> None:
        self._check_length(position + len(block))
        if not self.fault:
            start, stop = max(self.first - position, 0), int(min(self.end - position, len(block)))
            own = block[start:stop]
            self.samples.add(own.mean(axis=1) if self._channel == MIXED else own[:, self._channel])

    def _check_length(self, frames: int) -> None:
        if not self.fault and min(self.end, frames) - self.first > self._longest * self._rate:
            place = ("wav.scp", self.cut.recording) if self.cut.recording == self.cut.utterance else None
            cause = f"it lasts over {self._longest:g} s, more than recognition takes. "
            cause += "Cut it into files, or with `segments`."
            self.fault = Fault(*place or ("segments", self.cut.utterance), cause)

    def check_end(self, seconds: float) -> None:
        cut, end = self.cut, seconds if self.cut.end is None else self.cut.end
        if not self.fault and (cut.start >= seconds or end > seconds + END_TOLERANCE_SECONDS):
            span = f"{cut.start:g} to {end:g} s"
            cause = f"the segment, {span}, passes the end of recording '{cut.recording}' at {seconds:g} s"
            self.fault = Fault("segments", cut.utterance, cause)


def _cut_up(stream: Stream, parts: list[_Part]) -> Iterator[tuple[Cut, np.ndarray]]:
    """Memory holds only the parts that are under way, at the new rate."""
    waiting, active, position = deque(sorted(parts, key=lambda part: part.first)), list[_Part](), 0
    for block in _shown_by_minute(stream):
        while waiting and waiting[0].first < position + len(block):
            active.append(waiting.popleft())
        for part in active:
            part.add(block, position)
        position += len(block)
        yield from ((p.cut, p.samples.finish()) for p in active if p.end <= position and not p.fault)
        active = [part for part in active if part.end > position]
    for part in (*active, *waiting):
        part.check_end(position / stream.rate)
        if not part.fault:
            yield part.cut, part.samples.finish()


def _shown_by_minute(stream: Stream) -> Iterator[np.ndarray]:
    if (minutes := (stream.frames or 0) // (60 * stream.rate)) < _MINUTES_WITH_PROGRESS:
        yield from stream.blocks
        return
    with progress(None, "Minutes read", minutes) as bar:
        position = 0
        for block in stream.blocks:
            yield block
            position += len(block)
            bar.update(position // (60 * stream.rate) - bar.n)


def weight_of(audio: PathLike | Audio) -> int:
    if isinstance(audio, Audio):
        return BYTES_A_FILE + 2 * audio.samples.size
    return BYTES_A_FILE + os.path.getsize(audio) if os.path.isfile(audio) else BYTES_A_COMMAND


def _note(audio: str) -> None:
    files = _files_of(audio) if isinstance(audio, Command) else [file_of(audio)[0]]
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
    if any(re.search(r"[$`~*?{(\[]|^(concat|@|file:|\|.|&$|--.*=)|movie=", word) for word in words):
        return []
    if not all(_PLAIN_PROGRAMS.fullmatch(os.path.basename(program)) for program in programs):
        return []
    files = list(filter(os.path.isfile, (os.path.join(folder, own) for own in words if own not in programs)))
    # Any other file may be a list that names more.
    return files if all(re.search(AUDIO_NAME, own.lower().removesuffix(".gz")) for own in files) else []
