#!/usr/bin/env python3
"""Make one model for each enrolled speaker of every test set, and for each cohort session."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("models", help="a line of exp/plan/models, such as map, fa, svm or fa_cosine_wide")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with ubm/, stats/, plan/ and subspace/")
    parser.add_output("out_dir", help="receives <test set>/models.scp and cohort.scp")
    with parser.start() as step:
        from pyfa.pipeline.speaker.enrolment import enroll
        from pyfa.pipeline.speaker.experiment import Experiment

        args = step.args
        enroll(step, Experiment(args.data_dir, args.exp_dir), args.models, args.out_dir)


if __name__ == "__main__":
    run_script(main)
