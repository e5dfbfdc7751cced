"""Jobs that each write an archive of their own, so that only places come back from a worker."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyfa.io.archive import Item, keep_arrays
from pyfa.io.tables import Output
from pyfa.runner import Runner, leaves_of

# Given a job's number, the file to write and the name that it will have.
Archives = Callable[[int], tuple[Path, Path]]

_MOST_ARCHIVES = 4096


class ArchiveJob(NamedTuple):
    shards: Sequence[Any]
    scratch: Path | None
    file: Path | None  # None keeps the arrays in memory
    name: Path | None  # that the file will have

    def keep(self, items: Iterable[tuple[str, np.ndarray]]) -> dict[str, Item]:
        if self.file is None:
            return dict(items)
        # A worker that was taken for lost may still be at this job, so each attempt has its own file.
        attempt = (self.scratch or self.file).with_suffix(f".{uuid.uuid4().hex}")
        entries = keep_arrays(items, attempt, self.name)
        shutil.move(attempt, self.file)
        return entries


def archives_in(output: Output, folder: Path, stem: str = "feats") -> Archives:
    def files(number: int) -> tuple[Path, Path]:
        path = Path(os.path.abspath(folder / f"{stem}.{number}.ark"))
        return output(path), path

    return files


def archive_jobs(
    shards: Sequence[Any], runner: Runner, archives: Archives | None, most: int = _MOST_ARCHIVES
) -> list[ArchiveJob]:
    """Without `archives` they use the runner's scratch space. The files depend on the shards alone."""
    jobs = []
    for number, own in enumerate(leaves_of(shards, min(most, _MOST_ARCHIVES)), 1):
        scratch = runner.scratch()
        jobs.append(ArchiveJob(own, scratch, *(archives(number) if archives else (scratch, scratch))))
    return jobs
