#!/usr/bin/env python3
"""Train models whose classes share their Gaussians and have weights of their own: sw<Z>."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("si_model", help="si.npz, from train_hmm.py")
    parser.add_input("alignment_dir", help="output of align.py")
    parser.add_input("class_dir", help="output of train_classes.py")
    parser.add_output("out_dir", help="receives sw<Z>.npz")
    with parser.start() as step:
        from pyfa.io.feature_set import read_scp
        from pyfa.pipeline.asr.class_models import train_class_weights
        from pyfa.pipeline.asr.clustering import find_members
        from pyfa.pipeline.asr.systems import classes_of
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        si = training.load(step.args.si_model).hmm()
        alignments = read_scp(step.args.alignment_dir / "states.scp")
        for system in training.planned("sw"):
            members = find_members(training, step.args.class_dir, classes_of(system))
            training.save(system, train_class_weights(training, system, si, alignments, members))


if __name__ == "__main__":
    run_script(main)
