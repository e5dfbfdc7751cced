"""STATS and VECTORS: one matrix or vector a session, which is all that the stages after the UBM work from.

A session is one speaker's utterances of one recording, and goes by the id of the first. Its statistics are
the matrix (G, 1 + D) whose rows are [N, F].
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.archive import Entry, Item, read_entries, read_scp, read_shape
from pyfa.io.data_dir import invert
from pyfa.io.given import as_speech
from pyfa.io.model_dir import MODEL_FILE
from pyfa.io.models import save_model
from pyfa.io.speech import Speech, in_format_1_run
from pyfa.io.tables import Output, read_table, read_text, shown, write_lines, write_table
from pyfa.io.tracking import exists
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.system import Backend, Ubm

SHARD_SESSIONS = 256
_LISTS = ("stats.scp", "factors.scp", "vectors.scp", "xvector.scp", "ivector.scp")


class SpeakerShard(NamedTuple):
    """The sessions of some whole speakers."""

    speakers: list[str]
    sizes: np.ndarray
    sessions: list[str]
    entries: list[Item]


@dataclass(frozen=True)
class Sessions:
    speech: Speech
    entries: Mapping[str, Item]
    speaker: dict[str, str]  # of each session. It also says which of the entries belong to this set
    utterances: Mapping[str, Sequence[str]]
    ubm_digest: str = ""  # none for vectors
    skipped: Mapping[str, str] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return read_shape(next(iter(self.entries.values())))

    def person(self, session: str) -> str:
        return self.speech.person.get(self.speaker[session], self.speaker[session])

    def sex(self, session: str) -> str:
        return self.speech.sex.get(self.speaker[session], "")

    @property
    def people(self) -> set[str]:
        return set(map(self.person, self.speaker))

    def only(self, sessions: Iterable[str]) -> "Sessions":
        return replace(self, speaker={key: self.speaker[key] for key in sorted(sessions)})

    def without(self, people: set[str]) -> "Sessions":
        return self.only(key for key in self.speaker if self.person(key) not in people)

    def by_speaker(self) -> dict[str, list[str]]:
        return invert(self.speaker)

    def shards(self, groups: Mapping[str, list[str]], size: int = SHARD_SESSIONS) -> list[SpeakerShard]:
        """Shards of about `size` sessions, from groups such as those of `by_speaker`.

        They are even in size and in number, since a job that is left alone with the last one idles the rest.
        """
        names, sizes = list(groups), np.array([len(sessions) for sessions in groups.values()], int)
        count = 1 if sizes.sum() <= size else 2 * -(-sizes.sum() // (2 * size))
        numbers, shards = (np.cumsum(sizes) - sizes / 2) * count // sizes.sum(), []
        for own in (np.flatnonzero(numbers == number) for number in np.unique(numbers)):
            keys = [session for i in own for session in groups[names[i]]]
            shards.append(
                SpeakerShard([names[i] for i in own], sizes[own], keys, [self.entries[key] for key in keys])
            )
        return shards

    def write(self, output: Output, folder: Path, ubm: Ubm, names: Mapping[str, str] | None = None) -> None:
        """As STATS, which is DATA too. `names` gives each session a new speaker. The archive is not copied."""
        speaker, utterances = names or self.speaker, {key: self.utterances[key] for key in self.speaker}
        tables = {
            "utt2spk": {key: speaker[session] for session, own in utterances.items() for key in own},
            "spk2gender": {speaker[key]: self.sex(key) for key in self.speaker if self.sex(key)},
            "model2person": {speaker[key]: self.person(key) for key in self.speaker},
        }
        self.speech.write(output, folder, tables["utt2spk"], changed=tables)
        places = {
            key: entry.location for key in self.speaker if isinstance(entry := self.entries[key], Entry)
        }
        for name, table in {"stats.scp": places, "session2utt": utterances, "session2spk": speaker}.items():
            write_table(output(folder / name), table)
        write_lines(output(folder / "ubm_digest"), [self.ubm_digest])
        save_model(output(folder / MODEL_FILE), Backend(ubm))


def holds_sessions(path: Path) -> bool:
    return path.suffix == ".scp" or any((path / name).exists() for name in _LISTS)


def given_vectors(vectors: np.ndarray, speakers: Any) -> Sessions:
    speech = as_speech([None] * len(vectors), None, speakers)
    entries = dict(zip(speech.utterances, np.asarray(vectors, np.float32), strict=True))
    return Sessions(speech, entries, speech.speaker, each_alone(entries))


def read_sessions(path: Path) -> Sessions:
    """A folder of statistics or vectors, or an scp file of vectors with utt2spk beside it."""
    scp = next((path / name for name in _LISTS if (path / name).exists()), path)
    if scp.is_dir():
        raise UserError(f"{shown(path)} has no {' or '.join(_LISTS)}. accumulate_stats.py makes statistics.")
    folder, entries = scp.parent, read_scp(scp)
    if scp.name != "stats.scp":
        speech = Speech(folder)
        speaker = speech.speaker if speech.has("utt2spk") else {key: key for key in entries}
        raise_faults([f"{shown(scp)}: '{key}' is not in utt2spk" for key in entries if key not in speaker])
        return Sessions(speech, entries, {key: speaker[key] for key in entries}, each_alone(entries))
    return Sessions(
        Speech(
            (not exists(folder / "utt2spk") and in_format_1_run(folder, "exp/feats{ending}/{part}")) or folder
        ),
        entries,
        {key: row.value for key, row in read_table(folder / "session2spk").items()},
        {key: row.fields for key, row in read_table(folder / "session2utt").items()},
        read_text(folder / "ubm_digest").strip(),
    )


def maker_of(path: Path) -> Path | None:
    """The MODEL that made a folder of statistics or vectors. Another toolkit's vectors have none."""
    folder = path if path.is_dir() else path.parent
    if exists(folder / MODEL_FILE) or exists(folder / "subspace.npz"):
        return folder
    if not exists(folder / "stats.scp"):
        return None
    if not (old := in_format_1_run(folder, "exp/ubm{ending}/ubm.npz")):
        raise UserError(
            f"{shown(folder)} lacks the UBM that made it. Copy that to {shown(folder / MODEL_FILE)}."
        )
    return old


def each_alone(sessions: Iterable[str]) -> dict[str, list[str]]:
    """Groups in which every session is its own speaker."""
    return {session: [session] for session in sessions}


def read_vectors(entries: Sequence[Item]) -> np.ndarray:
    return np.fromiter(read_entries(entries), np.dtype((np.float32, read_shape(entries[0]))), len(entries))


def read_statistics(entries: Sequence[Item]) -> Any:
    """SessionStats, or the matrix (H, R) where the entries are vectors."""
    if len(shape := read_shape(entries[0])) == 1:
        return read_vectors(entries)
    counts = np.empty((len(entries), shape[0]), np.float32)
    first = np.empty((len(entries), shape[0], shape[1] - 1), np.float32)
    for index, matrix in enumerate(read_entries(entries)):
        counts[index], first[index] = matrix[:, 0], matrix[:, 1:]
    return SessionStats(counts, first)
