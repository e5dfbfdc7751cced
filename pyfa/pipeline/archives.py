"""Write a Kaldi archive as the output of a step."""

from pathlib import Path

from pyfa.io.archive import ArchiveWriter
from pyfa.run.step import Step


def open_archive(step: Step, stem: Path) -> ArchiveWriter:
    """A writer of the step's outputs stem.ark and stem.scp."""
    archive = stem.with_suffix(".ark")
    return ArchiveWriter(step.output(archive), step.output(stem.with_suffix(".scp")), archive.absolute())
