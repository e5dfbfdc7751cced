#!/usr/bin/env python3
"""Draw what classes hold, the last class-weight model's weights, and stranded models' transition matrices."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_input("--classes", nargs="*", default=[], metavar="CLASSES", help="folders with utt2class")
    parser.add_input(
        "--models", nargs="*", default=[], metavar="MODEL", help="class-weight and stranded models"
    )
    parser.add_input(
        "--data", required=True, help="the utterances of the classes, with their speakers' labels"
    )
    parser.add_output(
        "--out", required=True, help="receives the figures, and the counts of the first as class_make_up.tsv"
    )
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.results import description_in
        from pyfa.report.model_figures import plot_models

        args = step.args
        plot_models(
            DataDir(args.data), args.classes, args.models, description_in(args.about), step.output, args.out
        )


if __name__ == "__main__":
    run_script(main)
