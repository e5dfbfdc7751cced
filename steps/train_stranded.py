#!/usr/bin/env python3
"""Train a stranded GMM from si: sgmm."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("si_model", help="si.npz, from train_hmm.py")
    parser.add_output("out_dir", help="receives sgmm.npz")
    with parser.start() as step:
        from pyfa.asr.stranded import start_from_weights
        from pyfa.pipeline.asr.training import train_stranded
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        si = training.load(step.args.si_model).hmm()
        for system in training.planned("sgmm"):
            mtms = start_from_weights(si.gmm.weights, training.language.lexicon.ends_phone)
            training.save(system, train_stranded(training, system, si, mtms))


if __name__ == "__main__":
    run_script(main)
