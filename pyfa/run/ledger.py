"""Judge whether the records around a step's files still hold, all the way back to the user's own files."""

import logging
import os
from collections.abc import Collection
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from pyfa.errors import UserError
from pyfa.io.tables import shown
from pyfa.io.tracking import ABSENT, FOLDER, digest_of, fingerprint, settled_stamp
from pyfa.run.records import STORE, Record, records_in, work_dir
from pyfa.settings import CHECKED, Settings, load_settings

logger = logging.getLogger(__name__)

# The records whose audio this process has found unchanged. Only their own steps look at it again.
_audio_checked: WeakSet[Record] = WeakSet()


class Stale(NamedTuple):
    record: Record
    reason: str


class Ledger:
    """Each file is looked at once. Outside a recipe, a missing file is no fault: its user removed it."""

    def __init__(self, *, is_strict: bool = True) -> None:
        self.has_new_stamps, self._is_strict = False, is_strict
        self._producers: dict[str, Record] = {}
        self._folders: set[str] = set()
        self._fingerprints: dict[tuple[str, bool], str] = {}
        self._verdicts: dict[str, Stale | None] = {}
        self._warned: set[Stale] = set()
        self._stores: dict[str, str | None] = {}  # the stamp of each, as its records were loaded
        self._settings = cache(load_settings)

    def has_seen_all_records(self) -> bool:
        """Whether no step has finished, and no run has started, since this ledger looked."""
        return all(
            os.path.isdir(store) and stamp and stamp == settled_stamp(os.stat(store))
            for store, stamp in self._stores.items()
        )

    def fingerprint(self, path: str, listed: bool = False) -> str:
        if (path, listed) not in self._fingerprints:
            self._fingerprints[path, listed] = fingerprint(path, listed)
        return self._fingerprints[path, listed]

    def changed(self, *tables: dict[str, str], may_be_missing: bool = False) -> str | None:
        """Say how the first changed file differs from its fingerprint. Stamps are brought up to date."""
        for files in tables:
            for path, known in files.items():
                now = self.fingerprint(path, known.startswith(f"{FOLDER}:"))
                if now == known or (now == ABSENT and may_be_missing):
                    continue
                if digest_of(now) != digest_of(known):
                    how = "is missing" if now == ABSENT else "is new" if known == ABSENT else "has changed"
                    return f"{shown(path)} {how}"
                files[path], self.has_new_stamps = now, True
        return None

    def reason_to_redo(self, earlier: Record, code: str, settings: Settings) -> str | None:
        if earlier.code != code:
            return "its code has changed"
        if earlier.has_unknown_inputs:
            return "a command in wav.scp may read any file"
        return _other_setting(earlier.settings, settings) or self.changed(
            earlier.inputs, earlier.audio, earlier.searched
        )

    def producer(self, path: str) -> Record | None:
        """The record of the step that wrote a file."""
        self._load_records_above(path.rpartition("/")[0])
        return self._producers.get(path)

    def _load_records_above(self, folder: str) -> None:
        while folder not in self._folders:
            self._folders.add(folder)
            if os.path.isdir(store := f"{folder}/{STORE}"):
                self._stores[store] = settled_stamp(os.stat(store))
                for record in sorted(records_in(Path(store)), key=lambda record: record.complete):
                    self._producers |= dict.fromkeys(record.outputs, record)
            folder = folder.rpartition("/")[0]

    def require_fresh(self, paths: Collection[str]) -> None:
        """In a recipe, name the earliest stage to run again. A step that is run by hand is only warned."""
        if (stale := self._earliest(paths)) is None or stale in self._warned:
            return
        record = stale.record
        if not self._is_strict or record.stage is None:
            self._warned.add(stale)
            logger.warning("The output of %s is out of date: %s.", record.script, stale.reason)
            return
        advice = f"Run again with --stage {record.stage}."
        if int(os.environ.get("PYFA_FIRST_STAGE", 0)) <= record.stage < int(os.environ.get("PYFA_STAGE", 0)):
            advice += " If that stage no longer makes it, take it out of own_systems and of later stages."
        raise UserError(
            f"The output of stage {record.stage} ({record.script}) is out of date: {stale.reason}.\n{advice}"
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
        """Of one step. By hand, its user may have edited them."""
        record = self._producers[paths[0]]
        if self._is_strict and not record.path.startswith((f"{work_dir()}/data/", f"{work_dir()}/exp/")):
            return None  # no stage of this run makes it, so it counts as one of the user's files
        if record.path not in self._verdicts:
            self._verdicts[record.path] = None  # ends a cycle
            self._verdicts[record.path] = self._check_record(record)
        reason = self._is_strict and self.changed({path: record.outputs[path] for path in paths})
        return self._verdicts[record.path] or (Stale(record, reason) if reason else None)

    def _check_record(self, record: Record) -> Stale | None:
        """Code is left out: people edit it and resume from a later stage."""
        if not record.complete:
            return Stale(record, "it did not finish") if self._is_strict else None
        audio = {} if record in _audio_checked else record.audio
        reason = None
        if self._is_strict and record.settings and record.config and os.path.exists(record.config):
            shaping = {key: value for key, value in record.settings.items() if not key.startswith(CHECKED)}
            reason = _other_setting(shaping, self._settings(record.task, (Path(record.config),)))
        reason = reason or self.changed(record.inputs, audio, may_be_missing=not self._is_strict)
        stale = self._earliest([*record.inputs, *audio]) or (Stale(record, reason) if reason else None)
        if not stale:
            _audio_checked.add(record)
        return stale


def ledger_of_skipped_steps() -> Ledger:
    """A row of steps that are up to date shares one, since they all go back to the same records."""
    if not _shared_ledger(work_dir()).has_seen_all_records():
        _shared_ledger.cache_clear()
    return _shared_ledger(work_dir())


@cache
def _shared_ledger(_work_dir: str) -> Ledger:
    return Ledger()


def _other_setting(recorded: dict[str, Any], settings: Settings) -> str | None:
    for key, value in recorded.items():
        if settings.peek(key) != value:
            return f"the setting {key.removeprefix(CHECKED)} was {value} and is now {settings.peek(key)}"
    return None
