#!/usr/bin/env python3
"""Make train/, test/, lexicon.txt and lm.arpa from LibriSpeech and from CMU's dictionary and trigram."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import write_data_dir
from pyfa.io.download import corpus_folders, fetch_wheel
from pyfa.io.search import find_files
from pyfa.io.tables import read_table, write_lines
from pyfa.paths import ROOT
from pyfa.run.step import StepParser, run_script

sys.path.append(str(ROOT / "egs/librispeech/local"))
import librispeech

log = logging.getLogger(__name__)

# One wheel serves every system, since only its data is read.
WHEEL = "pocketsphinx==5.1.1", "bb8fd0fc7fb08dd8f85da21f5121f34ebf4186a5bee91ce85e2d358e69a448bf"
CMU_FILES = "cmudict-en-us.dict", "en-us.lm.bin"
PROTOCOL = {"train": (1791, 40_133), "test": (322, 6950)}  # utterances and words


def cmu_files(roots: Sequence[Path]) -> list[Path]:
    def search(folders: Sequence[Path]) -> list[Path]:
        found = find_files(folders, r"/(cmudict-en-us\.dict|en-us\.lm\.bin)$")
        return [
            own[0] for name in CMU_FILES if (own := [path for path in found if path.name.lower() == name])
        ]

    files = search(roots)
    files = files if len(files) == 2 else search([fetch_wheel(*WHEEL, Path("downloads").absolute())])
    if len(files) < 2:
        raise UserError(f"the wheel of {WHEEL[0]} lacks {' or '.join(CMU_FILES)}")
    return files


def data_tables(sessions: Sequence[librispeech.Session]) -> dict[str, dict[str, str]]:
    """Speakers' numbers are padded, so that utterances and speakers sort alike, as Kaldi wants."""
    tables: dict[str, dict[str, str]] = {"wav.scp": {}, "text": {}, "utt2spk": {}, "spk2gender": {}}
    faults = []
    for session in sessions:
        listing = session.files[0].with_name(f"{session.chapter}.trans.txt")
        transcripts, speaker = read_table(listing), session.speaker.zfill(4)
        tables["spk2gender"][speaker] = session.sex
        for file in session.files:
            if file.stem not in transcripts:
                faults.append(f"{listing}: it has no line for {file.stem}")
                continue
            key = speaker + file.stem.removeprefix(session.speaker)
            tables["wav.scp"][key], tables["utt2spk"][key] = str(file), speaker
            tables["text"][key] = transcripts[file.stem].value.lower()
    raise_faults(faults)
    return tables


def main() -> None:
    parser = StepParser(__doc__, task="asr")
    parser.add_input("corpus", nargs="*", help="folders that hold LibriSpeech; with none, it is downloaded")
    parser.add_output("out_dir", help="receives train/, test/, lexicon.txt and lm.arpa")
    with parser.start() as step:
        from sphinx_lm import read_sphinx_trigram

        from pyfa.data.pooling import copy_file
        from pyfa.io.arpa import write_arpa

        out_dir, roots = step.args.out_dir, corpus_folders(step.args.corpus, librispeech.ARCHIVES)
        sessions = librispeech.read_sessions(roots)
        sets = {
            "train": [own for own in sessions if own.subset != librispeech.TEST_SUBSET],
            "test": [own for own in sessions if own.subset == librispeech.TEST_SUBSET and own.number == 1],
        }
        notes = []
        for name, own in sets.items():
            tables = data_tables(own)
            write_data_dir(out_dir / name, tables, step.output)
            counts = len(tables["text"]), sum(len(text.split()) for text in tables["text"].values())
            print("    {}: {:,} utterances, {:,} words".format(name, *counts))
            if counts != PROTOCOL[name]:
                note = "Not the fixed protocol: {} has {:,} utterances and {:,} words, not {:,} and {:,}."
                notes.append(note.format(name, *counts, *PROTOCOL[name]))
                log.warning(notes[-1])
        write_lines(step.output(out_dir / "notes"), notes)
        dictionary, trigram = cmu_files(roots)
        copy_file(step.output, dictionary, out_dir / "lexicon.txt")
        write_arpa(step.output(out_dir / "lm.arpa"), read_sphinx_trigram(trigram))


if __name__ == "__main__":
    run_script(main)
