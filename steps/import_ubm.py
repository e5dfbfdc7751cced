#!/usr/bin/env python3
"""Take a Kaldi DiagGmm as the UBM. Its file does not say which features it models, so you name them."""

from pyfa.errors import UserError
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("kaldi_gmm", help="a DiagGmm, binary or text, such as final.dubm")
    parser.add_input("feat_dir", help="features of the kind that it was trained on, from make_features.py")
    parser.add_output("out_dir", help="receives ubm.npz")
    with parser.start() as step:
        from pyfa.io.feature_set import FeatureSet
        from pyfa.io.kaldi_gmm import read_kaldi_gmm
        from pyfa.io.models import save_model
        from pyfa.io.tracking import note_read
        from pyfa.pipeline.speaker.ubm import UBM_FILE, Ubm

        source = step.args.kaldi_gmm
        note_read(source)
        gmm, features = read_kaldi_gmm(source), FeatureSet(step.args.feat_dir)
        if gmm.dimension != features.dim:
            raise UserError(
                f"{source} was made with other features: it has {gmm.dimension} dimensions, "
                f"and {features.path} has {features.dim}."
            )
        note = f"The UBM is the Kaldi model {source.name}, with {gmm.gaussians} Gaussians."
        save_model(step.output(step.args.out_dir / UBM_FILE), Ubm(gmm, features.front_end, (note,)))


if __name__ == "__main__":
    run_script(main)
