#!/usr/bin/env python3
"""Train the universal background model by EM, on frames drawn across the speakers.

If ubm.kaldi_model names a Kaldi DiagGmm, that is taken instead.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--no-import", action="store_true", help="train even if ubm.kaldi_model is set")
    parser.add_paths("data", model="model.npz, and the list `skipped`")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.speaker.ubm import UBM

        ubm = UBM(kaldi_model="" if step.args.no_import else None, **step.context)
        ubm.fit(Speech(step.args.data)).write(step.output, step.args.model)
        write_table(step.output(step.args.model / "skipped"), ubm.skipped_)


if __name__ == "__main__":
    run_script(main)
