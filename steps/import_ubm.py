#!/usr/bin/env python3
"""Take a Kaldi DiagGmm as the UBM. Its file does not say which features it models, so you name them."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("kaldi_gmm", help="a DiagGmm, binary or text, such as final.dubm")
    parser.add_input("feat_dir", help="features of the kind that it was trained on, from make_features.py")
    parser.add_output("out_dir", help="receives ubm.npz")
    with parser.start() as step:
        from pyfa.io.feature_set import FeatureSet
        from pyfa.io.models import save_model
        from pyfa.pipeline.speaker.ubm import UBM_FILE, import_ubm

        ubm = import_ubm(step.args.kaldi_gmm, FeatureSet(step.args.feat_dir))
        save_model(step.output(step.args.out_dir / UBM_FILE), ubm)


if __name__ == "__main__":
    run_script(main)
