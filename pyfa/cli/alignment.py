"""pyfa align and pyfa train-align."""

import argparse
import logging
from pathlib import Path
from typing import Any

from pyfa.cli.models import exported
from pyfa.run.script import count_from

logger = logging.getLogger(__name__)

_WARNINGS = 5


def add_alignment_arguments(parser: argparse.ArgumentParser, lexicon: str) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        help="recordings, each with a .txt, .lab or .TextGrid beside it; or a data directory",
    )
    parser.add_argument("out", type=Path, help="a folder for the results")
    parser.add_argument("--lexicon", type=Path, metavar="FILE", action="append", default=[], help=lexicon)
    speakers = parser.add_mutually_exclusive_group()
    for name, purpose in (
        ("characters", "the speaker is the first N characters of a file's name, and not its folder"),
        ("field", "the speaker is field N of a file's name, as _ and - divide it"),
    ):
        speakers.add_argument(f"--speaker-{name}", type=count_from(1), metavar="N", help=purpose)
    parser.add_argument(
        "--csv", action="store_true", help="also write words.csv and phones.csv, with each one's fit"
    )
    parser.add_argument("--ctm", action="store_true", help="also write words.ctm and phones.ctm")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="YAML laid over the defaults in conf/asr.yaml"
    )


def align(args: argparse.Namespace) -> None:
    from pyfa.report.alignment_run import align_folder

    model = exported(args.model, "transcriber", config=args.config)
    names = "lexicon", "speaker_characters", "speaker_field", "channel", "csv", "ctm"
    _conclude(
        align_folder(model, args.folder, args.out, **{name: getattr(args, name) for name in names}), args.out
    )


def train_align(args: argparse.Namespace) -> None:
    from pyfa.io.result_folder import ResultFolder
    from pyfa.io.transcribed import SpeakerRule
    from pyfa.models.asr.corpus_training import train_on
    from pyfa.report.alignment_run import find_recordings, write_results

    results, rule = ResultFolder(args.out), SpeakerRule(args.speaker_characters, args.speaker_field)
    recordings = find_recordings(None, args.folder, results, rule, args.channel)
    model = train_on(recordings, args.lexicon, args.config)
    with results.writing() as output:
        model.write(output, args.out)
    print(f"The model is {args.out / 'model.npz'}.")
    _conclude(
        write_results(model.aligner(), recordings, results, args.lexicon, csv=args.csv, ctm=args.ctm),
        args.out,
    )


def _conclude(outcome: Any, out: Path) -> None:
    from pyfa.io.ctm import PARTIAL
    from pyfa.report.alignment_run import raise_failures

    for line in outcome.lines(PARTIAL)[:_WARNINGS]:
        logger.warning(line)
    print(f"{outcome.summary} See {out / 'report.html'}.")
    raise_failures(outcome)
