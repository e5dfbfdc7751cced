#!/usr/bin/env python3
"""Add vocal-tract length normalisation to a model, and train it again on the warped frames."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz, and each utterance's warp in utt2warp")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.transforms import VTLN

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        model = VTLN(base).fit(Speech(args.data))
        model.write(step.output, args.out)
        write_table(step.output(args.out / "utt2warp"), model.warps_)


if __name__ == "__main__":
    run_script(main)
