"""Lexicons as Kaldi, HTK, CMUdict and the Montreal aligner have them: a word and its phones on each line."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, dropwhile
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import raise_faults
from pyfa.io.tables import Row, read_text, write_lines
from pyfa.words import tokens, visible, word_key

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # CMUdict's WORD(2)
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_COMMENT = re.compile(r"[ \t](#(?![0-9]+(\s|$))|;;;).*")  # Kaldi's #1 is a symbol
_PLAIN = re.compile(r"[^\W\dˈˌ]\w*")
_OUTPUT_SYMBOL = re.compile(r"^\[[^\[\]]*\] (?!\[)")  # HTK's
_ENCLOSED = re.compile(r"(?<!\S)(?:/([^/]+)/|\[([^\[\]]+)\])(?!\S)")
_BOUNDARIES = {".", "-", "·", "‿", "ˈ", "ˌ"}
_NO_PHONE = re.compile(r"[\[\]()/]|[,;]$|^([=:→]|[-=]>|-?\d*[.,]\d+)$")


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
    doubts = _clean(rows)
    # What may begin a pronunciation can be told from what stands further on in the others.
    phones = {
        phone
        for word, *rest in rows.values()
        if word != "#" and rest
        for phone in (rest if rest[0].isalpha() else list(dropwhile(_NUMBER.fullmatch, rest)))[1:]
        or rest[-1:]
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
        if number in doubts:
            faults.append(f"{row.where}: {doubts[number]}")
        elif not rest and is_form:
            continue
        elif not rest:
            faults.append(f"{row.where}: '{word}' has no phones")
        elif not word.isalpha() and _ends_in_phone(word, lines[number], phones):
            faults.append(
                f"{row.where}: is {word!r} a word and its first phone? Part them with a space or a tab"
            )
        elif len(rest) > 1 and _is_second_word(rest, lines[number], phones, begun[rest[0]]):
            faults.append(
                f"{row.where}: is '{word} {rest[0]}' one word? A word holds no space. Give each part a line, "
                "or join them with _ here and in the transcripts."
            )
        name = _VARIANT.sub("", word.strip()) if not word.isalpha() else word
        entries.setdefault(name, LexiconEntry(row, set())).pronunciations.add(row.value)
    raise_faults(faults)
    return entries


def _clean(rows: dict[int, list[str]]) -> dict[int, str]:
    """Takes out of each row what is no phone, but for leading numbers. Returns the faults by line."""
    symbols = set(chain.from_iterable(fields[1:] for fields in rows.values()))
    if not (odd := {symbol for symbol in symbols if not _PLAIN.fullmatch(symbol)}):
        return {}
    marked, unparted = {}, {}
    for number, fields in rows.items():
        word, *rest = fields
        # The phones of a whole-word model hold its spelling, and a noise's phone may be a tag.
        if odd.isdisjoint(rest) or rest[0].startswith(f"{word_key(word, False)}_"):
            continue
        if rest[1:] or word[0].isalnum():
            text = _OUTPUT_SYMBOL.sub("", " ".join(_seen(" ".join(rest))))
            bare = _ENCLOSED.sub(r"\1\2", text)
            fields[1:] = [own for own in bare.split() if own not in _BOUNDARIES]
            marked[number] = fields
            if bare != text and len(fields) == 2:
                unparted[number] = text
    said = [
        own
        for word, *rest in rows.values()
        if word != "#" and (own := list(dropwhile(_NUMBER.fullmatch, rest)))
    ]
    inner, last = set(chain.from_iterable(own[:-1] for own in said)), {own[-1] for own in said}
    # A last 1 is a vowel in X-SAMPA, or a tone, unless the rest of the file says otherwise.
    numbers = set(filter(_NUMBER.fullmatch, inner | last))
    weights = {own for own in numbers if not own.isdigit()}
    is_weighted = weights or last <= numbers or "".join(inner).isupper()
    if is_weighted and numbers - weights == {"1"} and "1" not in inner:
        weights.add("1")
    doubts, parted = {}, inner | {own[-1] for own in said if own[1:]}
    for number, fields in marked.items():
        while fields[2:] and fields[-1] in weights:
            fields.pop()
        phones = list(dropwhile(_NUMBER.fullmatch, fields[1:])) or fields[1:][-1:]
        if wrong := [own for own in phones if _NO_PHONE.search(own) or visible(own) != own]:
            doubts[number] = f"{wrong[0]!r} is no phone. A line holds a word and its phones, parted by spaces"
        elif number in unparted and fields[1] not in parted:
            doubts[number] = f"is '{unparted[number]}' one phone? Part phones with spaces, or drop the marks"
    return doubts


def _seen(text: str) -> list[str]:
    """The fields as they look: any space parts them, and invisible marks at their ends go."""
    if text.isascii():
        return text.split()
    unseen = "".join(mark for mark in set(text) if not visible(mark))
    return [own for field in text.split() if (own := field.strip(unseen))]


def _ends_in_phone(word: str, line: str, phones: set[str]) -> bool:
    """After a comma, or after a space that parts no fields, such as U+00A0."""
    if "," in word:
        return word.rpartition(",")[2] in phones and not word[-1].isdigit()
    return not word.isascii() and "\t" not in line and not phones.isdisjoint(word.split()[1:])


def _is_second_word(fields: list[str], line: str, phones: set[str], uses: int) -> bool:
    """A tab divides the word from its phones. Without one, a name that no phone resembles gives it away."""
    head, tab, tail = line.partition("\t")
    if tab and tokens(head)[1:2] == fields[:1] and tokens(head)[1:] != fields:
        return fields[0] not in phones or (" " in tail and len(tokens(head)) == 2)
    if fields[0] in phones or uses > 2 or not fields[0].isalpha():
        return False
    is_long = len(fields[0]) > max(3, *map(len, phones))
    return is_long or (len(fields[0]) > 2 and fields[0].islower() and fields[1].isupper())


def write_lexicon(path: Path, pronunciations: Mapping[str, Sequence[str]]) -> None:
    write_lines(path, (f"{word} {phones}" for word, own in sorted(pronunciations.items()) for phones in own))
