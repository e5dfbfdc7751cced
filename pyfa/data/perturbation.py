"""Add changed copies to a training set: at other speeds, with warped filters, or through channels."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.features import resample
from pyfa.features.spec import FrontEndSpec
from pyfa.io.archive_jobs import archives_in
from pyfa.io.data_dir import SPEAKER_TABLES, Tables
from pyfa.io.extraction import make_features
from pyfa.io.recordings import Fault, Source, read_utterances
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, shown
from pyfa.runner import Runner


class Change(NamedTuple):
    kind: str  # sp, wp or channel
    value: float  # the speed, the warp, or the number of the copy

    def rename(self, name: str) -> str:
        return f"{name}+{self.kind}{self.value:g}"

    def features(
        self, front_end: FrontEndSpec, samples: np.ndarray, utterance: str, session: str
    ) -> np.ndarray:
        rate, detection = front_end.options.sample_rate, None
        if self.kind == "sp":
            samples = resample(samples, rate * self.value, rate)
        if self.kind == "channel":
            from pyfa.features.channel import random_channel  # its scipy is slow to import
            from pyfa.features.detector import detect

            if front_end.options.speech_only and np.isfinite(samples).all():
                detection = detect(samples, rate)  # a channel does not move the speech
            rng = np.random.default_rng([zlib.crc32(session.encode()), int(self.value)])
            samples = random_channel(samples, rate, rng)
        warp = self.value if self.kind == "wp" else 1.0
        try:
            return front_end.extract(samples, self.rename(utterance), warp, detection)
        except ValueError as error:
            raise UserError(f"no copies can be made with these features: {error}") from None


def write_with_copies(
    speech: Speech, changes: Sequence[Change], runner: Runner, output: Output, folder: Path
) -> None:
    """Another speed or warp makes another speaker. Another channel makes another session of the same one.

    A copy has its original's words and labels, and utt2source names that original.
    """
    if not (speech.has_audio and (stored := speech.stored)):
        raise UserError(
            f"{shown(speech.path)}: copies are made from audio, beside the features of make_features.py"
        )
    shards = [
        (sources, {cut.utterance: speech.session[cut.utterance] for source in sources for cut in source.cuts})
        for sources in speech.audio_shards(stored.front_end.channel)
    ]
    maker = partial(_copies, stored.front_end, changes)
    features, faults = make_features(stored.front_end, maker, shards, runner, archives_in(output, folder))
    raise_faults(list(map(speech.explain, faults)))
    pairs = [(key, change) for key in speech.utterances for change in changes]
    made = [(key, change) for key, change in pairs if change.rename(key) in features.frames]
    features.add(stored)
    speech.write(output, folder, features=features, changed=_tables_with_copies(speech, made))


def _tables_with_copies(speech: Speech, copies: Sequence[tuple[str, Change]]) -> Tables:
    tables = speech.portable_tables()
    tables["utt2session"] = dict(speech.session)
    tables["utt2source"] = dict(speech.original)
    for key, change in copies:
        copy = change.rename(key)
        speaker = speech.speaker[key]
        voice = speaker if change.kind == "channel" else change.rename(speaker)
        for name, table in tables.items():
            if (name.startswith("utt2") or name == "text") and key in table:
                table[copy] = table[key]
            elif (name.startswith("spk2") or name in SPEAKER_TABLES) and speaker in table:
                table[voice] = table[speaker]
        tables["utt2spk"][copy] = voice
        tables["utt2source"][copy] = key
        tables["utt2session"][copy] = change.rename(speech.session[key])
    return tables


def _copies(
    front_end: FrontEndSpec,
    changes: Sequence[Change],
    shard: tuple[list[Source], dict[str, str]],
    faults: list[Fault],
) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    sources, sessions = shard
    for cut, samples in read_utterances(sources, front_end.options.sample_rate, faults):
        for change in changes:
            compute = partial(change.features, front_end, samples, cut.utterance, sessions[cut.utterance])
            yield change.rename(cut.utterance), compute
