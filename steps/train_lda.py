#!/usr/bin/env python3
"""Train a model on spliced frames, projected by LDA and MLLT, from the alignments of another."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.transforms import LDA

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        model = LDA(base).fit(Speech(args.data))
        model.write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
