#!/usr/bin/env python3
"""Set every measured figure beside its target."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from comparison import WHOLE_SET, Comparison, figure_of, read_comparisons
from time_recipe import Cost, read_cost

from pyfa.io.tables import write_lines
from pyfa.report.table import Table
from pyfa.run.step import StepParser, run_script
from pyfa.runner import usable_cores
from pyfa.settings import Settings

GIGABYTE = 1e9
SPEED_UPS = {
    "mfcc": 4,
    "ubm_stats": 15,
    "u_iteration": 20,
    "train_pass": 10,
    "decode": 10,
    "decode_stranded": 6,
}
PAPER_MINUTES = {"sre05": 30, "tidigits": 60}


class Target(NamedTuple):
    measure: str
    value: float
    bound: str  # "at least" or "at most"
    limit: float

    def cells(self, *, is_full_size: bool) -> list[str]:
        is_met = self.value >= self.limit if self.bound == "at least" else self.value <= self.limit
        verdict = "unknown" if math.isnan(self.value) else "met" if is_met else "missed"
        verdict = verdict if is_full_size else "too little data"
        return [self.measure, figure_of(self.value), f"{self.bound} {self.limit:g}", verdict]


def task_targets(found: Mapping[str, Comparison]) -> Iterator[Target]:
    for task, limit in SPEED_UPS.items():
        if task in found and found[task].theirs:
            yield Target(f"{task}: times as fast as its peer", found[task].ratio, "at least", limit)
    if products := found.get("ubm_products"):
        share = 100 * products.ratio_of_work
        yield Target("ubm_stats: % of the speed of its two products", share, "at least", 80)
    if stranded := found.get("stranded_pass"):
        yield Target("a stranded pass, in plain passes", 1 / stranded.ratio_of_work, "at most", 3)


def thread_targets(name: str, one: Cost, two: Cost, heavy_seconds: float) -> Iterator[Target]:
    """Of each script, the run that took longest with one thread."""
    longest = {key.partition(".")[0]: key for key in sorted(one.steps, key=one.steps.__getitem__)}
    for script, key in sorted(longest.items()):
        if one.steps[key] >= heavy_seconds:
            measure = f"{name}: two threads against one, {script} ({one.steps[key]:.0f} s)"
            yield Target(measure, one.steps[key] / two.steps[key], "at least", 1.8)


def size_targets(name: str, tenth: Cost, whole: Cost) -> Iterator[Target]:
    yield Target(f"{name}: minutes at the paper's size", whole.seconds / 60, "at most", PAPER_MINUTES[name])
    yield Target(f"{name}: GB at the paper's size", whole.peak_bytes / GIGABYTE, "at most", 4)
    growth = f"{name}: ten times the data, growth of training"
    yield Target(f"{growth} time", whole.training_seconds / tenth.training_seconds, "at most", 11)
    yield Target(f"{growth} memory", whole.training_peak_bytes / tenth.training_peak_bytes, "at most", 1.5)


def recipe_targets(folder: Path, settings: Settings) -> Iterator[Target]:
    for name in settings["recipes.threads"]:
        one, two = (read_cost(folder, name, run) for run in ("one_thread", "two_threads"))
        yield from thread_targets(name, one, two, settings["recipes.heavy_seconds"])
    for name in settings["recipes.long"]:
        whole = read_cost(folder, name, "whole")
        if name == "trials":
            yield Target("a million trials: seconds", whole.seconds, "at most", 60)
            yield Target("a million trials: GB", whole.peak_bytes / GIGABYTE, "at most", 2)
        else:
            yield from size_targets(name, read_cost(folder, name, "tenth"), whole)


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("times_dir", help="output of time_task.py and time_recipe.py")
    parser.add_output("out_dir", help="receives targets.tsv and targets.txt")
    with parser.start() as step:
        settings, folder, notes = step.settings, step.args.times_dir, []
        scale, recipes = settings["recipes.scale"], list(recipe_targets(folder, settings))
        if recipes and scale < 1:
            notes.append(f"The recipes ran on {scale:g} of the data that the targets name.")
        if recipes and usable_cores() < 2:
            notes.append("Only one core was free to use, where the recipes' targets name two.")
        tasks = task_targets(read_comparisons(folder, settings["tasks"]))
        rows = [own.cells(is_full_size=settings["utterances"] >= WHOLE_SET) for own in tasks]
        rows += [own.cells(is_full_size=scale == 1) for own in recipes]
        header = ["measure", "value", "target", "verdict"]
        write_lines(step.output(step.args.out_dir / "targets.tsv"), map("\t".join, [header, *rows]))
        text = Table("Targets", header, rows, notes).as_text() if rows else "No target was measured."
        write_lines(step.output(step.args.out_dir / "targets.txt"), ["", text])


if __name__ == "__main__":
    run_script(main)
