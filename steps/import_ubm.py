#!/usr/bin/env python3
"""Take a Kaldi DiagGmm as the UBM. Its file does not say which features it models, so DATA shows them."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("kaldi_gmm", help="a DiagGmm, binary or text, such as final.dubm")
    parser.add_paths("data", model="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.speaker.ubm import UBM

        ubm = UBM(kaldi_model=str(step.args.kaldi_gmm), **step.context)
        ubm.fit(Speech(step.args.data)).write(step.output, step.args.model)


if __name__ == "__main__":
    run_script(main)
