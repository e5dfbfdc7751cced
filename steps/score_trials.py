#!/usr/bin/env python3
"""Score every trial of every test set with one system, plain and with each normalisation."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("system", help="a line of exp/plan/systems, such as map, fa or svm")
    parser.add_input("data_dir", help="the run's data/, from import_data.py")
    parser.add_input("exp_dir", help="the run's exp/, with all that enrolment reads, feats/ and models/")
    parser.add_output("out_dir", help="receives <system>/<test set>.txt, <system>+z/<test set>.txt and so on")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.scoring import score_system

        experiment = Experiment(step.args.data_dir, step.args.exp_dir)
        score_system(step, experiment, experiment.system(step.args.system), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
