"""Note which files the running step reads, so that its record lists exactly what it depends on."""

import hashlib
import os
import stat

ABSENT = "absent"
_CONTENT_PREFIX = "sha1:"

# Absolute path -> fingerprint when first read. A process runs one step, so one table serves.
files_read: dict[str, str] = {}


def fingerprint(path: str | os.PathLike[str], *, by_content: bool) -> str:
    """Identify a file's state: small tables by content; audio, archives and folders by size and time."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    if by_content and stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            return _CONTENT_PREFIX + hashlib.file_digest(file, "sha1").hexdigest()
    return f"{status.st_size}@{status.st_mtime_ns}"


def is_by_content(known: str) -> bool:
    return known.startswith(_CONTENT_PREFIX)


def note_read(path: str | os.PathLike[str], *, by_content: bool = False) -> None:
    """Make the running step depend on this file, or on its absence."""
    name = os.path.abspath(path)
    if name not in files_read:
        files_read[name] = fingerprint(name, by_content=by_content)
