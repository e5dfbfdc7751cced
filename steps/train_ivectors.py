#!/usr/bin/env python3
"""Train an i-vector extractor. Its folder also holds the background's i-vectors, for train_plda.py."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--rank", type=count_from(1), help="of an i-vector (default: ivector.rank)")
    parser.add_input("stats", metavar="STATS", help="the background's statistics, from accumulate_stats.py")
    parser.add_paths(model="model.npz, and the i-vectors in factors.scp with their utt2spk")
    with parser.start() as step:
        from pyfa.io.archive import write_archive
        from pyfa.io.tables import write_table
        from pyfa.models.speaker.opening import read_statistics_dir
        from pyfa.models.speaker.subspaces import IVectors

        args = step.args
        background, ubm = read_statistics_dir(args.stats, **step.context)
        model = IVectors(ubm, rank=args.rank, **step.context)
        model.fit(background).write(step.output, args.model)
        factors = zip(background.speaker, model.factors_, strict=True)
        write_archive(step.output, args.model / "factors", factors)
        write_table(step.output(args.model / "utt2spk"), background.speaker)


if __name__ == "__main__":
    run_script(main)
