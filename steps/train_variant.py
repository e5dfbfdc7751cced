#!/usr/bin/env python3
"""Extend a training set and its si by one method, which gives a model set that the other steps can build on.

fine starts again on the features in FEAT_DIR+fine. sp and wp add the copies in FEAT_DIR+sp or FEAT_DIR+wp,
from perturb_features.py. vtln warps each utterance, lda projects spliced frames, and sat gives each speaker
a transform. Use them in this order.
"""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.pipeline.asr.systems import FINE, METHODS, PERTURBATIONS
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_argument("--method", choices=METHODS, required=True)
    parser.add_input("si_model", help="the training set's si.npz")
    parser.add_output("out_dir", help="receives train/ and si/si.npz")
    with parser.start() as step:
        from pyfa.asr.models import AcousticModel
        from pyfa.io.models import save_model
        from pyfa.pipeline.asr.training_set import TrainingSet
        from pyfa.pipeline.asr.variants import copies, fine, lda, sat, vtln

        training, method = TrainingSet(step), step.args.method
        si = training.load(step.args.si_model).hmm()
        if method in PERTURBATIONS:
            hmm = copies.add_copies(training, si, method)
        elif method == FINE:
            hmm = fine.start_finer(training, step.args.out_dir)
        else:
            hmm = {"vtln": vtln.add_vtln, "lda": lda.add_lda, "sat": sat.add_sat}[method](training, si)
        training.write(step.args.out_dir / "train")
        save_model(step.output(step.args.out_dir / "si" / "si.npz"), AcousticModel.of(hmm))


if __name__ == "__main__":
    run_script(main)
