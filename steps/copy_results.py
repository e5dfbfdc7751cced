#!/usr/bin/env python3
"""Give one system's transcripts or scores for a test set a second name, such as best."""

import os

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda _: os.environ.get("PYFA_TASK", "asr"))
    parser.add_argument("name", metavar="SET", help="the test set's name")
    parser.add_input("source", metavar="RESULTS", help="a DECODE or SCORES")
    parser.add_paths(out="the copy")
    with parser.start() as step:
        from pyfa.data.pooling import copy_results

        copy_results(step.output, step.args.source, step.args.name, step.args.out, step.args.name)


if __name__ == "__main__":
    run_script(main)
