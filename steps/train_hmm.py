#!/usr/bin/env python3
"""Train a speaker-independent HMM from a flat start, by Baum-Welch with mixture splitting."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--group", help="train on these speakers only: adult, girl, female, dialect=north and so on"
    )
    parser.add_argument(
        "--gaussians", type=count_from(1), metavar="N", help="a state, however little data there is"
    )
    parser.add_argument(
        "--states-per-phone", type=count_from(1), metavar="N", help="default: hmm.states_per_phone"
    )
    parser.add_argument(
        "--shortest", type=count_from(1), metavar="N", help="train on only so many utterances"
    )
    parser.add_paths("data", "lang", model="model.npz, and the list `skipped`")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.asr.hmms import GMMHMM

        args = step.args
        size = {"gaussians": args.gaussians, "min_frames_per_gaussian": 1} if args.gaussians else {}
        model = GMMHMM(
            args.lang,
            args.group,
            args.shortest,
            states_per_phone=args.states_per_phone,
            **size,
            **step.context,
        )
        model.fit(Speech(args.data)).write(step.output, args.model)
        write_table(step.output(args.model / "skipped"), model.skipped_)


if __name__ == "__main__":
    run_script(main)
