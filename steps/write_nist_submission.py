#!/usr/bin/env python3
"""Write the scores of submission.system in NIST's format, with a decision for each trial.

It needs the models' sexes in spk2gender, and the tests' segment names in reco2file_and_channel.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with plan/ and scores/")
    parser.add_output("out_dir", help="receives <test set>.txt")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.submission import write_submissions

        write_submissions(step, Experiment(step.args.data_dir, step.args.exp_dir), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
