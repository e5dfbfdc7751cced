#!/usr/bin/env python3
"""Write a model's UBM as a Kaldi DiagGmm, for gmm-global-* and Kaldi's speaker recipes."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--text", action="store_true", help="write Kaldi's text form, not the binary one")
    parser.add_paths("model", out="final.dubm")
    with parser.start() as step:
        from pyfa.io.kaldi_gmm import write_kaldi_gmm
        from pyfa.models.speaker.opening import load_model

        gmm = load_model(step.args.model).gmm_
        write_kaldi_gmm(step.output(step.args.out / "final.dubm"), gmm, binary=not step.args.text)


if __name__ == "__main__":
    run_script(main)
