#!/usr/bin/env python3
"""Make the lexicon, the language model and the training sets, and plan the systems that the data supports.

final/train holds every usable utterance. Unless there is a dev/, tuning/train holds the same without the
speakers of held_out/. The file model_sets names the sets that were made; variants, class_variants and
copies list what the methods beyond the paper need.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("data_dir", help="holds train/ and test/, and optionally dev/ and lexicon.txt")
    parser.add_input("feat_dir", help="features of train/")
    parser.add_output("out_dir", help="receives final/train, tuning/train, held_out, model_sets and skipped")
    with parser.start() as step:
        from pyfa.io.feature_set import FeatureSet
        from pyfa.pipeline.asr.preparation import prepare_training

        prepare_training(step, step.args.data_dir, FeatureSet(step.args.feat_dir), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
