"""Step records: what a step read and wrote, and whether that still holds.

Records are JSON files in a `.pyfa` folder: the nearest one at or above the step's output folder.
A run makes one in `data/` and one in `exp/`.
"""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pyfa.errors import UserError
from pyfa.io.tables import shown
from pyfa.io.tracking import ABSENT, fingerprint, is_by_content, is_unchanged_file
from pyfa.run.settings import load_settings

STORE = ".pyfa"


@dataclass(eq=False)
class Record:
    """Files are held as absolute path -> fingerprint."""

    path: str  # of this record
    script: str
    arguments: dict[str, Any]
    stage: int | None
    task: str
    config: str | None
    command: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    searched: dict[str, str] = field(default_factory=dict)  # folders
    code: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    iterations: dict[str, int] = field(default_factory=dict)  # finished, by the name of the loop
    seconds: float = 0.0
    complete: bool = False

    def save(self) -> None:
        write_atomically(Path(self.path), json.dumps(vars(self), indent=1))


class Stale(NamedTuple):
    record: Record
    reason: str


def write_atomically(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.partial")
    try:
        temporary.write_text(text, encoding="utf-8")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def load_record(path: Path) -> Record | None:
    """None if there is no record that can be read, so that the step runs."""
    try:
        record = Record(**json.loads(path.read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return None
    if record.path == str(path):
        return record
    # The folder was moved or copied. Its files are still the step's own, but they name the old place.
    old, new = Path(record.path).parents[1], path.parents[1]

    def moved(files: dict[str, str]) -> dict[str, str]:
        return {os.path.normpath(new / os.path.relpath(name, old)): known for name, known in files.items()}

    return dataclasses.replace(
        record, path=str(path), inputs=moved(record.inputs), outputs=moved(record.outputs), complete=False
    )


def find_store(folder: Path) -> Path:
    """Where the record of a step that writes to this absolute folder belongs."""
    return next((p / STORE for p in (folder, *folder.parents) if (p / STORE).is_dir()), folder / STORE)


class Ledger:
    """The records around the files that one step touches. Each file is looked at once."""

    def __init__(self) -> None:
        self._producers: dict[str, Record] = {}
        self._folders: set[str] = set()
        self._fingerprints: dict[str, str] = {}
        self._digests: dict[str, str] = {}
        self._verdicts: dict[str, Stale | None] = {}
        self._settings: dict[tuple[str, str | None], Mapping[str, Any]] = {}

    def fingerprint(self, path: str, by_content: bool) -> str:
        cache = self._digests if by_content else self._fingerprints
        if path not in cache:
            cache[path] = fingerprint(path, by_content=by_content)
        return cache[path]

    def changed(self, files: Mapping[str, str]) -> str | None:
        """Say how the first of these files that differs from its fingerprint does so."""
        if files.items() <= self._fingerprints.items():
            return None
        for path, known in files.items():
            if self._fingerprints.get(path) == known or is_unchanged_file(path, known):
                self._fingerprints[path] = known
            elif (now := self.fingerprint(path, is_by_content(known))) != known:
                how = "is missing" if now == ABSENT else "is new" if known == ABSENT else "has changed"
                return f"{shown(path)} {how}"
        return None

    def outdated(self, record: Record, settings: Mapping[str, Any]) -> str | None:
        """Say which of the settings or files that a step read is no longer the same."""
        for key, value in record.settings.items():
            if settings.get(key) != value:
                return f"the setting {key} was {value} and is now {settings.get(key)}"
        return self.changed(record.inputs)

    def producer(self, path: str) -> Record | None:
        """The record of the step that wrote a file."""
        self._load_records_above(path.rpartition("/")[0])
        return self._producers.get(path)

    def _load_records_above(self, folder: str) -> None:
        while folder not in self._folders:
            self._folders.add(folder)
            if os.path.isdir(f"{folder}/{STORE}"):
                for record in filter(None, map(load_record, Path(folder, STORE).glob("[!.]*.*.json"))):
                    self._producers |= dict.fromkeys(record.outputs, record)
            folder = folder.rpartition("/")[0]

    def require_fresh(self, paths: Collection[str]) -> None:
        """Check files all the way back to the user's own, and name the earliest stage to run again."""
        stale = self._earliest(paths)
        if stale is None:
            return
        record = stale.record
        if record.stage is None:
            raise UserError(f"The output of {record.script} is out of date: {stale.reason}. Run it again.")
        raise UserError(
            f"The output of stage {record.stage} ({record.script}) is out of date: {stale.reason}.\n"
            f"Run again with --stage {record.stage}."
        )

    def _earliest(self, paths: Collection[str]) -> Stale | None:
        """By folder and by record, not file by file: there may be tens of thousands of audio files."""
        for folder in {path.rpartition("/")[0] for path in paths}:
            self._load_records_above(folder)
        made: dict[str, list[str]] = {}
        for record, own in groupby(filter(self._producers.__contains__, paths), self._producers.__getitem__):
            made.setdefault(record.path, []).extend(own)
        found = filter(None, map(self._check_outputs, made.values()))
        return min(found, key=lambda stale: stale.record.stage or 0, default=None)

    def _check_outputs(self, paths: list[str]) -> Stale | None:
        """Of one step."""
        record = self._producers[paths[0]]
        if record.path not in self._verdicts:
            self._verdicts[record.path] = None  # ends a cycle
            self._verdicts[record.path] = self._check_record(record)
        reason = self.changed({path: record.outputs[path] for path in paths})
        return self._verdicts[record.path] or (Stale(record, reason) if reason else None)

    def _check_record(self, record: Record) -> Stale | None:
        """Code is left out: people edit it and resume from a later stage."""
        reason: str | None = "it did not finish, or its folder was moved"
        if record.complete:
            reason = self.outdated(record, self._settings_now(record))
        return self._earliest(record.inputs) or (Stale(record, reason) if reason else None)

    def _settings_now(self, record: Record) -> Mapping[str, Any]:
        if not record.settings or (record.config and not os.path.exists(record.config)):
            return record.settings
        key = record.task, record.config
        if key not in self._settings:
            overlays = [Path(record.config)] if record.config else []
            self._settings[key] = load_settings(record.task, overlays).values
        return self._settings[key]
