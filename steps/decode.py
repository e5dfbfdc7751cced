#!/usr/bin/env python3
"""Transcribe a data directory with each system of a model set."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--weights", help="weights.txt from tune_decoding.py (default: those of the settings)")
    parser.add_input("model_dir", help="a model set: train/, classes/ and a folder for each family")
    parser.add_input("data_dir", help="the utterances to transcribe")
    parser.add_input("feat_dir", help="their features")
    parser.add_output("out_dir", help="receives <system>/test.txt and <system>/test.ctm")
    parser.add_output("summary_dir", help="receives the systems' sizes, and notes for the table")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.feature_set import FeatureSet
        from pyfa.pipeline.asr.decoding import Recogniser
        from pyfa.pipeline.asr.transcripts import write_transcripts

        args = step.args
        recogniser = Recogniser(step, args.model_dir, DataDir(args.data_dir), FeatureSet(args.feat_dir))
        write_transcripts(step, recogniser, args.weights, args.out_dir, args.summary_dir)


if __name__ == "__main__":
    run_script(main)
