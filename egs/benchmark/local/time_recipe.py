#!/usr/bin/env python3
"""Run a whole recipe on generated data, and note its time and memory. Only its table is kept."""

import json
import shutil

from recipe_runs import EXPERIMENTS, RUNS, run_experiment
from stopwatch import depend_on_timed_code, empty_folder

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("name", choices=EXPERIMENTS)
    parser.add_argument("run", choices=RUNS, help="tenth only trains, and the last two are brief")
    parser.add_output("out_dir", help="receives <name>.<run>.json, and the recipe's table beside it")
    with parser.start() as step:
        depend_on_timed_code()
        args, scratch = step.args, empty_folder(step.args.out_dir / "scratch")
        cost = run_experiment(args.name, args.run, step.settings["recipes.scale"], scratch)
        path = args.out_dir / f"{args.name}.{args.run}.json"
        step.output(path).write_text(json.dumps(cost._asdict(), indent=1))
        if args.run != "tenth":
            shutil.copyfile(scratch / "work/exp/results.txt", step.output(path.with_suffix(".txt")))
        shutil.rmtree(scratch)


if __name__ == "__main__":
    run_script(main)
