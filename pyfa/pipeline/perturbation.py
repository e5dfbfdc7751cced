"""Features of changed copies of a training set: at other speeds, with warped filters, or through channels.

The folder is a data directory too. Its utt2source gives each copy's original.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.features import Unusable, resample
from pyfa.io.data_dir import DataDir
from pyfa.io.tables import shown, write_table
from pyfa.pipeline.features import write_feature_set
from pyfa.pipeline.front_end import FrontEnd
from pyfa.pipeline.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.run.step import Step


class Change(NamedTuple):
    kind: str  # sp, wp or channel
    value: float  # the speed, the warp, or the number of the copy

    def rename(self, name: str) -> str:
        return f"{name}+{self.kind}{self.value:g}"

    def features(self, front_end: FrontEnd, samples: np.ndarray, utterance: str, session: str) -> np.ndarray:
        rate = front_end.options.sample_rate
        if self.kind == "sp":
            samples = resample(samples, rate * self.value, rate)
        if self.kind == "channel":
            from pyfa.features.channel import random_channel  # its scipy is slow to import

            rng = np.random.default_rng([zlib.crc32(session.encode()), int(self.value)])
            samples = random_channel(samples, rate, rng)
        return front_end.features(samples, self.rename(utterance), self.value if self.kind == "wp" else 1.0)


def write_copies(
    step: Step, data: DataDir, front_end: FrontEnd, changes: Sequence[Change], out_dir: Path
) -> None:
    """Another speed or warp makes another speaker. Another channel makes another session of the same one."""
    if not data.has("wav.scp"):
        raise UserError(f"{shown(data.path)} has no wav.scp, and copies are made from audio")
    shards = [
        (sources, {cut.utterance: data.session[cut.utterance] for source in sources for cut in source.cuts})
        for sources in audio_shards(data, step.settings["features.channel"])
    ]
    made = write_feature_set(
        step, data, out_dir, partial(_copies, front_end, changes), shards, front_end.signature()
    )
    copies = {
        own.rename(key): (key, own) for key in data.utterances for own in changes if own.rename(key) in made
    }
    tables = {
        "utt2source": {copy: key for copy, (key, _) in copies.items()},
        "utt2session": {copy: own.rename(data.session[key]) for copy, (key, own) in copies.items()},
        "utt2spk": {
            copy: data.speaker[key] if own.kind == "channel" else own.rename(data.speaker[key])
            for copy, (key, own) in copies.items()
        },
    }
    for name, table in tables.items():
        write_table(step.output(out_dir / name), table)


def _copies(
    front_end: FrontEnd,
    changes: Sequence[Change],
    shard: tuple[list[Source], dict[str, str]],
    faults: list[Fault],
) -> Iterator[tuple[str, np.ndarray | Unusable]]:
    sources, sessions = shard
    for utterance, samples in read_utterances(sources, front_end.options.sample_rate, faults):
        for change in changes:
            try:
                yield (
                    change.rename(utterance),
                    change.features(front_end, samples, utterance, sessions[utterance]),
                )
            except Unusable as unusable:
                yield change.rename(utterance), unusable
