"""Step records: what a step read and wrote.

Records are JSON files in a `.pyfa` folder: the nearest one at or above the step's output folder. A run makes
one in `data/` and one in `exp/`. On disk, a path within the work directory is relative, so that it can move.
"""

import glob
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyfa.io.tables import write_whole
from pyfa.io.tracking import remember_digests

STORE = ".pyfa"
WORK_DIR = "PYFA_WORK_DIR"  # the variable that names the outermost work directory of a run
_FILES = ("inputs", "audio", "searched", "outputs")

# One process runs most of a recipe's steps, and need not parse a record again until it is replaced.
_loaded: dict[Path, tuple[tuple[int, int, int], "Record"]] = {}


@dataclass(eq=False)
class Record:
    """In memory, files are held as absolute path -> fingerprint."""

    path: str  # of this record
    script: str
    stage: int | None
    task: str
    config: str | None
    code: str = ""
    place: str = ""  # where the record was when the step ran
    command: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    audio: dict[str, str] = field(default_factory=dict)
    searched: dict[str, str] = field(default_factory=dict)  # folders
    outputs: dict[str, str] = field(default_factory=dict)
    iterations: dict[str, int] = field(default_factory=dict)  # finished, by the name of the loop
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of this process, so without a cluster's
    complete: bool = False
    has_unknown_inputs: bool = False

    def save(self, path: Path | None = None) -> None:
        names = PortableNames(Path(self.path).parent)
        fields = dict(vars(self))
        fields.update(path=None, config=self.config and names.of(self.config))
        for kind in _FILES:
            fields[kind] = {names.of(file): known for file, known in fields[kind].items()}
        write_atomically(path or Path(self.path), json.dumps(fields))


def work_dir() -> str:
    return os.environ.get(WORK_DIR) or os.getcwd()


class PortableNames:
    """Paths as a record in this store holds them."""

    def __init__(self, store: Path) -> None:
        self._base, self._root = f"{store.parent}/", f"{work_dir()}/"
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
    """None if no record can be read there, so that the step runs. A checkpoint has its step's `own_path`."""
    try:
        status = path.stat()
        stamp = status.st_ino, status.st_ctime_ns, status.st_size
        if path not in _loaded or _loaded[path][0] != stamp:
            fields = json.loads(path.read_bytes())
            parse = _parse_format_1 if fields["path"] else _parse
            _loaded[path] = stamp, parse(fields, own_path or path)
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    return _loaded[path][1]


def _parse(fields: dict[str, Any], path: Path) -> Record:
    names = PortableNames(path.parent)
    for kind in _FILES:
        remember_digests(fields[kind].values())
        fields[kind] = {names.resolve(name): known for name, known in fields[kind].items()}
    fields.update(path=str(path), config=fields["config"] and names.resolve(fields["config"]))
    return Record(**fields)


def _parse_format_1(fields: dict[str, Any], path: Path) -> Record:
    """It vouches for nothing, but tells which files a step wrote, and so which are not the user's."""
    record = Record(str(path), f"{fields['script']} of pyfa 0.1", fields["stage"], fields["task"], None)
    old_folder = Path(fields["path"]).parents[1]
    for name, known in fields["outputs"].items():
        record.outputs[os.path.normpath(path.parents[1] / os.path.relpath(name, old_folder))] = known
    return record


def records_in(store: Path) -> list[Record]:
    names = sorted(glob.glob("*.*.json", root_dir=store))
    return list(filter(None, (load_record(store / name) for name in names)))


def find_store(folder: Path) -> Path:
    """Where the record of a step that writes to this absolute folder belongs."""
    return next((p / STORE for p in (folder, *folder.parents) if (p / STORE).is_dir()), folder / STORE)
