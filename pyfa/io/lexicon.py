"""Lexicons as Kaldi, CMUdict and the Montreal aligner write them: a word and its phones on each line."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import raise_faults
from pyfa.io.tables import Row, read_text, write_lines
from pyfa.words import tokens

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # CMUdict's WORD(2)
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_COMMENT = re.compile(r"[ \t](#(?![0-9]+(\s|$))|;;;).*")  # Kaldi's #1 is a symbol


class LexiconEntry(NamedTuple):
    row: Row | None  # the word's first line
    pronunciations: set[str]  # phones separated by spaces

    @property
    def where(self) -> str:
        return self.row.where if self.row else "the lexicon"


def read_lexicon(path: Path, *, is_form: bool = False) -> dict[str, LexiconEntry]:
    """A word may have several lines. Comments and probabilities are set aside, as are a form's blanks."""
    lines = {
        number: (_COMMENT.sub("", line) if "#" in line or ";" in line else line).strip(" \t")
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if not line.startswith(";;;")
    }
    rows = {number: fields for number, line in lines.items() if (fields := tokens(line))}
    # What may begin a pronunciation can be told from what stands further on in the others.
    phones = {
        phone
        for word, *rest in rows.values()
        if word != "#"
        for phone in list(dropwhile(_NUMBER.fullmatch, rest))[1:] or rest[-1:]
    }
    begun = Counter(fields[1] for fields in rows.values() if fields[1:])
    are_numbers = all(phone.isdigit() for phone in phones)

    def is_probability(field: str) -> bool:
        return bool(_NUMBER.fullmatch(field)) and not (field.isdigit() and (are_numbers or field in phones))

    entries: dict[str, LexiconEntry] = {}
    faults = []
    for number, (word, *rest) in rows.items():
        if word.startswith("#") and not (
            rest and phones.issuperset(rest[1:] or rest) and rest[0].isupper() == rest[-1].isupper()
        ):
            continue
        if rest and (rest[0] in ("0", "1") or not rest[0].isalnum()) and is_probability(rest[0]):
            rest = list(dropwhile(is_probability, rest))
        row = Row(word, " ".join(rest), path, number)
        if not rest and is_form:
            continue
        if not rest:
            faults.append(f"{row.where}: '{word}' has no phones")
        elif "," in word and word.rpartition(",")[2] in phones and not word[-1].isdigit():
            faults.append(
                f"{row.where}: is '{word}' a word and its first phone? Part them with a space or a tab"
            )
        elif len(rest) > 1 and _is_second_word(rest, lines[number], phones, begun[rest[0]]):
            faults.append(
                f"{row.where}: is '{word} {rest[0]}' one word? A word holds no space. Give each part a line, "
                "or join them with _ here and in the transcripts."
            )
        entries.setdefault(_VARIANT.sub("", word), LexiconEntry(row, set())).pronunciations.add(row.value)
    raise_faults(faults)
    return entries


def _is_second_word(fields: list[str], line: str, phones: set[str], uses: int) -> bool:
    """A tab divides the word from its phones. Without one, a name that no phone resembles gives it away."""
    head, tab, tail = line.partition("\t")
    if tab and tokens(head)[1:2] == fields[:1]:
        return fields[0] not in phones or (" " in tail and len(tokens(head)) == 2)
    if fields[0] in phones or uses > 2 or not fields[0].isalpha():
        return False
    is_long = len(fields[0]) > max(3, *map(len, phones))
    return is_long or (len(fields[0]) > 2 and fields[0].islower() and fields[1].isupper())


def write_lexicon(path: Path, pronunciations: Mapping[str, Sequence[str]]) -> None:
    write_lines(path, (f"{word} {phones}" for word, own in sorted(pronunciations.items()) for phones in own))
