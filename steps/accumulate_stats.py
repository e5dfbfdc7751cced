#!/usr/bin/env python3
"""Compute each session's zeroth- and first-order statistics on the UBM.

One speaker's segments of one recording make one session, but in a test set each utterance stands alone.
The background may hold a few silent utterances, which are skipped and listed; the other sets may not.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("role", choices=["background", "enroll", "test"], help="what the data is for")
    parser.add_input("ubm", help="ubm.npz, from train_ubm.py")
    parser.add_input("data_dir", help="a Kaldi data directory")
    parser.add_input("feat_dir", help="its features, from make_features.py")
    parser.add_output("out_dir", help="receives stats.scp and its archive")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.feature_set import FeatureSet
        from pyfa.io.models import load_model
        from pyfa.pipeline.speaker.accumulation import write_statistics
        from pyfa.pipeline.speaker.ubm import Ubm

        args = step.args
        ubm, features = load_model(args.ubm, Ubm), FeatureSet(args.feat_dir)
        features.require_front_end(ubm.front_end, args.ubm)
        write_statistics(step, args.role, DataDir(args.data_dir), features, ubm, args.out_dir)


if __name__ == "__main__":
    run_script(main)
