"""Match the words of transcripts with a lexicon."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pyfa.asr.lexicon import own_phones
from pyfa.errors import raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.lexicon import read_lexicon
from pyfa.io.tables import shown
from pyfa.io.tracking import exists


def word_key(word: str, case_sensitive: bool) -> str:
    """Two spellings with the same key are the same word."""
    return unicodedata.normalize("NFC", word if case_sensitive else word.casefold())


def commonest_spellings(words: Iterable[str], case_sensitive: bool) -> dict[str, str]:
    """Key -> the spelling to print."""
    ranked = sorted(Counter(words).items(), key=lambda item: (item[1], item[0]))
    return {word_key(word, case_sensitive): word for word, _ in ranked}


@dataclass(frozen=True)
class Vocabulary:
    """Each word is spelt as the training transcripts most often spell it."""

    spellings: dict[str, str]  # by key
    pronunciations: dict[str, list[str]]  # by spelling
    case_sensitive: bool

    def spell(self, word: str) -> str | None:
        return self.spellings.get(word_key(word, self.case_sensitive))

    def respell(self, words: Iterable[str]) -> list[str]:
        return [self.spell(word) or word for word in words]


def read_vocabulary(train: DataDir, lexicon_path: Path, case_sensitive: bool) -> Vocabulary:
    """Without a lexicon, each word of the training transcripts gets phones of its own."""
    spellings = commonest_spellings((word for words in train.text.values() for word in words), case_sensitive)
    if not exists(lexicon_path):
        pronunciations = {word: [own_phones(word)] for word in spellings.values()}
        return Vocabulary(spellings, pronunciations, case_sensitive)

    entries, faults = read_lexicon(lexicon_path), []
    pronunciations = {}
    first_words: dict[str, str] = {}
    for word, entry in sorted(entries.items()):
        key = word_key(word, case_sensitive)
        first = first_words.setdefault(key, word)
        if entries[first].pronunciations != entry.pronunciations:
            faults.append(
                f"{entry.where}: '{word}' and '{first}' count as one word, but have different phones. "
                "Spell them alike, or set language.case_sensitive to true."
            )
        pronunciations[spellings.setdefault(key, word)] = sorted(entry.pronunciations)
    vocabulary = Vocabulary(spellings, pronunciations, case_sensitive)
    missing: dict[str, list[str]] = {}
    for utterance, words in train.text.items():
        for word in dict.fromkeys(vocabulary.respell(words)):
            if word not in pronunciations:
                missing.setdefault(word, []).append(utterance)
    faults += [
        f"{train.where(places[0], 'text')}: '{word}' has no pronunciation in {shown(lexicon_path)}"
        + f" ({len(places)} utterances use it)" * (len(places) > 1)
        for word, places in missing.items()
    ]
    raise_faults(faults)
    return vocabulary
