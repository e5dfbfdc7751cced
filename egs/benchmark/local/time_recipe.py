#!/usr/bin/env python3
"""Run a whole recipe on generated data, and note its time and memory. Only its table is kept."""

import json
import shutil

from recipe_runs import EXPERIMENTS, RUNS, cost_path, run_experiment
from stopwatch import depend_on_timed_code, empty_folder

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("name", choices=EXPERIMENTS)
    parser.add_argument("run", choices=RUNS, help="its size, threads and systems: see recipe_runs.py")
    parser.add_output("out_dir", help="receives <name>.<run>.json, and the recipe's table beside it")
    with parser.start() as step:
        depend_on_timed_code()
        args, run = step.args, RUNS[step.args.run]
        scratch = empty_folder(args.out_dir / "scratch")
        cost = run_experiment(args.name, run, step.settings["recipes.scale"], scratch)
        path = cost_path(args.out_dir, args.name, args.run)
        step.output(path).write_text(json.dumps(vars(cost), indent=1))
        if run.size != "tenth":
            shutil.copyfile(scratch / "work/exp/results.txt", step.output(path.with_suffix(".txt")))
        shutil.rmtree(scratch)


if __name__ == "__main__":
    run_script(main)
