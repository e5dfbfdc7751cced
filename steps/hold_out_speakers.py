#!/usr/bin/env python3
"""Make folds of held-out background speakers, on which fusion and best are calibrated."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with feats/, ubm/, stats/ and plan/")
    parser.add_output("out_dir", help="receives the list `folds`, and a data/ and an exp/ for each")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.folds import write_folds

        write_folds(step, Experiment(step.args.data_dir, step.args.exp_dir), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
