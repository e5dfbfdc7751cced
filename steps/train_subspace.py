#!/usr/bin/env python3
"""Train the session subspace U on the background statistics."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_argument("--rank", type=count_from(1), help="columns of U (default: subspace.rank)")
    parser.add_argument("--unlabelled", action="store_true", help="do not use the speaker labels")
    parser.add_input("stats_dirs", nargs="+", help="from accumulate_stats.py")
    parser.add_output("out_dir", help="receives subspace.npz, and the sessions' factors in factors.scp")
    with parser.start() as step:
        from pyfa.pipeline.speaker.sessions import SessionSet
        from pyfa.pipeline.speaker.subspace import train_subspace

        args = step.args
        rank = args.rank or step.settings["subspace.rank"]
        kind = "unlabelled" if args.unlabelled else "labelled"
        train_subspace(step, SessionSet.joined(args.stats_dirs), rank, kind, args.out_dir)


if __name__ == "__main__":
    run_script(main)
