"""What the records tell of how a run's results came about."""

import platform
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from pyfa.run.ledger import Ledger
from pyfa.run.records import Record

_PACKAGES = (
    "pyfa",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "av",
    "soundfile",
    "soxr",
    "desphere",
    "kaldiio",
)


def history(files: Iterable[Path]) -> list[Record]:
    """The records of the steps that these files come from."""
    ledger, records, pending = Ledger(), dict[str, Record](), [str(file.absolute()) for file in files]
    while pending:
        record = ledger.producer(pending.pop())
        if record and record.path not in records:
            records[record.path] = record
            pending += [*record.inputs, *record.audio]
    return list(records.values())


def stage_times(records: list[Record]) -> list[list[str]]:
    """For each stage and for all: the scripts, the number of steps, and their seconds."""
    stages = sorted({record.stage for record in records if record.stage is not None})
    groups = [[record for record in records if record.stage == stage] for stage in stages]
    titles = [f"{own[0].stage}: {', '.join(sorted({record.script for record in own}))}" for own in groups]
    parts = zip([*titles, "all"], [*groups, records], strict=True)
    return [[title, str(len(own)), f"{sum(record.seconds for record in own):.1f}"] for title, own in parts]


def versions() -> list[list[str]]:
    found = [
        [name, next((own.version for own in distributions(name=name)), "not installed as a package")]
        for name in _PACKAGES
    ]
    return [
        ["Python", platform.python_version()],
        *found,
        ["system", f"{platform.system()} {platform.machine()}"],
    ]
