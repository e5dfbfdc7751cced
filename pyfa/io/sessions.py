"""STATS and VECTORS: one matrix or vector a session, which is all that the stages after the UBM work from.

A session is one speaker's utterances of one recording, and goes by the id of the first. Its statistics are
the matrix (G, 1 + D) whose rows are [N, F].
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.archive import Entry, Item, index_archive, read_entries, read_scp, read_shape, read_shapes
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
        speaker = self.speaker[session]
        return self.speech.person.get(speaker, speaker)

    def sex(self, session: str) -> str:
        return self.speech.sex.get(self.speaker[session], "")

    @property
    def people(self) -> set[str]:
        return set(map(self.person, self.speaker))

    def in_order(self, sessions: Iterable[str]) -> "Sessions":
        return replace(self, speaker={key: self.speaker[key] for key in sessions})

    def only(self, sessions: Iterable[str]) -> "Sessions":
        return self.in_order(sorted(sessions))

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
        numbers = (np.cumsum(sizes) - sizes / 2) * count // sizes.sum()
        shards = []
        for number in np.unique(numbers):
            own = np.flatnonzero(numbers == number)
            keys = [session for i in own for session in groups[names[i]]]
            entries = [self.entries[key] for key in keys]
            shards.append(SpeakerShard([names[i] for i in own], sizes[own], keys, entries))
        return shards

    def write(self, output: Output, folder: Path, ubm: Ubm, names: Mapping[str, str] | None = None) -> None:
        """As STATS, which is DATA too, with no copy of the archive. `names` gives sessions new speakers."""
        speaker = names or self.speaker
        utterances = {key: self.utterances[key] for key in self.speaker}
        tables = {
            "utt2spk": {key: speaker[session] for session, own in utterances.items() for key in own},
            "spk2gender": {speaker[key]: self.sex(key) for key in self.speaker if self.sex(key)},
            "model2person": {speaker[key]: self.person(key) for key in self.speaker},
        }
        self.speech.write(output, folder, tables["utt2spk"], changed=tables)
        places = {key: cast(Entry, self.entries[key]).location for key in self.speaker}
        write_table(output(folder / "stats.scp"), places)
        write_table(output(folder / "session2utt"), utterances)
        write_table(output(folder / "session2spk"), speaker)
        write_lines(output(folder / "ubm_digest"), [self.ubm_digest])
        save_model(output(folder / MODEL_FILE), Backend(ubm))


class Capacity(NamedTuple):
    """What a background can train. For a test set, it is what remains when its speakers are masked."""

    sessions: int
    speakers: int
    supervector_size: int
    sample_rate: int  # 0 if the data came as features
    has_cohort: bool
    impostors: int  # sessions for the SVMs; 0 if they are of too few speakers
    can_calibrate: tuple[bool, bool]  # the robust verifier: alone, and with a dev/


Source = Speech | Sessions


def as_source(given: Any, speakers: Any = None, channel: str | None = None) -> Source:
    """Speech of any kind, or statistics or vectors in memory or in a folder."""
    if isinstance(given, str | os.PathLike) and _scp_of(Path(given)):
        given = read_sessions(Path(given))
    if not isinstance(given, Sessions):
        return as_speech(given, None, speakers, channel)
    if speakers is not None:
        raise UserError("statistics have their own speakers, so give none beside them")
    return given


def open_source(path: Path) -> Source:
    """A step's STATS, in whose place it also takes DATA."""
    return read_sessions(path) if _scp_of(path) else Speech(path)


def speech_of(source: Source) -> Speech:
    return source.speech if isinstance(source, Sessions) else source


def people_of(source: Source) -> set[str]:
    return source.people if isinstance(source, Sessions) else set(source.person.values())


def utterances_of(source: Source) -> list[str]:
    if isinstance(source, Sessions):
        return sorted(key for session in source.speaker for key in source.utterances[session])
    return source.utterances


def given_vectors(vectors: Any, speakers: Any) -> Sessions:
    try:
        rows = np.atleast_2d(np.asarray(vectors, np.float32))
    except ValueError:
        raise UserError("this model has no UBM, so it takes vectors of one length and not speech") from None
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise UserError("this model has no UBM, so it takes a matrix of finite values with a row a session")
    speech = as_speech([None] * len(rows), None, speakers)
    entries = dict(zip(speech.utterances, rows, strict=True))
    return Sessions(speech, entries, speech.speaker, each_alone(entries))


def _scp_of(path: Path) -> Path | None:
    if path.suffix in (".scp", ".ark"):
        return path
    return next((path / name for name in _LISTS if (path / name).exists()), None)


def read_sessions(path: Path) -> Sessions:
    """A folder of statistics or vectors, or an scp or ark file of vectors with utt2spk beside it."""
    if not (scp := _scp_of(path)):
        exists(path / "stats.scp")  # so that a run can tell which stage would have made it
        raise UserError(f"{shown(path)} has no {' or '.join(_LISTS)}. accumulate_stats.py makes statistics.")
    if not (entries := index_archive(scp) if scp.suffix == ".ark" else read_scp(scp)):
        raise UserError(f"{shown(scp)} lists no session")
    folder = scp.parent
    if scp.name != "stats.scp":
        return _vector_sessions(scp, entries)
    tables = folder
    if not exists(folder / "utt2spk"):
        features = in_format_1_run(folder, "exp/feats{ending}/{part}")
        tables = features or in_format_1_run(folder, "data/{part}") or folder
    speaker = {key: row.value for key, row in read_table(folder / "session2spk").items()}
    utterances = {key: row.fields for key, row in read_table(folder / "session2utt").items()}
    digest = read_text(folder / "ubm_digest").strip()
    return Sessions(Speech(tables), entries, speaker, utterances, digest)


def _vector_sessions(scp: Path, entries: Mapping[str, Item]) -> Sessions:
    speech = Speech(scp.parent)
    speaker = speech.speaker if speech.has("utt2spk") else {key: key for key in entries}
    raise_faults([f"{shown(scp)}: '{key}' is not in utt2spk" for key in entries if key not in speaker])
    shapes = dict(zip(entries, read_shapes(entries.values()), strict=True))
    size = next(iter(shapes.values()))[-1]
    odd = [key for key, shape in shapes.items() if shape != (size,)]
    raise_faults([f"{shown(scp)}: '{key}' is not a vector of {size} values" for key in odd])
    vectors = zip(entries, read_entries(entries.values()), strict=True)
    raise_faults(
        [f"{shown(scp)}: '{key}' holds NaN or infinity" for key, own in vectors if not np.isfinite(own).all()]
    )
    return Sessions(speech, entries, {key: speaker[key] for key in sorted(entries)}, each_alone(entries))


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
