"""The `pyfa` command."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from pyfa.cli.alignment import add_alignment_arguments, align, train_align
from pyfa.cli.batches import recording
from pyfa.cli.models import info
from pyfa.cli.new import new_recipe
from pyfa.cli.recognition import transcribe
from pyfa.cli.verification import DECISION_OPTIONS, adapt, enroll, forget, identify, score, verify
from pyfa.paths import ROOT
from pyfa.run.script import run_script
from pyfa.runner import hold_blas_to_one_thread


def _dispatch() -> None:
    parser = argparse.ArgumentParser(
        prog="pyfa", description="Recipes for speaker verification and recognition."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, command: Callable[[argparse.Namespace], None], purpose: str
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper() + purpose[1:]}.")
        own.set_defaults(command=command)
        if command not in (new_recipe, forget, info, train_align):
            own.add_argument("model", help="a run's exp/model.npz")
        if command not in (new_recipe, forget, info):
            own.add_argument("--channel", type=str.upper, choices=["A", "B"], help="the side of stereo files")
        for name, meaning in DECISION_OPTIONS.items() if command in (verify, score, identify) else ():
            own.add_argument(
                f"--{name.replace('_', '-')}", type=float, help=f"{meaning} (default: the model's)"
            )
        return own

    own = add("new", new_recipe, "make a working copy of a recipe")
    own.add_argument("recipe", choices=sorted(path.parent.name for path in ROOT.glob("egs/*/run.sh")))
    own.add_argument("folder", type=Path, help="a new or empty folder")

    own = add(
        "verify", verify, "print the log-likelihood ratio that recordings have one speaker, and a decision"
    )
    own.add_argument("enrolment", nargs="+", type=recording, help="recordings of the known speaker")
    own.add_argument("test", type=recording, help="the recording in question")

    own = add("score", score, "print the ratio of each pair in a list and, if it has keys, the errors")
    own.add_argument("list", type=Path, help="lines of `enrol test`, `enrol test target` or `1 enrol test`")
    own.add_argument("--root", type=Path, default=Path(), metavar="DIR", help="where the list's names start")

    own = add("enroll", enroll, "keep a speaker in a store, for `pyfa identify`")
    own.add_argument("store", type=Path, help="a file such as speakers.db, which is made if it is missing")
    own.add_argument("name", help="the speaker's")
    own.add_argument("files", nargs="+", type=recording, help="recordings of the speaker")
    own.add_argument("--replace", action="store_true", help="if the name is enrolled already")

    own = add("identify", identify, "print each recording's likeliest speaker, their ratio, and a decision")
    own.add_argument("store", type=Path, help="from `pyfa enroll`")
    own.add_argument("files", nargs="+", type=recording, help="recordings of one speaker each")

    own = add("forget", forget, "erase a speaker from a store")
    own.add_argument("store", type=Path, help="from `pyfa enroll`")
    own.add_argument("name", help="the speaker's")

    own = add("adapt", adapt, "fit a verifier to a new place, from about 40 other people's recordings there")
    own.add_argument(
        "folder", type=Path, help="with a recording or a subfolder for each person; or a data directory"
    )
    own.add_argument("out", type=Path, help="the .npz file to write, or a folder for model.npz")

    own = add("transcribe", transcribe, "print each recording's name, a tab, and its words")
    own.add_argument("files", nargs="+", type=recording, help="recordings of up to six hours")
    own.add_argument("--times", action="store_true", help="print a line a word: name, start, end and word")
    own.add_argument("--confidence", action="store_true", help="as --times, with the chance that it is right")
    own.add_argument("--lexicon", metavar="FILE", help="pronunciations to add to the model's own")
    own.add_argument(
        "--lm", metavar="FILE", help="a language model in the ARPA format, in place of the model's"
    )
    own.add_argument(
        "--one-speaker", action="store_true", help="let a +sat model adapt to all the files together"
    )
    own.add_argument(
        "--textgrid", type=Path, metavar="DIR", help="also write a TextGrid of each file's words here"
    )
    own.add_argument("--srt", type=Path, metavar="DIR", help="also write each file's subtitles here")

    own = add("align", align, "write the times of each recording's words and phones, as a TextGrid")
    add_alignment_arguments(own, "pronunciations to add to the model's own; may be repeated")
    own = add(
        "train-align", train_align, "train a model on recordings with transcripts, and align them with it"
    )
    add_alignment_arguments(
        own, "the words' pronunciations; may be repeated. Without it, each letter is a phone"
    )

    add("info", info, "describe a stored model, or list a store's speakers").add_argument(
        "file", type=Path, help="a .npz or .dubm file, a folder with model.npz, or a store"
    )
    # Options may stand between files, which argparse allows only in a parser without commands.
    chosen = commands.choices.get(sys.argv[1]) if sys.argv[1:] else None
    args = chosen.parse_intermixed_args(sys.argv[2:]) if chosen else parser.parse_args()
    hold_blas_to_one_thread()
    args.command(args)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `pyfa info FILE | head` ends quietly
    run_script(_dispatch, "pyfa")
