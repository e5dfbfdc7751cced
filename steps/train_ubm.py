#!/usr/bin/env python3
"""Train the universal background model by EM, on frames drawn across the speakers.

If ubm.kaldi_model names a Kaldi DiagGmm, that is taken instead.
"""

from pathlib import Path

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("--no-import", action="store_true", help="train even if ubm.kaldi_model is set")
    parser.add_input("data_dir", help="a Kaldi data directory")
    parser.add_input("feat_dir", help="its features, from make_features.py")
    parser.add_output("out_dir", help="receives ubm.npz, and the list `skipped`")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.feature_set import FeatureSet
        from pyfa.io.models import save_model
        from pyfa.pipeline.speaker.ubm import UBM_FILE, import_ubm, train_ubm

        args, features = step.args, FeatureSet(step.args.feat_dir)
        if not args.no_import and step.settings["ubm.kaldi_model"]:
            ubm = import_ubm(Path(step.settings["ubm.kaldi_model"]), features)
        else:
            ubm = train_ubm(step, DataDir(args.data_dir), features, args.out_dir)
        save_model(step.output(args.out_dir / UBM_FILE), ubm)


if __name__ == "__main__":
    run_script(main)
