#!/usr/bin/env python3
"""Gather the digit strings of AN4 and speechocean762, and deal their speakers into four folds."""

import logging
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import write_data_dir
from pyfa.io.download import Archive, corpus_folders
from pyfa.io.search import find_files
from pyfa.io.tables import read_rows, write_lines
from pyfa.paths import ROOT
from pyfa.run.step import StepParser, run_script

sys.path.append(str(ROOT / "egs/speechocean762/local"))
import speechocean
from speechocean import Utterance

log = logging.getLogger(__name__)

AN4_ARCHIVE = Archive("http://www.speech.cs.cmu.edu/databases/an4/an4_sphere.tar.gz", None)
DIGITS = {"ZERO", "OH", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"}
FOLDS = 4
PROTOCOL = "369 utterances, 1,818 digits"


def is_digit_string(words: Sequence[str]) -> bool:
    return bool(words) and DIGITS.issuperset(words)


def read_an4(roots: Sequence[Path]) -> list[Utterance]:
    """AN4's digit strings. A transcript is `<s> ONE OH </s> (cen7-fash-b)`, and `fash` is a woman."""
    transcripts = find_files(roots, r"/etc/an4_(train|test)\.transcription$")
    if len(transcripts) != 2:
        raise UserError(
            f"expected AN4's etc/an4_train.transcription and etc/an4_test.transcription, once each, under "
            f"{', '.join(map(str, roots))}; found {', '.join(map(str, transcripts)) or 'neither'}. "
            "AN4 is also at https://github.com/cmusphinx/an4; add its folder with another --corpus."
        )
    corpus = transcripts[0].parents[1]
    audio = {path.stem.lower(): path for path in find_files([corpus], r"_clstk/.*\.(sph|wav|flac)$")}
    utterances, faults = [], []
    for row in (row for path in transcripts for row in read_rows(path)):
        *words, label = (word for word in [row.key, *row.fields] if word not in ("<s>", "</s>"))
        if not (match := re.fullmatch(r"\(((\w+)-(([mf])\w+)-(\w+))\)", label.lower())):
            faults.append(f"{row.where}: expected an id such as (cen7-fash-b) at the end, found '{label}'")
        elif is_digit_string(words := [word.upper() for word in words]):
            file, prompt, speaker, sex, take = match.groups()
            if file not in audio:
                faults.append(f"{row.where}: '{file}' has no audio under {corpus}")
                continue
            name, group = f"{speaker}-{prompt}-{take}", "man" if sex == "m" else "woman"
            utterances.append(Utterance(name, str(audio[file]), speaker, sex, group, tuple(words)))
    raise_faults(faults)
    return utterances


def read_speechocean(roots: Sequence[Path]) -> list[Utterance]:
    corpus = speechocean.find_corpus(roots)
    utterances = (utterance for name in speechocean.SETS for utterance in speechocean.read_set(corpus, name))
    return [utterance for utterance in utterances if is_digit_string(utterance.words)]


def deal_speakers(utterances: Sequence[Utterance]) -> dict[str, int]:
    speakers = sorted({utterance.speaker for utterance in utterances})
    return {speaker: position % FOLDS for position, speaker in enumerate(speakers)}


def main() -> None:
    parser = StepParser(__doc__, task="asr")
    parser.add_input("corpus", nargs="*", help="folders that hold the audio; with none, it is downloaded")
    parser.add_output("out_dir", help="receives fold0/ to fold3/, each with train/ and test/, and all/")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        roots = corpus_folders(step.args.corpus, [AN4_ARCHIVE, speechocean.ARCHIVE])
        an4, ocean = read_an4(roots), read_speechocean(roots)
        utterances, fold_of = an4 + ocean, deal_speakers(an4) | deal_speakers(ocean)

        sets = {"all": utterances}
        for fold in range(FOLDS):
            sets[f"fold{fold}/train"] = [each for each in utterances if fold_of[each.speaker] != fold]
            sets[f"fold{fold}/test"] = [each for each in utterances if fold_of[each.speaker] == fold]
        for name, members in sets.items():
            write_data_dir(out_dir / name, speechocean.data_tables(members), step.output)

        found = f"{len(utterances):,} utterances, {sum(len(each.words) for each in utterances):,} digits"
        print(f"{found}, by {len(fold_of)} speakers in {FOLDS} folds")
        if found != PROTOCOL:
            note = f"Not the fixed protocol: {found}, where it has {PROTOCOL}"
            log.warning(note)
            for folder in ["all", *(f"fold{fold}" for fold in range(FOLDS))]:
                write_lines(step.output(out_dir / folder / "notes"), [note])


if __name__ == "__main__":
    run_script(main)
