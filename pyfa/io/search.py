"""Find a corpus's files under the folders that the user names."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tracking import note_read, note_searched

logger = logging.getLogger(__name__)


def find_files(roots: Iterable[Path], pattern: str) -> list[Path]:
    """Absolute paths, sorted, in which the regular expression is found, in any letter case.

    The search goes to any depth and through symlinks, and enters a folder once however many routes
    lead to it. It passes over hidden names, and over the data/ and exp/ of runs.
    """
    expression = re.compile(pattern, re.IGNORECASE)
    visited: set[tuple[int, int]] = set()
    found: list[str] = []
    for root in roots:
        if not root.is_dir():
            raise UserError(f"{root}: no such folder")
        matches = [path for path in _walk(os.path.abspath(root), visited) if expression.search(path)]
        _note_folders({os.path.dirname(path) for path in matches})
        found += matches
    return [Path(path) for path in sorted(found)]


def _walk(folder: str, visited: set[tuple[int, int]]) -> Iterator[str]:
    status = os.stat(folder)
    if (status.st_dev, status.st_ino) in visited:
        return
    if not os.access(folder, os.R_OK | os.X_OK):  # such as lost+found on a disc
        logger.warning("%s was not searched: permission denied", folder)
        return
    visited.add((status.st_dev, status.st_ino))
    note_searched(folder)
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield entry.path
        elif not (entry.name in ("data", "exp") and os.path.isdir(f"{entry.path}/.pyfa")):
            yield from _walk(entry.path, visited)


def _note_folders(folders: set[str]) -> None:
    """Later stages depend on these folders too, and on their parents up to the one that holds them all."""
    if not folders:
        return
    top = os.path.commonpath(list(folders))
    noted: set[str] = set()
    for folder in folders:
        while folder not in noted:
            noted.add(folder)
            note_read(folder)
            folder = folder if folder == top else os.path.dirname(folder)
