"""Join the transcripts of several runs, such as the folds of a cross-validation."""

from collections.abc import Sequence
from pathlib import Path

from pyfa.io.tables import read_rows, write_lines
from pyfa.pipeline.asr.scoring import TEST_SET
from pyfa.report.table import read_remarks
from pyfa.run.step import Step


def pool_runs(step: Step, run_dirs: Sequence[Path], out_dir: Path, summary_dir: Path) -> None:
    sizes = [{row.key: row.value for row in read_rows(run / "summary" / "systems")} for run in run_dirs]
    systems = [system for system in sizes[0] if all(system in own for own in sizes)]
    for system in systems:
        for name in (f"{TEST_SET}.txt", f"{TEST_SET}.ctm"):
            rows = [row for run in run_dirs for row in read_rows(run / "decode" / system / name)]
            rows.sort(key=lambda row: row.key)
            write_lines(step.output(out_dir / system / name), (f"{r.key} {r.value}".rstrip() for r in rows))
    lines = (f"{system} {'/'.join(dict.fromkeys(own[system] for own in sizes))}" for system in systems)
    write_lines(step.output(summary_dir / "systems"), lines)
    marked = {system for run in run_dirs for system in read_remarks(run / "summary" / "speaker_ids")}
    write_lines(step.output(summary_dir / "speaker_ids"), sorted(marked))

    remarks = {run.parent.name: read_remarks(run / "summary" / "notes") for run in run_dirs}
    notes = (
        note if all(note in others for others in remarks.values()) else f"{name}: {note}"
        for name, own in remarks.items()
        for note in own
    )
    write_lines(step.output(summary_dir / "notes"), dict.fromkeys(notes))
