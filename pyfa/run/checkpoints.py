"""Keep the last iteration of each of a step's loops, so that a killed step goes on from there."""

import shutil
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pyfa.run.ledger import Ledger
from pyfa.run.records import Record, load_record
from pyfa.settings import Settings

State = TypeVar("State")


class Checkpoints:
    """A folder beside the step's record: one file a loop, and the record as it stood at the last save."""

    def __init__(self, record: Record, settings: Settings) -> None:
        self._record, self._settings = record, settings
        self._folder = Path(record.path).with_suffix(".checkpoints")
        self._loops: Counter[str] = Counter()

    def take_up(self, ledger: Ledger) -> None:
        """Adopt the checkpoints of a killed run if all that it had read is still the same."""
        saved = load_record(self._folder / "record.json", Path(self._record.path))
        if saved is None or ledger.reason_to_redo(saved, self._record.code, self._settings):
            self.clear()
            return
        ledger.require_fresh([*saved.inputs, *saved.audio])
        for part in ("settings", "inputs", "audio", "iterations"):
            getattr(self._record, part).update(getattr(saved, part))

    def start(self, name: str, state: State) -> tuple[int, State, Callable[[int, State], None]]:
        """The iterations done, their state, and a function that keeps each new one."""
        from pyfa.io.models import read_model

        self._loops[name] += 1
        loop = f"{name} {self._loops[name]}"
        done = self._record.iterations.get(loop, 0)
        if done:
            state = read_model(self._path(loop, done), type(state))
        return done, state, partial(self._save, loop)

    def _save(self, loop: str, iterations: int, state: object) -> None:
        from pyfa.io.models import save_model

        self._folder.mkdir(exist_ok=True)
        save_model(self._path(loop, iterations), state)
        self._record.iterations[loop] = iterations
        self._save_record()
        self._path(loop, iterations - 1).unlink(missing_ok=True)

    def folder(self, name: str) -> Path:
        self._loops[name] += 1
        folder = self._folder / f"{name}.{self._loops[name]}"
        folder.mkdir(parents=True, exist_ok=True)
        self._save_record()
        return folder

    def _save_record(self) -> None:
        self._record.settings |= self._settings.read
        self._record.save(self._folder / "record.json")

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, loop: str, iterations: int) -> Path:
        return self._folder / f"{quote(loop, safe='')}.{iterations}.npz"
