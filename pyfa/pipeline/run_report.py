"""Gather a finished run's report: its tables and figures, and from the records all that led to them."""

import os
import platform
from collections import Counter
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import write_lines
from pyfa.io.tracking import note_read
from pyfa.report.page import render_page
from pyfa.report.table import Table, read_remarks
from pyfa.report.table_files import TABLES_FILE, read_tables
from pyfa.run.records import Ledger, Record
from pyfa.run.settings import Settings
from pyfa.run.step import Step

_PACKAGES = ("pyfa", "numpy", "scipy", "numba", "scikit-learn", "soundfile", "soxr", "desphere", "kaldiio")
_TITLES = {"speaker": "Speaker verification", "asr": "Recognition"}


def write_report(step: Step, exp_dir: Path) -> None:
    exp_dir, ledger = Path(os.path.abspath(exp_dir)), Ledger()
    tables = read_tables(exp_dir)
    images = [path for path in sorted(exp_dir.glob("figures/*.png")) if ledger.producer(str(path))]
    records = _history(ledger, [exp_dir / TABLES_FILE, *images])
    for path in [*images, *(Path(record.path) for record in records)]:
        note_read(path)
    used = {key for record in records for key in record.settings}
    settings = Settings({key: step.settings[key] for key in step.settings.values if key in used})
    about = [*read_remarks(exp_dir.parent / "data" / "description"), "95% intervals are in brackets"]
    page = render_page(
        title=f"{_TITLES.get(records[0].task, 'Results')}: {exp_dir.parent.name}",
        about=" ".join(f"{remark[0].upper()}{remark[1:]}." for remark in about),
        results=tables,
        figures={f"figures/{path.name}": path.read_bytes() for path in images},
        data=_data_table(records, exp_dir.parent, step.settings["features.frame_shift_ms"]),
        settings=settings.as_yaml(),
        provenance=[_time_table(records), _version_table()],
    )
    write_lines(step.output(exp_dir / "report.html"), [page])


def _history(ledger: Ledger, files: list[Path]) -> list[Record]:
    """The records of the steps that these files come from."""
    records: dict[str, Record] = {}
    pending = list(map(str, files))
    while pending:
        record = ledger.producer(pending.pop(0))
        if record and record.path not in records:
            records[record.path] = record
            pending += record.inputs
    return list(records.values())


def _data_table(records: list[Record], work_dir: Path, frame_ms: float) -> Table:
    rows = []
    for record in records:
        if record.script == "make_features.py" and not record.arguments["front_end"]:
            data, features = (
                DataDir(Path(record.arguments["data_dir"])),
                FeatureSet(Path(record.arguments["out_dir"])),
            )
            labels = {
                data.person[name]: own[-1] if own else data.sex.get(name, "unlabelled")
                for name, own in data.groups.items()
            }
            groups = Counter(labels.values())
            rows.append(
                [
                    os.path.relpath(data.path, work_dir),
                    f"{len(data.utterances):,}",
                    f"{len(features.unusable):,}",
                    f"{sum(features.frames.values()) * frame_ms / 60_000:,.1f}",
                    f"{len(set(data.person.values())):,}",
                    ", ".join(f"{count} {group}" for group, count in sorted(groups.items())),
                ]
            )
    header = ["set", "utterances", "unusable", "minutes of frames", "speakers", "by label"]
    return Table("Data directories", header, sorted(rows))


def _time_table(records: list[Record]) -> Table:
    rows = []
    for stage in sorted({record.stage for record in records if record.stage is not None}):
        own = [record for record in records if record.stage == stage]
        scripts = ", ".join(sorted({record.script for record in own}))
        rows.append([f"{stage}: {scripts}", str(len(own)), f"{sum(record.seconds for record in own):.1f}"])
    rows.append(["all", str(len(records)), f"{sum(record.seconds for record in records):.1f}"])
    return Table(
        "Stage times", ["stage", "steps", "seconds"], rows, ["Each step's time is from when it last ran."]
    )


def _version_table() -> Table:
    def installed(package: str) -> str:
        try:
            return version(package)
        except PackageNotFoundError:
            return "not installed as a package"

    rows = [["Python", platform.python_version()], *([name, installed(name)] for name in _PACKAGES)]
    return Table(
        "Versions", ["software", "version"], [*rows, ["system", f"{platform.system()} {platform.machine()}"]]
    )
