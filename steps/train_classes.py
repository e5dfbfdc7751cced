#!/usr/bin/env python3
"""Sort the training utterances into 2, 4, 8... classes of similar voices, without labels."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_output("out_dir", help="receives classes<Z>.npz and utt2class<Z>")
    with parser.start() as step:
        from pyfa.pipeline.asr.clustering import Clusterer
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        if counts := [int(count) for count in training.planned("classes")]:
            Clusterer(training).run(counts, step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
