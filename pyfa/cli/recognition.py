"""pyfa transcribe."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pyfa.cli.batches import FILES_AT_ONCE, each_result
from pyfa.cli.models import exported
from pyfa.errors import UserError

_BYTES_AT_ONCE = 200_000_000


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

    write = _file_writer(args) if args.textgrid or args.srt else None
    largest = max(os.path.getsize(file) if os.path.isfile(file) else 0 for file in args.files)
    size = (
        len(args.files) if args.one_speaker else max(1, min(FILES_AT_ONCE, _BYTES_AT_ONCE // (largest + 1)))
    )
    for file, words in each_result(args.files, recognise, check, size):
        if write:
            write(file, words)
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


def _file_writer(args: argparse.Namespace) -> Callable[[Any, Any], None]:
    """Results keep the files' folders, from the one that holds them all."""
    from pyfa.io.audio import probe_audio
    from pyfa.io.result_folder import ResultFolder
    from pyfa.io.subtitles import write_srt
    from pyfa.io.textgrid import Tier, intervals_of, write_textgrid

    paths = {file: Path(os.path.abspath(str(file))) for file in args.files}
    top = os.path.commonpath([path.parent for path in paths.values()])
    names = {file: os.path.relpath(path.parent / path.stem, top) for file, path in paths.items()}
    folders = {
        suffix: ResultFolder(own) for suffix, own in (("TextGrid", args.textgrid), ("srt", args.srt)) if own
    }
    firsts: dict[str, Path] = {}
    for file, name in names.items():
        if firsts.setdefault(name, paths[file]) != paths[file]:
            raise UserError(f"{file} and {firsts[name].name} would have results of the same name. Rename one")

    for file, name in names.items() if "TextGrid" in folders else ():
        beside, folder = paths[file].with_suffix(".TextGrid"), folders["TextGrid"]
        result = folder.path / f"{name}.TextGrid"
        if beside.exists() and result.exists() and beside.samefile(result) and not folder.is_own(result):
            raise UserError(f"{result} is a transcript of {file}, and would be replaced. Name another folder")

    def write(file: Any, words: Any) -> None:
        for suffix, folder in folders.items():
            with folder.writing() as output:
                path = output(folder.path / f"{names[file]}.{suffix}")
                if suffix == "srt":
                    write_srt(path, words)
                else:
                    audio = probe_audio(file)
                    write_textgrid(path, audio.frames / audio.rate, [Tier("words", intervals_of(words))])

    return write
