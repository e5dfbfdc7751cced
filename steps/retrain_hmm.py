#!/usr/bin/env python3
"""Give a model variants.iterations more passes of Baum-Welch, on the same data or on other."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--gaussians", type=count_from(1), default=0, metavar="N", help="grow each state to this many first"
    )
    parser.add_paths("data", "lang", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.hmms import Retrained
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        model = Retrained(base, args.gaussians).fit(Speech(args.data))
        model.write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
