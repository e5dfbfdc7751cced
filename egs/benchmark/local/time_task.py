#!/usr/bin/env python3
"""Time a task with pyfa and then with its peer, on one core, and check that their outputs agree."""

import shutil

from pyfa.run.step import StepParser, run_script

TASKS = ("mfcc", "ubm_stats", "u_iteration", "train_pass", "decode")


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("task", choices=TASKS)
    parser.add_output("out_dir", help="receives <task>.json")
    with parser.start() as step:
        from comparison import Bench, write_comparisons
        from recognition_tasks import decode, train_pass
        from speaker_tasks import mfcc, u_iteration, ubm_stats
        from stopwatch import Stopwatch, depend_on_timed_code, empty_folder

        depend_on_timed_code()
        task, out_dir = step.args.task, step.args.out_dir
        bench = Bench(step.settings.options("timing", Stopwatch), empty_folder(out_dir / "scratch"))
        compare = dict(zip(TASKS, (mfcc, ubm_stats, u_iteration, train_pass, decode), strict=True))[task]
        write_comparisons(step.output(out_dir / f"{task}.json"), compare(bench))
        shutil.rmtree(bench.scratch)


if __name__ == "__main__":
    run_script(main)
