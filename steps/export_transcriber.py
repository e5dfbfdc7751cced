#!/usr/bin/env python3
"""Write `best` as one file, for `pyfa transcribe`."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--about", help="a folder with the corpus's `description`")
    parser.add_input("model_dir", help="a model set: train/, classes/ and a folder for each family")
    parser.add_input("tuned_dir", help="output of tune_decoding.py")
    parser.add_output("out_dir", help="receives model.npz")
    with parser.start() as step:
        from pyfa.pipeline.asr.export import export_transcriber
        from pyfa.report.table import read_remarks

        args = step.args
        about = "; ".join(read_remarks(args.about / "description")) if args.about else ""
        export_transcriber(step, args.model_dir, args.tuned_dir, about, args.out_dir)


if __name__ == "__main__":
    run_script(main)
