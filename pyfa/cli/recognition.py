"""pyfa transcribe."""

import argparse
from collections.abc import Iterable
from typing import Any

from pyfa.cli.batches import FILES_AT_ONCE, each_result
from pyfa.cli.models import exported


def transcribe(args: argparse.Namespace) -> None:
    from pyfa.io.given import as_speech

    model = exported(args.model, "transcriber")
    if args.lexicon or args.lm:
        model = model.with_language(args.lexicon, args.lm)
    _ = model.language  # its faults are no file's

    def recognise(files: list[str]) -> Iterable[Any]:
        speech = as_speech(files, None, [0] * len(files) if args.one_speaker else None, args.channel)
        return model.confident_words(speech) if args.confidence else model.recognise(speech).values()

    def check(files: list[str]) -> None:
        model.decoding(as_speech(files, channel=args.channel))

    size = len(args.files) if args.one_speaker else FILES_AT_ONCE
    for file, words in each_result(args.files, recognise, check, size):
        if args.times or args.confidence:
            for word in words:
                confidence = [f"{word.confidence:.2f}"] if args.confidence else []
                print(
                    file,
                    f"{word.start:.2f}",
                    f"{word.start + word.duration:.2f}",
                    word.word,
                    *confidence,
                    sep="\t",
                )
        else:
            print(f"{file}\t{' '.join(timed.word for timed in words)}")
