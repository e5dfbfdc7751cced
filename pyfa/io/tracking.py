"""Note which files the running step reads, so that its record lists exactly what it depends on."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

ABSENT, FOLDER = "absent", "folder"
# A file may change again within one tick of its clock, and keep its stamp.
_SETTLED_NANOSECONDS = 20_000_000

PathLike = str | os.PathLike[str]

# Digests by stamp (size, times and inode), so that only a file which was touched is read again.
_digests: dict[str, str] = {}


class Listener(Protocol):
    """Is given absolute paths."""

    def note(self, kind: str, path: str, listed: bool) -> None: ...


_listeners: list[Listener] = []


def fingerprint(path: PathLike, listed: bool = False) -> str:
    """`digest stamp` of a file's content. A folder's is that it is there or, if `listed`, the names in it."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if stat.S_ISDIR(status.st_mode) and listed:
        names = sorted([name for name in os.listdir(path) if name[0] != "."])
        return f"{FOLDER}:{hashlib.sha1(os.fsencode('/'.join(names))).hexdigest()}"
    if not stat.S_ISREG(status.st_mode):
        return FOLDER
    if (stamp := _stamp(status)) not in _digests:
        digest = content_digest(path)
        if not settled_stamp(status):
            return digest
        _digests[stamp] = digest
    return f"{_digests[stamp]} {stamp}"


def content_digest(path: PathLike) -> str:
    with open(path, "rb", buffering=0) as file:
        return f"sha1:{hashlib.file_digest(file, 'sha1').hexdigest()}"


def fingerprint_of_new(path: PathLike, digest: str) -> str:
    """Of a file that was hashed and then renamed. Renaming leaves the time of the last write as it was."""
    status = os.stat(path)
    if time.time_ns() - status.st_mtime_ns < _SETTLED_NANOSECONDS:
        return digest
    _digests[_stamp(status)] = digest
    return f"{digest} {_stamp(status)}"


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def settled_stamp(status: os.stat_result) -> str | None:
    """What any later change will alter. There is none just after a change."""
    return _stamp(status) if time.time_ns() - status.st_ctime_ns >= _SETTLED_NANOSECONDS else None


def digest_of(fingerprint: str) -> str:
    return fingerprint.partition(" ")[0]


def remember_digests(fingerprints: Iterable[str]) -> None:
    for digest, _, stamp in (known.partition(" ") for known in fingerprints):
        if stamp:
            _digests.setdefault(stamp, digest)


def _note(kind: str, path: PathLike, listed: bool) -> None:
    for listener in _listeners:
        listener.note(kind, os.path.abspath(path), listed)


def note_read(path: PathLike, *, by_content: bool = False) -> None:
    """Make the running step depend on this file or on its absence, or on a folder's listing.

    With `by_content`, a folder counts only as being there.
    """
    _note("inputs", path, not by_content)


def note_audio(path: PathLike) -> None:
    """As `note_read`, for files so many that later steps check them only once a run."""
    _note("audio", path, False)


def note_searched(folder: PathLike) -> None:
    """Run the step again if this folder's listing changes. Later stages need not wait for that."""
    _note("searched", folder, True)


def note_unknown_inputs() -> None:
    """The running step is never up to date."""
    _note("unknown", "", False)


def exists(path: PathLike) -> bool:
    """Whether an optional table or folder is there. The running step depends on the answer."""
    note_read(path, by_content=True)
    return os.path.exists(path)


@contextmanager
def unheard() -> Iterator[None]:
    """The running step does not depend on what is read here."""
    listeners, _listeners[:] = _listeners.copy(), []
    try:
        yield
    finally:
        _listeners[:] = listeners


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
