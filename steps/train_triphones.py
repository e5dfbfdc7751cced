#!/usr/bin/env python3
"""Train a model of phones in context, whose states a decision tree ties, from the alignments of another."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.triphones import Triphones

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        Triphones(base).fit(Speech(args.data)).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
