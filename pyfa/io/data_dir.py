"""Kaldi data directories. Each table is read on first use, so a step depends only on those that it uses."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from pyfa.errors import UserError, raise_faults
from pyfa.io import labels
from pyfa.io.audio_sources import Command, file_of
from pyfa.io.tables import Output, Row, read_table, shown, write_table
from pyfa.io.tracking import exists, note_searched
from pyfa.words import tokens

Value = TypeVar("Value")
Tables = dict[str, dict[str, str]]  # by name, then by key

# The tables that pyfa knows, by what their keys are.
RECORDING_TABLES = ("wav.scp", "reco2file_and_channel")
UTTERANCE_TABLES = ("segments", "feats.scp", "vad.scp", "utt2spk", "utt2session", "utt2occasion", "text")
SPEAKER_TABLES = ("spk2gender", "spk2age", "spk2group", "model2person")
FRAME_SHIFT = "frame_shift"  # its one line holds the seconds between the frames of feats.scp
TABLES = (*RECORDING_TABLES, *UTTERANCE_TABLES, *SPEAKER_TABLES, FRAME_SHIFT)
# Any other spk2NAME or utt2NAME is a label, if it has no more values than this.
MAX_LABEL_VALUES = 20
_NOT_LABELS = (*TABLES, "utt2source", "utt2num_frames", "utt2dur", "utt2warp", "spk2warp", "utt2uniq")


class Segment(NamedTuple):
    recording: str
    start: float
    end: float | None  # None: to the end of the recording


class DataDir:
    """A data directory. Faults are raised, or added to `faults` if that is given.

    Relative paths in its tables are looked for under `base` (by default the current folder, as in
    Kaldi), then under the directory itself and its parent.
    """

    def __init__(self, path: Path, faults: list[str] | None = None, base: Path | None = None) -> None:
        self.path = path
        self._faults = faults
        self._bases = [os.path.abspath(folder) for folder in (base or Path(), path, path / "..")]
        self._tables: dict[str, dict[str, Row]] = {}

    def has(self, name: str) -> bool:
        return exists(self.path / name)

    def table(self, name: str) -> dict[str, Row]:
        """A table's rows by key; empty if the file is absent."""
        if name not in self._tables:
            self._tables[name] = read_table(self.path / name, self._faults) if self.has(name) else {}
        return self._tables[name]

    @cached_property
    def source_table(self) -> str:
        """The table that says which utterances there are."""
        for name in ("segments", "wav.scp") if self.has("wav.scp") else ("feats.scp",):
            if self.has(name):
                return name
        if not self.path.is_dir():
            raise UserError(f"{shown(self.path)}: no such folder")
        raise UserError(f"{shown(self.path)}: not a data directory: it has no wav.scp and no feats.scp")

    @cached_property
    def utterances(self) -> list[str]:
        return list(self.speaker)

    @cached_property
    def speaker(self) -> dict[str, str]:
        """Utterance -> speaker. Without utt2spk, each utterance is its own speaker."""
        if self.has("utt2spk"):
            return self._parse("utt2spk", labels.parse_id)
        return {utterance: utterance for utterance in self.table(self.source_table)}

    @cached_property
    def speaker_utterances(self) -> dict[str, list[str]]:
        return invert(self.speaker)

    @cached_property
    def segments(self) -> dict[str, Segment]:
        """Utterance -> its part of a recording. Without segments, each recording is an utterance."""
        if self.has("segments"):
            return self._parse("segments", _parse_segment)
        return {name: Segment(name, 0.0, None) for name in self.table(self.source_table)}

    @cached_property
    def segment_channel(self) -> dict[str, int]:
        """Utterance -> the index of its channel, where segments has a fifth column."""
        fields = {key: row.fields for key, row in self.table("segments").items() if key in self.segments}
        return {key: _segment_channel(own[3]) for key, own in fields.items() if len(own) == 4}

    @cached_property
    def frame_shift(self) -> float | None:
        """In seconds, of features that came with no audio."""
        rows = [] if self.has("wav.scp") else list(self.table(FRAME_SHIFT).values())
        if not rows:
            return None
        if len(rows) > 1 or not re.fullmatch(r"0?\.\d*[1-9]\d*", f"{rows[0].key}{rows[0].value}"):
            raise UserError(f"{rows[-1].where}: expected one number of seconds, such as 0.01")
        return float(rows[0].key)

    @cached_property
    def session(self) -> dict[str, str]:
        """Utterance -> session: its recording, unless utt2session says otherwise."""
        if self.has("utt2session"):
            return self._parse("utt2session", labels.parse_id)
        if self.has("segments"):
            return {utterance: segment.recording for utterance, segment in self.segments.items()}
        return {utterance: utterance for utterance in self.utterances}

    @cached_property
    def occasion(self) -> dict[str, str]:
        """Utterance -> a name shared by sessions too alike for a fair trial. By default, its session."""
        return self._parse("utt2occasion", labels.parse_id) if self.has("utt2occasion") else self.session

    @cached_property
    def text(self) -> dict[str, tuple[str, ...]]:
        """Utterance -> its transcript as typed, cut at spaces. A Speller makes words of that."""
        if not self.has("text"):
            raise UserError(f"{shown(self.path / 'text')}: no such file. Recognition needs transcripts.")
        return self._parse("text", lambda value: tuple(tokens(value)))

    @cached_property
    def sex(self) -> dict[str, str]:
        """Speaker -> m or f, where spk2gender or spk2group says."""
        implied = {speaker: labels.group_sex(group) for speaker, group in self.stated_group.items()}
        return {s: sex for s, sex in implied.items() if sex} | self._parse("spk2gender", labels.parse_sex)

    @cached_property
    def age(self) -> dict[str, float]:
        return self._parse("spk2age", labels.parse_age)

    @cached_property
    def stated_group(self) -> dict[str, str]:
        return self._parse("spk2group", labels.parse_group)

    @cached_property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """Every speaker -> the groups that the labels allow: (), ("child",) or ("child", "girl")."""
        return {
            s: labels.speaker_groups(self.stated_group.get(s), self.age.get(s), self.sex.get(s))
            for s in self.speaker_utterances
        }

    @cached_property
    def person(self) -> dict[str, str]:
        """Every speaker -> the person. They differ where one person enrols several models."""
        return {s: s for s in self.speaker_utterances} | self._parse("model2person", labels.parse_id)

    def label(self, name: str) -> dict[str, str]:
        """Utterance -> its value, where it has one: of age, sex, sex_age, utt2NAME or spk2NAME."""
        if name in ("age", "sex_age"):
            place = name == "sex_age"
            of_speaker = {s: own[place] for s, own in self.groups.items() if len(own) > place}
        elif name in ("sex", "gender"):
            of_speaker = {s: labels.SEX_NAMES[sex] for s, sex in self.sex.items()}
        elif self.has(f"utt2{name}"):
            of_utterance = self._label_table(f"utt2{name}")
            return {key: of_utterance[key] for key in self.utterances if key in of_utterance}
        else:
            of_speaker = self._label_table(f"spk2{name}")
        return {key: of_speaker[speaker] for key, speaker in self.speaker.items() if speaker in of_speaker}

    def _label_table(self, name: str) -> dict[str, str]:
        """`North` and `north` are one value, with the spelling that comes first."""
        typed = {key: "_".join(row.fields) for key, row in self.table(name).items() if row.value}
        spellings: dict[str, str] = {}
        return {key: spellings.setdefault(value.lower(), value) for key, value in typed.items()}

    @cached_property
    def own_labels(self) -> dict[str, list[str]]:
        """`dialect=north` -> its utterances, for the user's own labels."""
        names = [name[4:] for name in self._table_names if name not in _NOT_LABELS and name[3] == "2"]
        found = {name: invert(self.label(name)) for name in names}
        return {
            f"{name}={value}": ids
            for name, own in found.items()
            if len(own) <= MAX_LABEL_VALUES
            for value, ids in own.items()
        }

    @cached_property
    def breakdown(self) -> dict[str, list[str]]:
        """Each group that results are given for -> its utterances. Without ages, sex stands alone."""
        found = invert(self.label("age")) | invert(self.label("sex_age"))
        groups = {group: found[group] for group in labels.GROUPS if group in found}
        sexes = invert(self.label("sex")) if len(self.label("sex")) > len(self.label("sex_age")) else {}
        return {"all": self.utterances} | groups | sexes | self.own_labels

    def group(self, name: str) -> list[str]:
        """The utterances of a group such as adult, girl, female or dialect=north."""
        label, _, value = name.rpartition("=")
        values = [self.label(label)] if label else map(self.label, ("age", "sex_age", "sex"))
        return [key for own in values for key in own if own[key].lower() == value.lower()]

    @property
    def _table_names(self) -> list[str]:
        note_searched(self.path)
        return table_names(self.path) if self.path.is_dir() else []

    @cached_property
    def audio(self) -> dict[str, str]:
        """Recording -> an absolute path, or a Command that runs from any folder."""
        return self._parse("wav.scp", self._locate_audio)

    @cached_property
    def channel(self) -> dict[str, int]:
        """Recording -> the index of its channel, where reco2file_and_channel says."""
        return self._parse("reco2file_and_channel", _parse_file_and_channel)

    def archive_locations(self, name: str) -> dict[str, str]:
        """Utterance -> `absolute path:offset`, and perhaps a range, from feats.scp or vad.scp."""

        def locate(value: str) -> str:
            if not (found := re.fullmatch(r"(.*?[^|])(:[0-9]+)?(\[[^[]*\])?", value)):
                raise ValueError(f"expected 'archive:offset', found '{value}'")
            return f"{self._locate(found[1])}{found[2] or ':0'}{found[3] or ''}"  # 0: a file of its own

        return self._parse(name, locate)

    def where(self, utterance: str, name: str | None = None) -> str:
        """`file:line: utterance 'id'`, to begin a message. By default the line is that of its audio."""
        row = self.table(name or self.source_table).get(utterance)
        return f"{row.where if row else shown(self.path / (name or ''))}: utterance '{utterance}'"

    def portable_tables(self) -> Tables:
        """Every table that is there, with absolute paths and labels in Kaldi's spelling."""
        names = [name for name in dict.fromkeys([*TABLES, *self._table_names]) if self.has(name)]
        tables = {
            name: {key: " ".join(tokens(row.value)) for key, row in self.table(name).items()}
            for name in names
        }
        tables["utt2spk"] = dict(self.speaker)
        if "wav.scp" in tables:
            tables["wav.scp"] = {key: as_scp_value(source) for key, source in self.audio.items()}
            tables.pop(FRAME_SHIFT, None)
        for name in tables.keys() & {"feats.scp", "vad.scp"}:
            tables[name] = self.archive_locations(name)
        if "spk2gender" in tables:
            tables["spk2gender"] = dict(self.sex)
        return tables

    def _parse(self, name: str, parse: Callable[[str], Value]) -> dict[str, Value]:
        values, faults = {}, []
        for key, row in self.table(name).items():
            try:
                values[key] = parse(row.value)
            except ValueError as error:
                faults.append(f"{row.where}: '{key}': {error}")
        if self._faults is None:
            raise_faults(faults)
        else:
            self._faults += faults
        return values

    def _locate(self, path: str) -> str:
        if os.path.isabs(path):
            return path
        candidates = [os.path.join(base, os.path.expanduser(path)) for base in self._bases]
        return os.path.abspath(next((c for c in candidates if os.path.exists(file_of(c)[0])), candidates[0]))

    def _locate_audio(self, value: str) -> str:
        if not value:
            raise ValueError("no audio file or command follows the id")
        if value.endswith("|"):
            return Command(value if value.startswith(("cd /", "cd '/")) else self._anchor(value))
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        return self._locate(value[1:-1] if is_quoted else value)

    def _anchor(self, command: str) -> str:
        return f"cd {shlex.quote(self._bases[0])} && {command}"


def as_scp_value(source: str) -> str:
    """Quotes keep a path from being taken for a command, and keep its last space."""
    return f"'{source}'" if not isinstance(source, Command) and re.search(r"[|\s]$", source) else source


def table_names(folder: Path) -> list[str]:
    """The tables that pyfa reads, and others of Kaldi's whose names say what their keys are."""
    names = sorted(path.name for path in folder.iterdir() if path.is_file() and path.name != "spk2utt")
    return [n for n in names if n in TABLES or (n.startswith(("utt2", "reco2", "spk2")) and n.isidentifier())]


def select(tables: Tables, utterances: Collection[str]) -> Tables:
    """The rows that these utterances need."""
    kept = set(utterances)
    speakers = {tables["utt2spk"][key] for key in kept}
    recordings = (
        {row.split()[0] for key, row in tables["segments"].items() if key in kept}
        if "segments" in tables
        else kept
    )

    def keys(name: str) -> set[str]:
        if name == FRAME_SHIFT:
            return set(tables[name])
        if name in SPEAKER_TABLES or name.startswith("spk2"):
            return speakers
        return recordings if name in RECORDING_TABLES or name.startswith("reco2") else kept

    return {name: {k: table[k] for k in sorted(table.keys() & keys(name))} for name, table in tables.items()}


def invert(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    """Value -> its keys, both sorted, as spk2utt is to utt2spk."""
    inverse: dict[str, list[str]] = {}
    for key in sorted(mapping):
        inverse.setdefault(mapping[key], []).append(key)
    return dict(sorted(inverse.items()))


def evenly_spaced(items: Sequence[Value], count: int) -> list[Value]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def write_data_dir(path: Path, tables: Mapping[str, Mapping[str, object]], output: Output) -> None:
    """Write the tables that are not empty, by file name, and spk2utt. `output` is a step's."""
    speakers = {utterance: str(speaker) for utterance, speaker in tables["utt2spk"].items()}
    for name, table in {**tables, "spk2utt": invert(speakers)}.items():
        if table:
            write_table(output(path / name), table)


def _parse_segment(value: str) -> Segment:
    fields = value.split()
    if len(fields) not in (3, 4):
        raise ValueError(f"expected 'recording start end' after the id, found '{value}'")
    if fields[3:]:
        _segment_channel(fields[3])
    return Segment(fields[0], *labels.parse_span(fields[1], fields[2]))


def _segment_channel(text: str) -> int:
    """Kaldi counts these from 0."""
    return int(text) if text.isdecimal() else labels.parse_channel(text)


def _parse_file_and_channel(value: str) -> int:
    fields = value.split()
    if len(fields) != 2:
        raise ValueError(f"expected 'file A' or 'file B' after the id, found '{value}'")
    return labels.parse_channel(fields[1])
