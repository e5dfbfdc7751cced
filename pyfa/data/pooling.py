"""Join the results of several runs: the folds of a cross-validation, or the conditions of one experiment."""

import shutil
from collections.abc import Sequence
from pathlib import Path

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
    """The plan's jobs are the first run's."""
    plans = {run: Plan.read(run / "exp/plan") for run in runs}
    notes = {run.name: _notes_on_data(run / "data", plan) + plan.notes for run, plan in plans.items()}
    rows = (_gather_conditions if are_conditions else _join_folds)(output, plans, out_dir)
    pooled = Plan(plans[runs[0]].jobs, rows=rows, notes=merged_notes(notes))
    pooled.write(output, out_dir / "plan")


def _notes_on_data(data: Path, plan: Plan) -> list[str]:
    sets = sorted({name for names in plan.rows.values() for name in names})
    return [
        note for folder in (data, *(data / name for name in sets)) for note in read_remarks(folder / "notes")
    ]


def _gather_conditions(output: Output, plans: dict[Path, Plan], out_dir: Path) -> dict[str, list[str]]:
    """Each run's test set takes the name of the run."""
    rows: dict[str, list[str]] = {}
    for run, plan in plans.items():
        for system in plan.systems_of("test"):
            rows.setdefault(system, []).append(run.name)
            copy_results(output, run / "exp/scores" / system, "test", out_dir / "scores" / system, run.name)
    return rows


def _join_folds(output: Output, plans: dict[Path, Plan], out_dir: Path) -> dict[str, list[str]]:
    """Only what every fold has."""
    first, *others = plans.values()
    rows = {}
    for system, tests in first.rows.items():
        rows[system] = [test for test in tests if all(system in plan.systems_of(test) for plan in others)]
        for test in rows[system]:
            _join(output, [run / "exp/decode" / system for run in plans], test, out_dir / "decode" / system)
    return rows


def _join(output: Output, folders: Sequence[Path], name: str, target: Path) -> None:
    for file in (f"{name}.txt", f"{name}.ctm"):
        lines = [line for folder in folders for line in read_text(folder / file).splitlines()]
        write_lines(output(target / file), sorted(lines, key=lambda line: line.partition(" ")[0]))
    origins = [read_origin(folder, name) for folder in folders]
    facts = {key: list(dict.fromkeys(value for own in origins for value in own[key])) for key in origins[0]}
    write_origin(output, target, name, **facts)
