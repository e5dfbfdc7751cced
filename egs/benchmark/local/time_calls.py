#!/usr/bin/env python3
"""Time a recipe's steps, commands and estimators on a small corpus and on ten times as much."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import calls
from stopwatch import depend_on_timed_code, empty_folder, measure
from time_recipe import EXPERIMENTS, tidigits_sizes

from pyfa.io import tracking
from pyfa.paths import ROOT
from pyfa.report.table import Table
from pyfa.run.records import STORE, records_in
from pyfa.run.step import StepParser, run_script
from pyfa.settings import Settings, load_settings

CALLS = {
    "sre05": (calls.verification_commands, calls.verification_estimators),
    "tidigits": (calls.recognition_commands, calls.recognition_estimators),
}
Times = Mapping[str, list[float]]  # the CPU seconds of each time that something was called


def settings_of(name: str, share: float, scale: float) -> Settings:
    """Those of the built-in corpus, with other speakers, and models that keep their size on little data."""
    experiment = EXPERIMENTS[name]
    sizes: dict[str, Any] = tidigits_sizes(share * scale / 16)
    if name == "sre05":
        counts = {"ubm_calls": 40, "background_speakers": 120, "test_speakers": 40, "impostor_models": 10}
        sizes = {key: round(count * share) for key, count in counts.items()} | {
            "background_sessions": 4,
            "seconds": max(15 * scale, 4.0),
        }
    values = load_settings(experiment.task, [ROOT / "egs" / name / "conf/synthetic.yaml"]).values
    return Settings(values | experiment.changes | {f"synth.{k}": v for k, v in (sizes | {"seed": 1}).items()})


def time_all(name: str, settings: Settings, folder: Path) -> Times:
    times, (commands, estimators) = defaultdict(list), CALLS[name]
    work, config = folder.absolute() / "work", folder / "settings.yaml"
    config.write_text(settings.as_yaml())
    measure([ROOT / "egs" / name / "run.sh", "--work-dir", work, "--config", config, "--nj", 1], cores=1)
    for record in (own for store in work.rglob(STORE) for own in records_in(store)):
        times[record.script].append(record.cpu_seconds)
    for command in commands(work):
        program = Path(sys.executable).with_name("pyfa")
        times[f"pyfa {command[0]}"].append(measure([program, *command], cores=1).cpu)

    def timed(method: Any, *arguments: Any) -> Any:
        started, result = time.process_time(), method(*arguments)
        times[f"{type(method.__self__).__name__}.{method.__name__}"].append(time.process_time() - started)
        return result

    with tracking.unheard():  # the folder will be deleted
        estimators(timed, work, settings)
    return times


def ranking(name: str, small: Times, large: Times) -> Table:
    def cells(call: str) -> list[str]:
        few, many = small.get(call, []), large[call]
        growth = f"{sum(many) / len(many) / (sum(few) / len(few)):.1f}" if sum(few) else ""
        return [call, str(len(many)), f"{sum(few):.2f}" if few else "", f"{sum(many):.2f}", growth]

    rows = [cells(call) for call in sorted(large, key=lambda call: -sum(large[call]))]
    note = "Growth is that of one call. Above 10, it grows faster than its input."
    return Table(
        f"{name}: CPU seconds on one core", ["call", "calls", "small", "large", "growth"], rows, [note]
    )


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("name", choices=CALLS)
    parser.add_output("out_dir", help="receives <name>.txt")
    with parser.start() as step:
        depend_on_timed_code()
        name, scratch = step.args.name, step.args.out_dir / "scratch"
        _, small, large = (  # the first run compiles the kernels
            time_all(name, settings_of(name, share, step.settings["recipes.scale"]), empty_folder(scratch))
            for share in (0.1, 0.1, 1.0)
        )
        step.output(step.args.out_dir / f"{name}.txt").write_text(
            f"\n{ranking(name, small, large).as_text()}\n"
        )
        shutil.rmtree(scratch)


if __name__ == "__main__":
    run_script(main)
