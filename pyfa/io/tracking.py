"""Note which files the running step reads, so that its record lists exactly what it depends on."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

ABSENT = "absent"
_CONTENT_PREFIX = "sha1:"

PathLike = str | os.PathLike[str]


class Listener(Protocol):
    """Is given absolute paths."""

    def note_read(self, path: str, by_content: bool) -> None: ...

    def note_searched(self, folder: str) -> None: ...


_listeners: list[Listener] = []


def fingerprint(path: PathLike, *, by_content: bool) -> str:
    """Identify a file's state: tables by content; audio and archives by size and time; folders by listing."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if stat.S_ISDIR(status.st_mode):
        if by_content:
            return _CONTENT_PREFIX  # only that it is there
        # Not its time, which a hidden file that a file browser leaves there would change.
        names = sorted([name for name in os.listdir(path) if name[0] != "."])
        return hashlib.sha1(os.fsencode("/".join(names))).hexdigest()
    if by_content and stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            return _CONTENT_PREFIX + hashlib.file_digest(file, "sha1").hexdigest()
    return f"{status.st_size}@{status.st_mtime_ns}"


def is_unchanged_file(path: str, known: str) -> bool:
    """A short cut for audio files, of which a skipped step looks at tens of thousands."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    return known == f"{status.st_size}@{status.st_mtime_ns}"


def is_by_content(known: str) -> bool:
    return known.startswith(_CONTENT_PREFIX)


def note_read(path: PathLike, *, by_content: bool = False) -> None:
    """Make the running step, if there is one, depend on this file or on its absence."""
    for listener in _listeners:
        listener.note_read(os.path.abspath(path), by_content)


def note_searched(folder: PathLike) -> None:
    """Run the step again if this folder's listing changes. Later stages need not wait for that."""
    for listener in _listeners:
        listener.note_searched(os.path.abspath(folder))


def exists(path: PathLike) -> bool:
    """Whether an optional table or folder is there. The running step depends on the answer."""
    note_read(path, by_content=True)
    return os.path.exists(path)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
