#!/usr/bin/env python3
"""Write a UBM as a Kaldi DiagGmm, for gmm-global-* and Kaldi's speaker recipes."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("--text", action="store_true", help="write Kaldi's text form, not the binary one")
    parser.add_input("ubm", help="ubm.npz, from train_ubm.py")
    parser.add_output("out_dir", help="receives final.dubm")
    with parser.start() as step:
        from pyfa.io.kaldi_gmm import write_kaldi_gmm
        from pyfa.io.models import load_model
        from pyfa.pipeline.speaker.ubm import Ubm

        ubm = load_model(step.args.ubm, Ubm)
        write_kaldi_gmm(step.output(step.args.out_dir / "final.dubm"), ubm.gmm, binary=not step.args.text)


if __name__ == "__main__":
    run_script(main)
