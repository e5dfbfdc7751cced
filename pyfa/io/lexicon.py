"""Kaldi's lexicon.txt: a word and its phones on each line. A word may have several lines."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import raise_faults
from pyfa.io.tables import read_rows, write_lines

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # CMUdict's WORD(2)
_PROBABILITY = re.compile(r"[01]\.\d+")


class LexiconEntry(NamedTuple):
    where: str  # the word's first line
    pronunciations: set[str]  # phones separated by spaces


def read_lexicon(path: Path) -> dict[str, LexiconEntry]:
    entries: dict[str, LexiconEntry] = {}
    faults = []
    for row in read_rows(path):
        if row.key.startswith(";;;"):  # a comment in CMUdict
            continue
        if not row.fields:
            faults.append(f"{row.where}: '{row.key}' has no phones")
        elif _PROBABILITY.fullmatch(row.fields[0]):
            faults.append(
                f"{row.where}: '{row.key}' has a probability, as in lexiconp.txt. Remove that column."
            )
        word = _VARIANT.sub("", row.key)
        if word not in entries:
            entries[word] = LexiconEntry(row.where, set())
        entries[word].pronunciations.add(" ".join(row.fields))
    raise_faults(faults)
    return entries


def write_lexicon(path: Path, pronunciations: Mapping[str, Sequence[str]]) -> None:
    write_lines(path, (f"{word} {phones}" for word, own in sorted(pronunciations.items()) for phones in own))
