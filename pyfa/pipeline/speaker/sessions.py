"""Folders of session statistics: what every stage after the UBM works from.

A session is one speaker's utterances of one recording, and goes by the id of the first. Its entry in
stats.scp is the matrix (G, 1 + D) whose rows are [N, F].
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pyfa.io.archive import Entry, read_entries, read_shape
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import read_scp
from pyfa.io.tables import read_table, read_text, write_lines, write_table
from pyfa.pipeline.speaker.ubm import require_same_ubm
from pyfa.run.step import Step
from pyfa.speaker.statistics import SessionStats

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

    @classmethod
    def joined(cls, paths: Sequence[Path]) -> Self:
        whole, *others = map(cls, paths)
        for other in others:
            require_same_ubm(other.ubm_digest, whole.ubm_digest, other.path)
            whole.entries |= other.entries
            whole.utterances |= other.utterances
            whole.speaker |= other.speaker
        return whole

    def write_part(self, step: Step, speaker: Mapping[str, str], folder: Path) -> None:
        """List these sessions, with these speakers, as a set of their own. The archive is not copied."""
        write_table(step.output(folder / "stats.scp"), {key: self.entries[key].location for key in speaker})
        write_table(step.output(folder / "session2utt"), {key: self.utterances[key] for key in speaker})
        write_table(step.output(folder / "session2spk"), speaker)
        write_lines(step.output(folder / "ubm_digest"), [self.ubm_digest])

    @property
    def shape(self) -> tuple[int, int]:
        """(G, D)."""
        gaussians, columns = read_shape(next(iter(self.entries.values())))
        return gaussians, columns - 1

    def by_speaker(self, sessions: Iterable[str] | None = None) -> dict[str, list[str]]:
        """Speaker -> their sessions, among these (by default all)."""
        return invert(self.speaker if sessions is None else {key: self.speaker[key] for key in sessions})

    def shards(self, groups: dict[str, list[str]], size: int) -> list[SpeakerShard]:
        """Shards of about `size` sessions, from groups such as those of `by_speaker`.

        They are even in size and in number, since a job that is left alone with the last one idles the rest.
        """
        names, sizes = list(groups), np.array([len(sessions) for sessions in groups.values()], int)
        count = 1 if sizes.sum() <= size else 2 * -(-sizes.sum() // (2 * size))
        numbers = (np.cumsum(sizes) - sizes / 2) * count // sizes.sum()
        return [
            SpeakerShard(
                [names[i] for i in own],
                sizes[own],
                [self.entries[session] for i in own for session in groups[names[i]]],
            )
            for own in (np.flatnonzero(numbers == number) for number in np.unique(numbers))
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
