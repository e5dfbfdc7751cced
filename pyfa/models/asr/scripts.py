"""Transcripts as alignment reads them: each word as it was written, and how it may be said."""

import itertools
import logging
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import NOISE_PHONE, PLAIN_PHONES, SILENCE_PHONE, SPEECH_PHONE, make_lexicon
from pyfa.asr.system import AcousticSystem
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.vocabulary import Source, Word, entries_of, read_words, stand_in
from pyfa.words import Speller, is_tag

logger = logging.getLogger(__name__)

_PHONES_SHOWN = 100
_MOST_COMPOUNDS = 8  # pronunciations of a word that is said as its parts
_LETTERS_A_PHONE, _MOST_STAND_INS = 2, 6


class Script(NamedTuple):
    written: list[str]
    ids: np.ndarray  # in the language's lexicon


class Scripts(NamedTuple):
    """Some transcripts, and a language of their words alone."""

    by_id: dict[str, Script]
    language: Language
    is_general: np.ndarray  # for each of the lexicon's words: whether it is aligned as general speech

    def missing(self, key: str) -> list[str]:
        pairs = zip(self.by_id[key].written, self.is_general[self.by_id[key].ids], strict=True)
        return [word for word, is_general in pairs if is_general and not is_tag(word)]


class Pronouncer:
    def __init__(self, lang: Lang, system: AcousticSystem, lexicons: Iterable[Source]) -> None:
        self._lang, self._system, self._words = lang, system, lang.every_word
        for lexicon in lexicons:
            added = read_words(lexicon, lang.key, is_form=True)
            usable = {key: word for key, word in added.items() if word.made_of(system.phones).pronunciations}
            if unusable := [word for key, word in added.items() if key not in usable]:
                _warn_of_phones(lexicon, unusable, system.phones)
            self._words |= usable
        spellings = (word.spelling for word in self._words.values())
        self._speller = Speller(spellings, lang.case_sensitive, as_spoken=True)
        self.key = lang.key

    def scripts(self, texts: Mapping[str, str]) -> Scripts:
        written = {key: self._speller.words(text) for key, text in texts.items()}
        words = {typed: self._word(typed) for typed in set().union(*written.values())}
        entries = entries_of(words.values()) or [("", SILENCE_PHONE)]  # a lexicon needs an entry
        lexicon = make_lexicon(entries, self._system.states_per_phone, self._system.phones)
        pause = self._lang.settings["language.silence_probability"]
        is_general = np.zeros(len(lexicon.words), bool)
        ids = {typed: lexicon.word_ids[word.spelling] for typed, word in words.items()}
        is_general[[ids[typed] for typed, word in words.items() if word.spelling.startswith(" ")]] = True
        return Scripts(
            {key: Script(own, np.array([ids[typed] for typed in own], int)) for key, own in written.items()},
            Language(lexicon, free_loop(len(lexicon.words)), pause, self._system.tying),
            is_general,
        )

    def _word(self, typed: str) -> Word:
        """General speech is spelt with a space first. Its phones are silences, to give it a least length."""
        key = self.key(typed)
        if said := self._pronunciations(typed):
            return Word(key, said)
        parts = [self._pronunciations(part) for part in re.split("[-_/]", key) if part]
        if len(parts) > 1 and all(parts) and not is_tag(typed):
            return Word(
                key, list(map(" ".join, itertools.islice(itertools.product(*parts), _MOST_COMPOUNDS)))
            )
        if stand_in(typed).pronunciations == [NOISE_PHONE] and NOISE_PHONE in self._system.phones:
            return Word(key, [NOISE_PHONE])
        phones = 1 if is_tag(typed) else min(math.ceil(len(key) / _LETTERS_A_PHONE), _MOST_STAND_INS)
        return Word(f" {key}", [" ".join([SILENCE_PHONE] * phones)])

    def _pronunciations(self, typed: str) -> list[str]:
        if not (known := self._speller.known(typed)):
            return []
        word = self._words[self.key(known)].made_of(self._system.phones)
        return [own for own in word.pronunciations if own != SPEECH_PHONE]


def _warn_of_phones(lexicon: Source, words: list[Word], phones: tuple[str, ...]) -> None:
    spelt = words[0].pronunciations[0].split()
    logger.warning(
        "%s: words with a phone that the model lacks are left out: %s, such as '%s' with %s. "
        "The model's phones are: %s",
        lexicon if isinstance(lexicon, str | os.PathLike) else "the lexicon",
        f"{len(words):,}",
        words[0].spelling,
        next(own for own in spelt if not Word("", [own]).made_of(phones).pronunciations),
        " ".join(phone for phone in phones[:_PHONES_SHOWN] if phone not in PLAIN_PHONES),
    )
