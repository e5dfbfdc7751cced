#!/usr/bin/env python3
"""Draw what the classes hold, the class weights, and the mean mixture transition matrices."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--about", help="a folder with the corpus's `description`")
    parser.add_input("model_dir", help="a model set: train/, classes/ and a folder for each family")
    parser.add_output(
        "out_dir", help="receives the figures, and the counts of the first as class_make_up.tsv"
    )
    with parser.start() as step:
        from pyfa.pipeline.asr.results import describe, plot_models

        plot_models(step, step.args.model_dir, step.args.out_dir, describe(step.args.about))


if __name__ == "__main__":
    run_script(main)
