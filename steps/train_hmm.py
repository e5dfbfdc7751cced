#!/usr/bin/env python3
"""Train a speaker-independent HMM from a flat start, by Baum-Welch with mixture splitting."""

from pyfa.pipeline.asr.arguments import training_parser
from pyfa.run.step import run_script


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_argument("--adults", action="store_true", help="train si_adult, on adults only, and not si")
    parser.add_output("out_dir", help="receives si.npz or si_adult.npz")
    with parser.start() as step:
        from pyfa.pipeline.asr.training import train_from_flat_start
        from pyfa.pipeline.asr.training_set import TrainingSet

        training = TrainingSet(step)
        for system in training.planned("si_adult" if step.args.adults else "si"):
            # A set for tuning may have lost its only adult to the held-out speakers.
            ids = (step.args.adults and training.in_group("adult")) or training.ids
            training.save(system, train_from_flat_start(training, system, ids))


if __name__ == "__main__":
    run_script(main)
