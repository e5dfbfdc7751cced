#!/usr/bin/env python3
"""Make a vector for each speaker of utt2spk."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input(
        "--without", metavar="STATS", help="train no SVM against these speakers, who will be tested"
    )
    parser.add_paths("stats", "model", vectors="models.scp and its archive")
    with parser.start() as step:
        from pyfa.models.speaker.opening import load_scorer
        from pyfa.models.speaker.scorer import open_source

        args, without = step.args, (open_source(path) for path in filter(None, [step.args.without]))
        load_scorer(args.model, **step.context).write_speakers(
            step.output, args.vectors, open_source(args.stats), without
        )


if __name__ == "__main__":
    run_script(main)
