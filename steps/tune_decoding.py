#!/usr/bin/env python3
"""On development data, choose each system's language-model weight, penalty and smoothing, and `best`."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("model_dir", help="a model set: train/, classes/ and a folder for each family")
    parser.add_input("data_dir", help="dev/, or held-out speakers that these models were not trained on")
    parser.add_input("feat_dir", help="its features")
    parser.add_output("out_dir", help="receives weights.txt, best, and every point's errors in tried.txt")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.feature_set import FeatureSet
        from pyfa.io.tables import write_lines
        from pyfa.pipeline.asr.decoding import write_weights
        from pyfa.pipeline.asr.tuning import Tuner

        tuner = Tuner(step, step.args.model_dir, DataDir(step.args.data_dir), FeatureSet(step.args.feat_dir))
        chosen = {system: tuner.tune(system) for system in tuner.recogniser.systems}
        write_weights(step.output(step.args.out_dir / "weights.txt"), chosen)
        write_lines(step.output(step.args.out_dir / "tried.txt"), tuner.tried)
        write_lines(step.output(step.args.out_dir / "best"), tuner.best())


if __name__ == "__main__":
    run_script(main)
