"""A folder that a command writes to. Users correct such files by hand, so it replaces only its own."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tables import Output, set_aside, shown, write_whole

_RECORD = ".pyfa-written"  # a line for each file that was ever written: its name and its digest


class ResultFolder:
    def __init__(self, path: Path) -> None:
        if os.path.lexists(path) and not path.is_dir():
            raise UserError(f"{shown(path)}: it is a file. Name a folder for the results")
        self.path, self._written = path, set[str]()
        with suppress(FileNotFoundError):
            self._written = set((path / _RECORD).read_text("ascii", "replace").splitlines())

    def is_own(self, file: Path) -> bool:
        """Whether it is there, and as it was written."""
        return file.is_file() and self._line(file, file) in self._written

    def was_own(self, file: Path) -> bool:
        """Whether a file of this name was ever written, though it may have been corrected since."""
        return json.dumps(os.path.relpath(file, self.path)) in self._names

    @cached_property
    def _names(self) -> set[str]:
        return {line[1:].rpartition(", ")[0] for line in self._written}

    def remove(self, files: Iterable[Path]) -> None:
        """Results of an earlier run that are not made again."""
        for file in filter(self.is_own, files):
            file.unlink()

    @contextmanager
    def writing(self) -> Iterator[Output]:
        """The files get their names together, at the end."""
        temporary: dict[Path, Path] = {}
        with write_whole() as output:
            yield lambda file: temporary.setdefault(file, output(file))
            lines = {file: self._line(file, written) for file, written in temporary.items()}
            for file in filter(os.path.lexists, temporary):
                if not (self.is_own(file) or (file.is_file() and self._line(file, file) == lines[file])):
                    set_aside(file, "is not as pyfa wrote it")
            if new := set(lines.values()) - self._written:
                with (self.path / _RECORD).open("a", encoding="ascii") as record:
                    record.writelines(f"{line}\n" for line in sorted(new))
                self._written |= new

    def _line(self, file: Path, content: Path) -> str:
        with content.open("rb") as opened:
            return json.dumps(
                [os.path.relpath(file, self.path), hashlib.file_digest(opened, "sha1").hexdigest()]
            )
