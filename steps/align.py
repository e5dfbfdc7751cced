#!/usr/bin/env python3
"""Align the training transcripts with their audio."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_input("model", help="a model without classes, such as si.npz")
    parser.add_output("out_dir", help="receives words.ctm, and each frame's state in states.scp")
    with parser.start() as step:
        from pyfa.pipeline.asr.alignment import write_alignments
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        write_alignments(training, training.load(step.args.model).hmm(), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
