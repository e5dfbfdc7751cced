#!/usr/bin/env python3
"""Add a subspace GMM to a model of tied triphones, from its alignments."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.subspace_states import SubspaceGMM

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        SubspaceGMM(base).fit(Speech(args.data)).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
