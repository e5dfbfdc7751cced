#!/usr/bin/env python3
"""Deal the background's speakers into folds, each with trials between its own sessions, to calibrate on.

Fold N gets OUT/N/dev/trials. For each STATS, such as exp/stats/background, it gets the other speakers as
OUT/N/stats/background, and its own as OUT/N/stats/dev/enroll and test.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input(
        "stats", nargs="+", metavar="STATS", help="the background's statistics, then any of other front ends"
    )
    parser.add_paths(out="a folder for each fold, numbered from 1")
    with parser.start() as step:
        from pyfa.data.holding_out import make_folds
        from pyfa.errors import UserError
        from pyfa.io.trials import write_trials
        from pyfa.models.speaker.opening import read_statistics_dir

        each = {
            path.absolute().parent.name: read_statistics_dir(path, **step.context) for path in step.args.stats
        }
        if not (folds := make_folds(next(iter(each.values()))[0], step.settings["calibration.folds"])):
            raise UserError("too few background speakers have two sessions to make folds")
        for number, fold in enumerate(folds, 1):
            write_trials(step.output(step.args.out / f"{number}/dev/trials"), fold.trials)
            for name, (sessions, model) in each.items():
                fold.write(step.output, sessions, model.ubm_, step.args.out / str(number) / name)


if __name__ == "__main__":
    run_script(main)
