#!/usr/bin/env python3
"""Compute the features of changed copies of a training set.

sp plays it at each of perturbation.speeds, wp moves the filters by each of perturbation.warps, and
channel passes each session through augmentation.copies simulated telephone channels.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda args: "speaker" if args.kind == "channel" else "asr")
    parser.add_argument("kind", choices=["sp", "wp", "channel"])
    parser.add_argument("--front-end", metavar="NAME", help="lay front_ends.NAME over `features`")
    parser.add_input("data_dir", help="a Kaldi data directory with audio")
    parser.add_output("out_dir", help="receives the copies' features, speakers and sessions")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.pipeline.asr.systems import PERTURBATIONS
        from pyfa.pipeline.front_end import FrontEnd, feature_options
        from pyfa.pipeline.perturbation import Change, write_copies

        kind, settings = step.args.kind, step.settings
        values = (
            range(1, settings["augmentation.copies"] + 1)
            if kind == "channel"
            else settings[PERTURBATIONS[kind]]
        )
        changes = [Change(kind, value) for value in sorted({round(value, 3) for value in values})]
        front_end = FrontEnd.from_settings(settings, feature_options(settings, step.args.front_end))
        write_copies(step, DataDir(step.args.data_dir), front_end, changes, step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
