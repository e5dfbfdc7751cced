"""Read all of a data directory's audio or features, to find what its tables cannot show."""

import hashlib
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyfa.features import Unusable
from pyfa.features.spec import AUDIO, FrontEndSpec
from pyfa.io.audio_sources import Command, is_missing
from pyfa.io.audio_stream import Stream
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import Features
from pyfa.io.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.io.stored_features import Stored, archive_shapes, feature_shards, from_stored
from pyfa.runner import Executor

logger = logging.getLogger(__name__)


class Print(NamedTuple):
    """Tells an utterance by its content, whatever its name and its file's format."""

    digest: bytes
    side: bytes  # the digest of its recording's whole channel
    start: float
    end: float


@dataclass
class Heard:
    features: Features  # their lengths only
    prints: dict[str, Print] = field(default_factory=dict)  # of the usable utterances
    rates: set[int] = field(default_factory=set)
    faults: list[Fault] = field(default_factory=list)

    def __add__(self, other: "Heard") -> "Heard":
        self.features.add(other.features)
        self.prints |= other.prints
        self.rates |= other.rates
        self.faults += other.faults
        return self


def hear(
    data: DataDir,
    front_end: FrontEndSpec,
    executor: Executor,
    longest: float = math.inf,
    run_commands: bool = True,
) -> Heard:
    """Make every utterance's features, and keep none. Missing files are left to the check of the tables."""
    if front_end.source != AUDIO:
        return executor.sum(partial(_hear_stored, front_end), feature_shards(data, front_end), "Checking")
    shards = [
        [
            source._replace(longest=longest)
            for source in shard
            if (run_commands if isinstance(source.audio, Command) else not is_missing(str(source.audio)))
        ]
        for shard in audio_shards(data, front_end.channel)
    ]
    return executor.sum(partial(_hear_audio, front_end), shards or [[]], "Checking")


def _hear_audio(front_end: FrontEndSpec, sources: list[Source]) -> Heard:
    heard, sides = Heard(Features(front_end)), dict[str, Any]()

    def overhear(source: Source, stream: Stream) -> Stream:
        heard.rates.add(stream.rate)
        channels = {cut.utterance: min(cut.channel or 0, stream.channels - 1) for cut in source.cuts}
        digests = {channel: hashlib.sha1() for channel in channels.values()}
        sides.update({key: digests[channel] for key, channel in channels.items()})

        def blocks() -> Iterator[np.ndarray]:
            for block in stream.blocks:
                for channel, digest in digests.items():
                    digest.update(np.ascontiguousarray(block[:, channel]).data)
                yield block

        return stream._replace(blocks=blocks())

    found = {}
    for cut, samples in read_utterances(sources, front_end.options.sample_rate, heard.faults, overhear):
        try:
            heard.features.frames[cut.utterance] = len(front_end.extract(samples, cut.name))
            found[cut] = hashlib.sha1(samples.data).digest()
        except Unusable as unusable:
            heard.features.unusable[cut.utterance] = unusable.reason
    for cut, digest in found.items():
        heard.prints[cut.utterance] = Print(
            digest, sides[cut.utterance].digest(), cut.start, cut.end or math.inf
        )
    return heard


def _hear_stored(front_end: FrontEndSpec, shard: list[Stored]) -> Heard:
    heard, entries = Heard(Features(front_end)), {own[0].key: own[0] for own in shard}
    for key, make in from_stored(front_end, shard, heard.faults):
        try:
            heard.features.frames[key] = len(frames := make())
        except Unusable as unusable:
            heard.features.unusable[key] = unusable.reason
            continue
        rows = entries[key].ranges((2**62, 2**62))[0]
        whole = entries[key]._replace(part="").location.encode(errors="replace")
        heard.prints[key] = Print(hashlib.sha1(frames.data).digest(), whole, rows.start, rows.stop)
    return heard


def content_faults(
    data: DataDir, front_end: FrontEndSpec, executor: Executor, run_commands: bool
) -> list[str]:
    """For a directory whose use is not known, so an utterance that has no features is only a warning."""
    if not data.has("wav.scp"):
        return archive_shapes(data, "feats.scp")[1] + archive_shapes(data, "vad.scp")[1]
    heard = hear(data, front_end, executor, run_commands=run_commands)
    for key, reason in heard.features.unusable.items():
        logger.warning("%s: %s. Training skips it, and a test fails on it", data.where(key), reason)
    return [fault.message(data) for fault in dict.fromkeys(heard.faults)]
