#!/usr/bin/env python3
"""Copy a result, such as a model, so that a run knows where the copy came from."""

import os

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda _: os.environ.get("PYFA_TASK", "asr"))
    parser.add_argument("--name", help="of the copy (default: the file's)")
    parser.add_input("source", metavar="FILE")
    parser.add_paths(out="the copy")
    with parser.start() as step:
        from pyfa.data.pooling import copy_file

        copy_file(step.output, step.args.source, step.args.out / (step.args.name or step.args.source.name))


if __name__ == "__main__":
    run_script(main)
