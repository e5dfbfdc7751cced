#!/usr/bin/env python3
"""Add impostors to a model, so that each speaker is enrolled as an SVM on its supervectors."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--nap", action="store_true", help="project out how sessions differ")
    parser.add_input("--cohort", metavar="STATS", help="keep these sessions out of the impostors")
    parser.add_paths("stats", "model", out="model.npz")
    with parser.start() as step:
        from pyfa.io.sessions import open_source, read_sessions
        from pyfa.models.speaker.back_ends import SVM
        from pyfa.models.speaker.opening import load_model

        args = step.args
        cohort = read_sessions(args.cohort) if args.cohort else None
        model = SVM(load_model(args.model, **step.context), args.nap)
        model.fit(open_source(args.stats), cohort=cohort).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
