#!/usr/bin/env python3
"""Compute the features of every utterance of a data directory.

A directory with feats.scp and no wav.scp keeps its features. If they have features.cepstra columns,
they are taken as static cepstra with the energy first, and get deltas and speech detection.
Either way they are normalised.
"""

import argparse
import os

from pyfa.pipeline.speaker.systems import FRONT_ENDS
from pyfa.run.step import StepParser, run_script


def task_of(args: argparse.Namespace) -> str:
    """Outside a run, the type or the front end chooses whose defaults apply."""
    is_speaker = args.type == "lfcc" or args.front_end in FRONT_ENDS
    return os.environ.get("PYFA_TASK") or ("speaker" if is_speaker else "asr")


def main() -> None:
    parser = StepParser(__doc__, task_of)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--type",
        choices=["mfcc", "lfcc"],
        help="mfcc starts from conf/asr.yaml, lfcc from conf/speaker.yaml (default: features.type)",
    )
    choice.add_argument("--front-end", metavar="NAME", help="lay front_ends.NAME over `features`")
    parser.add_input("data_dir", help="a Kaldi data directory")
    parser.add_output("out_dir", help="receives feats.scp, its archives, and the list `unusable`")
    with parser.start() as step:
        from pyfa.errors import raise_faults
        from pyfa.features import FeatureOptions
        from pyfa.io.data_dir import DataDir
        from pyfa.io.validation import source_faults
        from pyfa.pipeline.features import make_features
        from pyfa.pipeline.front_end import feature_options

        if step.args.type:
            options = step.settings.options("features", FeatureOptions, type=step.args.type)
        else:
            options = feature_options(step.settings, step.args.front_end)
        data = DataDir(step.args.data_dir)
        raise_faults(source_faults(data))
        make_features(step, data, step.args.out_dir, options)


if __name__ == "__main__":
    run_script(main)
