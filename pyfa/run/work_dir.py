"""A run's work directory: its lock, and the corpus and settings file that it remembers."""

import fcntl
import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.run.moving import follow_move
from pyfa.run.records import STORE, write_atomically

# The steps of a killed run hold its lock until they notice, which takes a moment.
LOCK_PATIENCE_SECONDS = 2.0


class Sources(NamedTuple):
    """What a run works on. Paths are absolute. With no corpus and no data, it is the recipe's default."""

    recipe: str
    corpus: list[str]
    data: str | None
    config: str | None
    caller: str  # the folder that relative paths in the tables of --data start from

    @property
    def is_default(self) -> bool:
        return not self.corpus and self.data is None

    @property
    def option(self) -> str:
        return f"--data {self.data}" if self.data else " ".join(f"--corpus {path}" for path in self.corpus)


class WorkDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "exp" / STORE
        self.config = self.store / "config.yaml"

    def lock(self) -> None:
        """Hold the directory until this process and its children are gone, however they end."""
        for name in ("data", "exp"):
            (self.path / name / STORE).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.store / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        os.set_inheritable(descriptor, True)
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise UserError(
                        f"another run is using {self.path}. Wait for it, or choose another --work-dir."
                    ) from None
                time.sleep(0.05)

    def settle(self) -> None:
        """Follow a move. Only the outermost work directory of a run does."""
        home = self.store / "home"
        if home.exists() and (old := home.read_text("utf-8")) != str(self.path):
            follow_move(old, self.path)
        write_atomically(home, str(self.path))

    def recall(self, given: Sources) -> Sources:
        """Complete the command line from what earlier runs here were given."""
        known = self._known()
        if known is None:
            return given
        config = given.config or known.config
        if not self._holds_work():
            return (known if given.is_default else given)._replace(recipe=given.recipe, config=config)
        if given.recipe != known.recipe and not (self.path / "run.sh").exists():  # else it was only renamed
            raise UserError(f"{self.path} holds a run of {known.recipe}. Choose another --work-dir.")
        if given.is_default or _same_corpus(given, known):
            return known._replace(recipe=given.recipe, config=config)
        has_moved = not all(map(os.path.exists, known.corpus or [known.data or "."]))
        has_grown = known.corpus and _real(known.corpus) < _real(given.corpus)
        if not (known.is_default or has_moved or has_grown):
            raise UserError(
                f"{self.path} holds a run on {known.option}.\n"
                f"For {given.option}, choose another --work-dir, or remove data/ and exp/ there."
            )
        return given._replace(config=config)

    def remember(self, sources: Sources) -> None:
        known = self._known()
        if known and not _same_corpus(sources, known):
            # The records of the old corpus still hold, so only this keeps a later --stage from showing them.
            for mark in self.store.glob("stage*.done"):
                mark.unlink()
        write_atomically(self.store / "sources", json.dumps(sources._asdict(), indent=1))

    def _known(self) -> Sources | None:
        path = self.store / "sources"
        return Sources(**json.loads(path.read_bytes())) if path.exists() else None

    def _holds_work(self) -> bool:
        """Whether any step has finished here. Until then a mistyped --corpus binds nothing."""
        return any(any((self.path / name / STORE).glob("*.json")) for name in ("data", "exp"))


def _real(paths: list[str]) -> set[str]:
    return set(map(os.path.realpath, paths))


def _same_corpus(given: Sources, known: Sources) -> bool:
    if given.data and known.data:
        return _real([given.data]) == _real([known.data])
    return given.data == known.data and _real(given.corpus) == _real(known.corpus)
