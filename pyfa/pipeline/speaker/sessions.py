"""Folders of session statistics: what every stage after the UBM works from.

A session is one speaker's utterances of one recording, and goes by the id of the first. Its entry in
stats.scp is the matrix (G, 1 + D) whose rows are [N, F].
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.io.archive import ArchiveWriter, Entry, read_entries, read_shape
from pyfa.io.data_dir import DataDir, invert
from pyfa.io.feature_set import FeatureSet, Shard, pack, read_scp
from pyfa.io.tables import read_table, read_text, write_lines, write_table
from pyfa.pipeline.skipping import list_skipped, require_usable, split_usable
from pyfa.pipeline.speaker.ubm import Ubm
from pyfa.run.step import Step
from pyfa.speaker.statistics import SessionStats, session_statistics

_SHARD_FRAMES = 100_000
SHARD_SESSIONS = 256


class SpeakerShard(NamedTuple):
    """The sessions of some whole speakers."""

    speakers: list[str]
    sizes: np.ndarray
    entries: list[Entry]


class SessionSet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = read_scp(path / "stats.scp")
        self.utterances = {key: row.fields for key, row in read_table(path / "session2utt").items()}
        self.speaker = {key: row.value for key, row in read_table(path / "session2spk").items()}
        self.ubm_digest = read_text(path / "ubm_digest").strip()

    @property
    def shape(self) -> tuple[int, int]:
        """(G, D)."""
        gaussians, columns = read_shape(next(iter(self.entries.values())))
        return gaussians, columns - 1

    def by_speaker(self, sessions: Iterable[str] | None = None) -> dict[str, list[str]]:
        """Speaker -> their sessions, among these (by default all)."""
        return invert(self.speaker if sessions is None else {key: self.speaker[key] for key in sessions})

    def shards(self, groups: dict[str, list[str]], size: int) -> list[SpeakerShard]:
        """Shards of about `size` sessions, from groups such as those of `by_speaker`."""
        counts = {name: len(sessions) for name, sessions in groups.items()}
        return [
            SpeakerShard(
                names,
                np.array([counts[name] for name in names]),
                [self.entries[session] for name in names for session in groups[name]],
            )
            for names in pack(([name] for name in groups), counts, size)
        ]


def each_alone(sessions: Iterable[str]) -> dict[str, list[str]]:
    """Groups in which every session is its own speaker."""
    return {session: [session] for session in sessions}


def read_statistics(entries: Sequence[Entry]) -> SessionStats:
    gaussians, columns = read_shape(entries[0])
    counts = np.empty((len(entries), gaussians), np.float32)
    first = np.empty((len(entries), gaussians, columns - 1), np.float32)
    for index, matrix in enumerate(read_entries(entries)):
        counts[index], first[index] = matrix[:, 0], matrix[:, 1:]
    return SessionStats(counts, first)


def open_archive(step: Step, stem: Path) -> ArchiveWriter:
    """A writer of the step's outputs stem.ark and stem.scp."""
    archive = stem.with_suffix(".ark")
    return ArchiveWriter(step.output(archive), step.output(stem.with_suffix(".scp")), archive.absolute())


def write_statistics(
    step: Step, role: str, data: DataDir, features: FeatureSet, ubm: Ubm, out_dir: Path
) -> None:
    """Only the background may skip utterances. Trials name test utterances, so there each is a session."""
    if role == "background":
        usable, unusable = split_usable(data, features)
        list_skipped(step, data, unusable, len(data.utterances), out_dir / "skipped")
    else:
        usable = require_usable(data, features)
    groups = invert(
        {key: key if role == "test" else f"{data.speaker[key]} {data.session[key]}" for key in usable}
    )
    sessions = {utterances[0]: utterances for utterances in sorted(groups.values())}

    frames = {key: sum(features.frames[utterance] for utterance in sessions[key]) for key in sessions}
    shards = [
        [features.shard(sessions[key]) for key in keys]
        for keys in pack(([key] for key in sessions), frames, _SHARD_FRAMES)
    ]
    with open_archive(step, out_dir / "stats") as archive:
        for matrices in step.executor.map(partial(_statistics, ubm), shards, "statistics"):
            for key, matrix in matrices.items():
                archive.write(key, matrix)
    write_table(step.output(out_dir / "session2utt"), sessions)
    write_table(step.output(out_dir / "session2spk"), {key: data.speaker[key] for key in sessions})
    write_lines(step.output(out_dir / "ubm_digest"), [ubm.digest])


def _statistics(ubm: Ubm, sessions: list[Shard]) -> dict[str, np.ndarray]:
    matrices = {}
    for session in sessions:
        stats = session_statistics(ubm.gmm, session.stack()[0])
        matrices[session.ids[0]] = np.column_stack([stats.counts[0], stats.first[0]])
    return matrices
