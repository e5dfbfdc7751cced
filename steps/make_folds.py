#!/usr/bin/env python3
"""Deal the background's speakers into folds, each with trials between its own sessions, to calibrate on.

Fold N gets OUT/N/dev/trials. For each STATS, such as exp/stats/background, it gets the other speakers as
OUT/N/stats/background, and its own as OUT/N/stats/dev/enroll and test.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("stats", nargs="+", metavar="STATS", help="the background's, then other front ends'")
    parser.add_paths(out="a folder for each fold, numbered from 1")
    with parser.start() as step:
        from pyfa.data.holding_out import make_folds
        from pyfa.errors import UserError
        from pyfa.io.trials import write_trials
        from pyfa.models.speaker.opening import read_statistics_dir

        args = step.args
        names = [path.absolute().parent.name for path in args.stats]
        if len(set(names)) < len(names):
            raise UserError("each STATS goes by the name of the folder above it, so those must differ")
        backgrounds = [read_statistics_dir(path, **step.context) for path in args.stats]
        folds = make_folds(backgrounds[0][0], step.settings["calibration.folds"])
        if not folds:
            raise UserError("too few background speakers have two sessions to make folds")
        for number, fold in enumerate(folds, 1):
            folder = args.out / str(number)
            write_trials(step.output(folder / "dev/trials"), fold.trials)
            for name, (sessions, model) in zip(names, backgrounds, strict=True):
                fold.write(step.output, sessions, model.ubm_, folder / name)


if __name__ == "__main__":
    run_script(main)
