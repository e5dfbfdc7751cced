#!/usr/bin/env python3
"""Make a vector for each speaker of utt2spk."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("--without", metavar="STATS", help="train no SVM against these test speakers")
    parser.add_paths("stats", "model", vectors="models.scp and its archive")
    with parser.start() as step:
        from pyfa.io.sessions import open_source, people_of
        from pyfa.models.speaker.opening import load_scorer

        args = step.args
        model = load_scorer(args.model, **step.context)
        tested = people_of(open_source(args.without)) if args.without else set()
        model.enroll(open_source(args.stats), without=tested).write(step.output, args.vectors)


if __name__ == "__main__":
    run_script(main)
