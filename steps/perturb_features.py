#!/usr/bin/env python3
"""Add changed copies of a training set to it. DATA must come from make_features.py.

sp plays it at each of perturbation.speeds, wp moves the filters by each of perturbation.warps, and
channel passes each session through augmentation.copies simulated telephone channels.
"""

from pyfa.run.step import StepParser, run_script

SETTINGS = {"sp": "perturbation.speeds", "wp": "perturbation.warps", "channel": "augmentation.copies"}


def main() -> None:
    parser = StepParser(__doc__, lambda args: "speaker" if args.kind == "channel" else "asr")
    parser.add_argument("kind", choices=["sp", "wp", "channel"])
    parser.add_paths("data", out="the originals and the copies, as a data directory with features")
    with parser.start() as step:
        from pyfa.data.perturbation import Change, write_with_copies
        from pyfa.errors import UserError
        from pyfa.io.speech import Speech

        kind = step.args.kind
        setting = step.settings[SETTINGS[kind]]
        values = range(1, setting + 1) if kind == "channel" else setting
        if not values:
            raise UserError(f"{SETTINGS[kind]} is empty, so there are no copies to make")
        changes = [Change(kind, value) for value in sorted({round(value, 3) for value in values})]
        write_with_copies(Speech(step.args.data), changes, step, step.output, step.args.out)


if __name__ == "__main__":
    run_script(main)
