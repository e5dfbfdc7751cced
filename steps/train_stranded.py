#!/usr/bin/env python3
"""Train a stranded GMM: from a plain model, or with the structure of a class-weight model."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.hmms import Stranded
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        model = Stranded(base).fit(Speech(args.data))
        model.write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
