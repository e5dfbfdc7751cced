#!/usr/bin/env python3
"""Time a task with pyfa and then with its peer, on one core, and check that their outputs agree."""

import json
import shutil

from benchmark_layout import PEERS
from comparison import Bench
from kaldi_programs import Kaldi
from recognition_tasks import decode, train_pass
from speaker_tasks import mfcc, u_iteration, ubm_stats
from stopwatch import Stopwatch, depend_on_timed_code, empty_folder

from pyfa.io.tables import read_text
from pyfa.run.step import StepParser, run_script

TASKS = {task.__name__: task for task in (mfcc, ubm_stats, u_iteration, train_pass, decode)}


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("task", choices=TASKS)
    parser.add_paths(out="TASK.json")
    with parser.start() as step:
        depend_on_timed_code()
        args, watch = step.args, step.settings.options("timing", Stopwatch)
        scratch = empty_folder(args.out / "scratch")
        kaldi = Kaldi(folder) if (folder := read_text(PEERS / "kaldi")) else None
        comparisons = TASKS[args.task](Bench(watch, scratch / "pyfa", scratch / "peer", kaldi))
        step.output(args.out / f"{args.task}.json").write_text(json.dumps(comparisons, indent=1))
        shutil.rmtree(scratch)


if __name__ == "__main__":
    run_script(main)
