#!/usr/bin/env python3
"""Calibrate and fuse scores on the held-out folds or on dev/, and choose `best`.

The rows fusion and best go to EXP_DIR/scores, beside the others.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with plan/ and scores/")
    parser.add_input("folds_dir", help="output of hold_out_speakers.py, with each fold scored")
    parser.add_output("out_dir", help="receives the weights, and each candidate's figures in candidates.tsv")
    with parser.start() as step:
        from pyfa.pipeline.speaker.calibration import calibrate
        from pyfa.pipeline.speaker.experiment import Experiment

        args = step.args
        calibrate(step, Experiment(args.data_dir, args.exp_dir), args.folds_dir, args.out_dir)


if __name__ == "__main__":
    run_script(main)
