#!/usr/bin/env python3
"""Measure every system of a verification run, and write its tables and figures.

With --conditions, the runs are those in the named folders of WORK_DIR. They are shown side by side, and
their scores are gathered under the conditions' names.
"""

from pathlib import Path

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("work_dir", help="holds the run's data/ and exp/")
    parser.add_output("out_dir", help="receives results.tsv, results.txt, gains.tsv and figures/")
    parser.add_input("--published", help="lines of `system test_set min_dcf eer`, to show beside the results")
    parser.add_argument("--conditions", nargs="+", default=[], metavar="FOLDER", help="runs within WORK_DIR")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.reporting import Run, write_report
        from pyfa.report.verification_tables import read_published

        args = step.args
        folders = {Path(name).name: args.work_dir / name for name in args.conditions} or {"": args.work_dir}
        runs = [Run(Experiment(path / "data", path / "exp"), name) for name, path in folders.items()]
        write_report(step, runs, read_published(args.published) if args.published else {}, args.out_dir)


if __name__ == "__main__":
    run_script(main)
