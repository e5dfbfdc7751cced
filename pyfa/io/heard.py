"""What alignment needs of each utterance's audio: its frames, and finer envelopes for the boundaries."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pyfa.asr.boundaries import Envelopes, envelopes_of
from pyfa.errors import raise_faults
from pyfa.features import Unusable
from pyfa.features.spec import AUDIO, FrontEndSpec
from pyfa.io.audio_stream import Stream
from pyfa.io.ctm import Clock
from pyfa.io.labels import chosen_channel
from pyfa.io.recordings import MIXED, Fault, Source, read_utterances
from pyfa.io.speech import Speech
from pyfa.runner import Runner

_NO_FRAMES = np.zeros((0, 0), np.float32)


class Heard(NamedTuple):
    frames: np.ndarray
    clock: Clock
    envelopes: Envelopes | None = None  # there are none for features that came without audio
    seconds: float = 0.0
    fault: str = ""

    @classmethod
    def not_at_all(cls, fault: str) -> "Heard":
        return cls(_NO_FRAMES, Clock(0.0, 0.0), fault=fault)


class Hearings(NamedTuple):
    heard: dict[str, Heard]  # by utterance
    seconds: dict[str, float]  # by recording
    faults: list[Fault]


def hear_sources(shards: list[list[Source]], front_end: FrontEndSpec, runner: Runner) -> Hearings:
    """Where no channel is chosen, all are mixed: the transcript tells whose speech matters."""
    total = Hearings({}, {}, [])
    for part in runner.map(partial(_hear, front_end), shards, "Reading"):
        total.heard.update(part.heard)
        total.seconds.update(part.seconds)
        total.faults.extend(part.faults)
    return total


def hear_speech(speech: Speech, front_end: FrontEndSpec, runner: Runner, channel: str) -> dict[str, Heard]:
    """Audio that cannot be read is an error."""
    if front_end.source == AUDIO and speech.has_audio and not speech.original:
        found = hear_sources(
            speech.audio_shards(chosen_channel(channel, front_end.channel)), front_end, runner
        )
        raise_faults(list(map(speech.explain, found.faults)))
        raise_faults(
            [
                f"{speech.where(key, 'utt2spk')} has no audio"
                for key in speech.utterances
                if key not in found.heard
            ]
        )
        return found.heard
    features = speech.features(front_end, runner, channel)
    usable, unusable = speech.usable(features)
    heard = {
        key: Heard(own, speech.clock(front_end, speech.place(key)[1]))
        for key, own in features.shard(usable).read()
    }
    return heard | {key: Heard.not_at_all(reason) for key, reason in unusable.items()}


def mixed(source: Source) -> Source:
    return source._replace(
        cuts=tuple(cut._replace(channel=MIXED) if cut.channel is None else cut for cut in source.cuts)
    )


def _hear(front_end: FrontEndSpec, sources: list[Source]) -> Hearings:
    found, rate = Hearings({}, {}, []), front_end.options.sample_rate

    def timed(source: Source, stream: Stream) -> Stream:
        def blocks() -> Iterator[np.ndarray]:
            samples = 0
            for block in stream.blocks:
                samples += len(block)
                yield block
            found.seconds.update(dict.fromkeys((cut.recording for cut in source.cuts), samples / stream.rate))

        return stream._replace(blocks=blocks())

    for cut, samples in read_utterances(map(mixed, sources), rate, found.faults, timed):
        clock = Clock(front_end.frame_seconds, front_end.boundary_seconds, cut.start)
        try:
            frames = front_end.extract(samples, cut.name)
        except Unusable as unusable:
            found.heard[cut.utterance] = Heard.not_at_all(unusable.reason)
        else:
            found.heard[cut.utterance] = Heard(
                frames, clock, envelopes_of(samples, rate), len(samples) / rate
            )
    return found
