"""A lexicon's words by their keys, and what stands in for a word that it lacks."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pyfa.asr.lexicon import NOISE_PHONE, SPEECH_PHONE, UNKNOWN, Lexicon, without_stress
from pyfa.errors import UserError, raise_faults
from pyfa.io.lexicon import LexiconEntry, read_lexicon
from pyfa.models.estimator import PathLike
from pyfa.words import is_tag

_SPOKEN_TAGS = ("unk", "unknown", "oov", "spoken_noise", "unintelligible", "inaudible", "foreign")

Source = PathLike | Mapping[str, Any] | Lexicon


class Word(NamedTuple):
    spelling: str
    pronunciations: list[str]

    def made_of(self, phones: Collection[str] | None) -> "Word":
        """With only the pronunciations that a model of these phones can say."""
        if phones is None:
            return self
        usable = [
            own
            for own in self.pronunciations
            if all(phone in phones or without_stress(phone)[0] in phones for phone in own.split())
        ]
        return Word(self.spelling, usable)


def stand_in(word: str) -> Word:
    """A tag is noise, and keeps its name. Any other word is speech of no particular kind."""
    if is_tag(word) and word.strip("[]<>{}+").lower() not in _SPOKEN_TAGS:
        return Word(word, [NOISE_PHONE])
    return Word(UNKNOWN, [SPEECH_PHONE])


def entries_of(words: Iterable[Word]) -> list[tuple[str, str]]:
    return [(word.spelling, phones) for word in words for phones in word.pronunciations]


def as_lines(words: Iterable[Word]) -> str:
    return "\n".join(sorted("\t".join([word.spelling, *word.pronunciations]) for word in words))


def from_lines(lines: str, key: Callable[[str], str]) -> dict[str, Word]:
    rows = (line.split("\t") for line in lines.split("\n") if line)
    return {key(row[0]): Word(row[0], row[1:]) for row in rows}


def read_words(source: Source, key: Callable[[str], str], *, is_form: bool = False) -> dict[str, Word]:
    if isinstance(source, Lexicon):
        return _words_of(source, key)
    entries = (
        _entries_in(source) if isinstance(source, Mapping) else read_lexicon(Path(source), is_form=is_form)
    )
    words: dict[str, Word] = {}
    faults = []
    for word in sorted(entries):
        own = Word(word, sorted(entries[word].pronunciations))
        if (first := words.setdefault(key(word), own)).pronunciations != own.pronunciations:
            faults.append(
                f"{entries[word].where}: '{word}' and '{first.spelling}' count as one word, but have "
                "different phones. Spell them alike, or set language.case_sensitive to true."
            )
    raise_faults(faults)
    return words


def _words_of(lexicon: Lexicon, key: Callable[[str], str]) -> dict[str, Word]:
    """Its entries are sorted and checked already."""
    pronunciations: dict[str, list[str]] = {word: [] for word in lexicon.entry_words}
    for word, phones in zip(lexicon.entry_words, lexicon.entry_phones, strict=True):
        pronunciations[word].append(phones)
    return {key(word): Word(word, own) for word, own in pronunciations.items()}


def _entries_in(lexicon: Mapping[str, str | Iterable[str]]) -> dict[str, LexiconEntry]:
    entries = {}
    for word, given in lexicon.items():
        pronunciations = {" ".join(own.split()) for own in ([given] if isinstance(given, str) else given)}
        if not pronunciations or "" in pronunciations:
            raise UserError(f"the lexicon: '{word}' has no phones")
        entries[word] = LexiconEntry(None, pronunciations)
    return entries
