"""Keep the last iteration of each of a step's loops, so that a killed step goes on from there."""

import dataclasses
import shutil
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pyfa.run.dependencies import Dependencies
from pyfa.run.records import load_record

State = TypeVar("State")


class Checkpoints:
    """A folder beside the step's record: one file a loop, and the record as it stood at the last save."""

    def __init__(self, dependencies: Dependencies) -> None:
        self._dependencies = dependencies
        self._record = dependencies.record
        self._folder = Path(self._record.path).with_suffix(".checkpoints")

    def take_up(self) -> None:
        """Adopt the checkpoints of a killed run if all that it had read is still the same."""
        saved = load_record(self._folder / "record.json")
        if saved is None or self._dependencies.reason_to_redo(saved):
            self.clear()
            return
        self._dependencies.ledger.require_fresh(saved.inputs)
        for part in ("settings", "inputs", "code", "iterations"):
            getattr(self._record, part).update(getattr(saved, part))

    def finished(self, loop: str) -> int:
        return self._record.iterations.get(loop, 0)

    def load(self, loop: str, kind: type[State]) -> State:
        from pyfa.io.models import read_model

        return read_model(self._path(loop, self.finished(loop)), kind)

    def save(self, loop: str, iterations: int, state: object) -> None:
        from pyfa.io.models import save_model

        self._folder.mkdir(exist_ok=True)
        save_model(self._path(loop, iterations), state)
        self._record.iterations[loop] = iterations
        self._dependencies.note_settings_and_code()
        dataclasses.replace(self._record, path=str(self._folder / "record.json")).save()
        self._path(loop, iterations - 1).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, loop: str, iterations: int) -> Path:
        return self._folder / f"{quote(loop, safe='')}.{iterations}.npz"
