#!/usr/bin/env python3
"""Learn to tell a label, such as a language, with the speakers as the nuisance."""

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--rank", type=count_from(0), help="of the nuisance (default: classifier.rank)")
    parser.add_argument(
        "label", metavar="LABEL", help="sex, age, or the NAME of a table spk2NAME or utt2NAME"
    )
    parser.add_input("stats", metavar="STATS", help="from accumulate_stats.py")
    parser.add_paths(model="model.npz")
    with parser.start() as step:
        from pyfa.models.speaker.classifier import Classifier
        from pyfa.models.speaker.opening import read_statistics_dir

        args = step.args
        sessions, ubm = read_statistics_dir(args.stats, **step.context)
        Classifier(ubm, rank=args.rank).fit(sessions, args.label).write(step.output, args.model)


if __name__ == "__main__":
    run_script(main)
