#!/usr/bin/env python3
"""Adapt si to each unsupervised class by MLLR and MAP: ca<Z>."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("si_model", help="si.npz, from train_hmm.py")
    parser.add_input("class_dir", help="output of train_classes.py")
    parser.add_output("out_dir", help="receives ca<Z>.npz")
    with parser.start() as step:
        from pyfa.pipeline.asr.class_models import adapt
        from pyfa.pipeline.asr.clustering import read_members
        from pyfa.pipeline.asr.systems import classes_of
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        si = training.load(step.args.si_model).hmm()
        for system in training.planned("ca"):
            members = read_members(step.args.class_dir, classes_of(system))
            training.save(system, adapt(training, system, si, members))


if __name__ == "__main__":
    run_script(main)
