#!/usr/bin/env python3
"""Train stranded GMMs from the Gaussians of class-weight models: ssgmm<Z>."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("sw_dir", help="output of train_class_weights.py")
    parser.add_output("out_dir", help="receives ssgmm<Z>.npz")
    with parser.start() as step:
        from pyfa.asr.stranded import uniform_start
        from pyfa.pipeline.asr.systems import classes_of
        from pyfa.pipeline.asr.training import train_stranded
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        for system in training.planned("ssgmm"):
            start = training.load(step.args.sw_dir / f"sw{classes_of(system)}.npz").hmm()
            mtms = uniform_start(*start.gmm.weights.shape)
            training.save(system, train_stranded(training, system, start, mtms))


if __name__ == "__main__":
    run_script(main)
