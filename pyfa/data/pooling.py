"""Join the results of several runs: the folds of a cross-validation, or the conditions of one experiment."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pyfa.io.model_dir import MODEL_FILE
from pyfa.io.results import SUFFIXES, Plan, merged_notes, read_origin, write_origin
from pyfa.io.tables import Output, read_remarks, read_text, write_lines
from pyfa.io.tracking import exists, note_read


def copy_file(output: Output, source: Path, target: Path) -> None:
    note_read(source)
    shutil.copyfile(source, output(target))


def copy_results(output: Output, source: Path, name: str, target: Path, new_name: str) -> None:
    for suffix in (own for own in SUFFIXES if own == ".txt" or exists(source / f"{name}{own}")):
        copy_file(output, source / f"{name}{suffix}", target / f"{new_name}{suffix}")


def pool_runs(output: Output, runs: Sequence[Path], out_dir: Path, *, are_conditions: bool) -> None:
    """The plan and the exported model are the first run's. A condition's test set takes the name of its run."""
    plans = {run: Plan.read(run / "exp/plan") for run in runs}
    notes = {run.name: read_remarks(run / "data/notes") + plan.notes for run, plan in plans.items()}
    pooled = Plan(plans[runs[0]].jobs, notes=merged_notes(notes))
    for system, tests in plans[runs[0]].rows.items() if not are_conditions else ():
        pooled.rows[system] = [
            test for test in tests if all(test in plan.rows.get(system, ()) for plan in plans.values())
        ]
        for test in pooled.rows[system]:
            _join(output, [run / "exp/decode" / system for run in runs], test, out_dir / "decode" / system)
    for run, plan in plans.items() if are_conditions else ():
        for system in plan.systems_of("test"):
            pooled.rows.setdefault(system, []).append(run.name)
            copy_results(output, run / "exp/scores" / system, "test", out_dir / "scores" / system, run.name)
    pooled.write(output, out_dir / "plan")
    if "export" in pooled.jobs:
        copy_file(output, runs[0] / "exp" / MODEL_FILE, out_dir / MODEL_FILE)


def _join(output: Output, folders: Sequence[Path], name: str, target: Path) -> None:
    for file in (f"{name}.txt", f"{name}.ctm"):
        lines = [line for folder in folders for line in read_text(folder / file).splitlines()]
        write_lines(output(target / file), sorted(lines, key=lambda line: line.partition(" ")[0]))
    origins = [read_origin(folder, name) for folder in folders]
    write_origin(
        output,
        target,
        name,
        **{key: list(dict.fromkeys(v for own in origins for v in own[key])) for key in origins[0]},
    )
