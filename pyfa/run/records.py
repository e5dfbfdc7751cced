"""Step records: what a step read and wrote.

Records are JSON files in a `.pyfa` folder: the nearest one at or above the step's output folder. A run makes
one in `data/` and one in `exp/`. On disk, a path within the work directory is relative, so that it can move.
"""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyfa.io.tables import write_whole
from pyfa.io.tracking import DIGESTS

STORE = ".pyfa"
WORK_DIR = "PYFA_WORK_DIR"  # the variable that names the outermost work directory of a run
_FILES = ("inputs", "audio", "searched", "outputs")

# One process runs most of a recipe's steps, and need not parse a record again until it is replaced.
_loaded: dict[str, tuple[tuple[int, int], "Record"]] = {}


@dataclass(eq=False)
class Record:
    """In memory, files are held as absolute path -> fingerprint."""

    path: str  # of this record
    script: str
    stage: int | None
    task: str
    config: str | None
    code: str = ""
    command: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    audio: dict[str, str] = field(default_factory=dict)
    searched: dict[str, str] = field(default_factory=dict)  # folders
    outputs: dict[str, str] = field(default_factory=dict)
    iterations: dict[str, int] = field(default_factory=dict)  # finished, by the name of the loop
    seconds: float = 0.0
    complete: bool = False
    has_unknown_inputs: bool = False

    def save(self, path: Path | None = None) -> None:
        names = PortableNames(Path(self.path).parent)
        fields = vars(self) | {
            kind: {names.of(file): own for file, own in getattr(self, kind).items()} for kind in _FILES
        }
        fields |= {"path": None, "config": self.config and names.of(self.config)}
        write_atomically(path or Path(self.path), json.dumps(fields))


class PortableNames:
    """Paths as a record in this store holds them."""

    def __init__(self, store: Path) -> None:
        self._base, self._root = f"{store.parent}/", f"{os.environ.get(WORK_DIR) or os.getcwd()}/"
        self._up = f"{os.path.relpath(self._root, self._base)}/"

    def of(self, path: str) -> str:
        if (inner := f"{path}/").startswith(self._base):
            return path[len(self._base) :] or "."
        return self._up + path[len(self._root) :] if inner.startswith(self._root) else path

    def resolve(self, name: str) -> str:
        if name[0] == ".":
            return os.path.normpath(self._base + name)
        return name if name[0] == "/" else self._base + name


def write_atomically(path: Path, text: str) -> None:
    with write_whole() as output:
        output(path).write_text(text, encoding="utf-8")


def load_record(path: Path, own_path: Path | None = None) -> Record | None:
    """None if there is no record that can be read, so that the step runs. A checkpoint has the step's path."""
    try:
        status = path.stat()
        stamp, (known, record) = (status.st_ino, status.st_ctime_ns), _loaded.get(str(path), (None, None))
        if known != stamp or record is None:
            record = _parse(json.loads(path.read_bytes()), own_path or path)
            _loaded[str(path)] = stamp, record
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    return record


def _parse(fields: dict[str, Any], path: Path) -> Record:
    if fields["path"]:  # of release 0.1: its step must run again, but may replace its own files
        old = os.path.dirname(os.path.dirname(fields["path"]))
        outputs = {
            os.path.normpath(path.parents[1] / os.path.relpath(name, old)): own
            for name, own in fields["outputs"].items()
        }
        return Record(
            str(path),
            f"{fields['script']} of pyfa 0.1",
            fields["stage"],
            fields["task"],
            None,
            outputs=outputs,
        )
    names = PortableNames(path.parent)
    files = {kind: {names.resolve(name): own for name, own in fields[kind].items()} for kind in _FILES}
    for digest, _, stamp in (own.partition(" ") for table in files.values() for own in table.values()):
        if stamp:
            DIGESTS.setdefault(stamp, digest)
    record = Record(**fields | files)
    return dataclasses.replace(record, path=str(path), config=record.config and names.resolve(record.config))


def records_in(store: Path) -> list[Record]:
    return list(filter(None, map(load_record, sorted(store.glob("[!.]*.*.json")))))


def find_store(folder: Path) -> Path:
    """Where the record of a step that writes to this absolute folder belongs."""
    return next((p / STORE for p in (folder, *folder.parents) if (p / STORE).is_dir()), folder / STORE)
