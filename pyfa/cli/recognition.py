"""pyfa transcribe."""

import argparse
import sys
from collections.abc import Iterable
from typing import Any

from pyfa.cli.batches import FILES_AT_ONCE, each_result
from pyfa.cli.models import exported


def transcribe(args: argparse.Namespace) -> None:
    from pyfa.io.given import as_speech

    model = exported(args.model, "transcriber")

    def recognise(files: list[str]) -> Iterable[Any]:
        speech = as_speech(files, None, [0] * len(files) if args.one_speaker else None, args.channel)
        return model.recognise(speech).values()

    def check(files: list[str]) -> None:
        model.decoding(as_speech(files, channel=args.channel))

    size = len(args.files) if args.one_speaker else FILES_AT_ONCE
    for file, words in each_result(args.files, recognise, check, size):
        if args.times:
            sys.stdout.writelines(
                f"{file}\t{w.start:.2f}\t{w.start + w.duration:.2f}\t{w.word}\n" for w in words
            )
        else:
            print(f"{file}\t{' '.join(timed.word for timed in words)}")
