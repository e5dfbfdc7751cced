#!/usr/bin/env python3
"""Write a model with its lexicon, language model and weights as one file, for `pyfa transcribe`."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--weights", metavar="FILE", help="weights.txt from tune_decoding.py")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_paths("lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.model_dir import model_name
        from pyfa.io.results import description_in
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        model = Recogniser.load(args.model, args.lang, **step.context).use_weights(args.weights, args.model)
        model.exported_as = model_name(args.model), description_in(args.about)
        model.write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
