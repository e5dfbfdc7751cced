#!/usr/bin/env python3
"""Compute the features of every utterance. The output is a data directory too, with the same tables.

A directory with feats.scp and no wav.scp keeps its features. If they have features.cepstra columns,
they are taken as static cepstra with the energy first, and get deltas and speech detection.
Either way they are normalised.

With no option, these are recognition's features. A verification step then makes its own from the audio
each time, which --task speaker saves.
"""

import argparse
import os
from dataclasses import replace

from pyfa.run.script import count_from
from pyfa.run.step import StepParser, run_script
from pyfa.settings.loading import task_of


def task(args: argparse.Namespace) -> str:
    implied = "speaker" if args.type == "lfcc" or args.front_end in ("wide", "mel", "pitch") else "asr"
    of_the_run = os.environ.get("PYFA_TASK")
    is_own = args.config and not (of_the_run and str(args.config) == os.environ.get("PYFA_CONFIG"))
    return args.task or (is_own and task_of(args.config)) or of_the_run or implied


def main() -> None:
    parser = StepParser(__doc__, task)
    tasks = ["asr", "speaker"]
    parser.add_argument("--task", choices=tasks, help="whose defaults apply (default: --config's, or asr)")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--type", choices=["mfcc", "mfcc_0", "lfcc"], help="features.type; lfcc implies --task speaker"
    )
    choice.add_argument("--front-end", metavar="NAME", help="lay front_ends.NAME over `features`")
    parser.add_argument(
        "--sample-rate", type=count_from(1000), metavar="HZ", help="default: features.sample_rate"
    )
    parser.add_argument(
        "--normalise",
        choices=["none", "mean", "mean_variance", "speaker_mean"],
        help="default: the settings'",
    )
    parser.add_paths("data", out="its tables, feats.scp with its archives, and the list `unusable`")
    with parser.start() as step:
        from pyfa.io.archive_jobs import archives_in
        from pyfa.io.extraction import front_end_of
        from pyfa.io.speech import UNCHOSEN_FILE, Speech

        if step.args.normalise == "speaker_mean" and task(step.args) != "asr":
            parser.error("--normalise speaker_mean is for recognition")
        args, speech = step.args, Speech(step.args.data)
        chosen = {"features.type": args.type, "features.sample_rate": args.sample_rate}
        settings = step.settings.changed({key: value for key, value in chosen.items() if value})
        front_end = speech.fitting(front_end_of(settings, args.front_end))
        front_end = replace(
            front_end,
            values=front_end.values | {"features.normalise": args.normalise or front_end.options.normalise},
        )
        features = speech.make_features(front_end, step, archives_in(step.output, args.out))
        speech.write(step.output, args.out, features=features)
        if not (
            args.task or args.type or args.front_end or args.sample_rate or args.normalise or args.config
        ):
            step.output(args.out / UNCHOSEN_FILE).touch()


if __name__ == "__main__":
    run_script(main)
