#!/usr/bin/env python3
"""Train LDA and PLDA on one vector a session.

With the output of train_ivectors.py, the model includes that extractor and so takes speech. With another
toolkit's vectors, it takes such vectors in the place of STATS.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument(
        "--scoring",
        choices=["plda", "lda_cosine", "cosine"],
        default="plda",
        help="lda_cosine is the cosine after LDA. cosine only takes off the mean, and needs no speakers",
    )
    parser.add_input(
        "vectors", metavar="VECTORS", help="from train_ivectors.py, or an scp or ark beside utt2spk"
    )
    parser.add_paths(model="model.npz")
    with parser.start() as step:
        from pyfa.models.speaker.back_ends import PLDA
        from pyfa.models.speaker.opening import read_with_maker

        vectors, extractor = read_with_maker(step.args.vectors, **step.context)
        PLDA(extractor, step.args.scoring, **step.context).fit(vectors).write(step.output, step.args.model)


if __name__ == "__main__":
    run_script(main)
