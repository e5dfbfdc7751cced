#!/usr/bin/env python3
"""Choose the cohorts and the SVM impostors, and find which verification systems the data can support."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("--fold", action="store_true", help="plan only what fusion and best are made of")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with ubm/ and stats/background/")
    parser.add_output("out_dir", help="receives lists of the systems, their parts, cohorts and impostors")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.planning import write_plan

        write_plan(
            step, Experiment(step.args.data_dir, step.args.exp_dir), step.args.out_dir, is_fold=step.args.fold
        )


if __name__ == "__main__":
    run_script(main)
