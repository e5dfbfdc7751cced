#!/usr/bin/env python3
"""Join the results of several runs, with the first one's model.

For asr the runs are folds, whose transcripts are joined. For speaker they are conditions, each a test set.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda args: args.task)
    parser.add_argument("task", choices=["speaker", "asr"])
    parser.add_input("runs", nargs="+", metavar="RUN", help="a work directory")
    parser.add_paths(out="decode/ or scores/, plan/ and model.npz")
    with parser.start() as step:
        from pyfa.data.pooling import pool_runs

        pool_runs(step.output, step.args.runs, step.args.out, are_conditions=step.args.task == "speaker")


if __name__ == "__main__":
    run_script(main)
