#!/usr/bin/env python3
"""Train an i-vector extractor on the background statistics, and then LDA and PLDA on its i-vectors."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("--rank", type=count_from(1), help="of an i-vector (default: ivector.rank)")
    parser.add_input("stats_dirs", nargs="+", help="from accumulate_stats.py")
    parser.add_output("out_dir", help="receives subspace.npz, plda.npz, and the i-vectors in factors.scp")
    with parser.start() as step:
        from pyfa.pipeline.speaker.ivectors import train_ivectors
        from pyfa.pipeline.speaker.sessions import SessionSet

        rank = step.args.rank or step.settings["ivector.rank"]
        train_ivectors(step, SessionSet.joined(step.args.stats_dirs), rank, step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
