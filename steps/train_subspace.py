#!/usr/bin/env python3
"""Train the session subspace U of factor analysis."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--rank", type=count_from(1), help="of U (default: subspace.rank, or cosine.rank)")
    parser.add_argument("--unlabelled", action="store_true", help="do not use the speaker labels")
    scorings = ["hybrid", "model_domain", "linear", "cosine"]
    parser.add_argument("--scoring", choices=scorings, default="hybrid", help="default: hybrid, the paper's")
    parser.add_input("stats", metavar="STATS", help="the background's statistics, from accumulate_stats.py")
    parser.add_paths(model="model.npz, and the sessions' factors in factors.scp")
    with parser.start() as step:
        from pyfa.io.archive import write_archive
        from pyfa.models.speaker.opening import read_statistics_dir
        from pyfa.models.speaker.subspaces import FactorAnalysis

        args = step.args
        background, ubm = read_statistics_dir(args.stats, **step.context)
        model = FactorAnalysis(ubm, args.scoring, not args.unlabelled, rank=args.rank, **step.context)
        model.fit(background).write(step.output, args.model)
        factors = zip(background.speaker, model.factors_, strict=True)
        write_archive(step.output, args.model / "factors", factors)


if __name__ == "__main__":
    run_script(main)
