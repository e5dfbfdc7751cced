"""Note which files the running step reads, so that its record lists exactly what it depends on."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ABSENT = "absent"
_CONTENT_PREFIX = "sha1:"

PathLike = str | os.PathLike[str]
Listener = Callable[[str, bool], None]

_listeners: list[Listener] = []


def fingerprint(path: PathLike, *, by_content: bool) -> str:
    """Identify a file's state: tables by content; audio, archives and folders by size and time."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if by_content and stat.S_ISDIR(status.st_mode):
        return _CONTENT_PREFIX  # only that it is there
    if by_content and stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            return _CONTENT_PREFIX + hashlib.file_digest(file, "sha1").hexdigest()
    return f"{status.st_size}@{status.st_mtime_ns}"


def is_by_content(known: str) -> bool:
    return known.startswith(_CONTENT_PREFIX)


def note_read(path: PathLike, *, by_content: bool = False) -> None:
    """Make the running step, if there is one, depend on this file or on its absence."""
    for listener in _listeners:
        listener(os.path.abspath(path), by_content)


def exists(path: PathLike) -> bool:
    """Whether an optional table or folder is there. The running step depends on the answer."""
    note_read(path, by_content=True)
    return os.path.exists(path)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call listener(absolute path, by_content) before each read."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
