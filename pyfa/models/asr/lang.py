"""LANG: how words are pronounced, and which may follow which."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from pyfa.asr.grammar import Language
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import Lexicon, is_digit, make_lexicon, own_phones, phones_of
from pyfa.errors import UserError, raise_faults
from pyfa.io.arpa import Arpa, read_arpa, write_arpa
from pyfa.io.given import as_speech
from pyfa.io.lexicon import LexiconEntry, read_lexicon, write_lexicon
from pyfa.io.model_dir import read_whole
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, write_lines
from pyfa.io.tracking import exists
from pyfa.models.asr import grammars
from pyfa.models.estimator import Estimator, PathLike
from pyfa.words import Speller, commonest_spellings, word_key

MAX_WORDS = 10_000
_SILENCE = "language.silence_probability"
# Training reads the second only for a word that the first lacks, so one more word retrains nothing.
LEXICON_FILE, MORE_WORDS_FILE, GRAMMAR_FILE = "lexicon.txt", "more_words.txt", "lm.arpa"


class Word(NamedTuple):
    spelling: str
    pronunciations: list[str]

    def made_of(self, phones: Sequence[str] | None) -> "Word":
        """With only the pronunciations that a model of these phones can say."""
        if phones is None:
            return self
        usable = [own for own in self.pronunciations if all(phone in phones for phone in own.split())]
        return Word(self.spelling, usable)


class Lang(Estimator):
    """A lexicon and a language model, which is a free loop of the words if there is no other."""

    TASK, SECTIONS = "asr", ("language",)

    def __init__(
        self, lexicon: PathLike | Mapping[str, Any], lm: PathLike | None = None, **settings: Any
    ) -> None:
        """`lexicon` is a file, or maps each word to its phones or to a list of pronunciations."""
        super().__init__(**settings)
        self._words = self._read(lexicon)  # by key
        self._lm = lm
        self._folder: Path | None = None
        self._stored_language: Language | None = None
        self._languages: dict[tuple[tuple[str, ...], int], Language] = {}
        self.notes: list[str] = []

    @classmethod
    def load(cls, folder: PathLike, **settings: Any) -> Self:
        if not exists(Path(folder, LEXICON_FILE)):
            raise UserError(f"{folder}: it has no {LEXICON_FILE}. Give a folder from prepare_lang.py.")
        lang = cls(Path(folder, LEXICON_FILE), **settings)
        lang._folder = Path(folder)
        if setup := lang._file("setup.npz"):  # a training set of format 1, which holds its grammar
            language, _ = read_whole(setup, Language)
            lang._stored_language = language
            lang.settings = lang.settings.changed({_SILENCE: language.silence_probability})
        return lang

    @classmethod
    def of(cls, language: Language, **settings: Any) -> Self:
        """That of an exported model."""
        entries: dict[str, list[str]] = {}
        for word, phones in zip(language.lexicon.entry_words, language.lexicon.entry_phones, strict=True):
            entries.setdefault(word, []).append(phones)
        lang = cls(entries, **settings)
        lang._stored_language = language
        lang._languages[language.lexicon.phones, language.lexicon.states_per_phone] = language
        return lang

    @classmethod
    def from_text(
        cls,
        text: Any,
        lexicon: PathLike | Mapping[str, Any] | None = None,
        lm: PathLike | None = None,
        **settings: Any,
    ) -> Self:
        """For training transcripts, or a data directory. With no lexicon, each word gets its own phones."""
        if isinstance(text, str | os.PathLike) and not os.path.isdir(text):
            raise UserError(f"'{text}' is not a data directory. Give one, or a list of transcripts.")
        if isinstance(text, Speech | str | os.PathLike):
            speech = as_speech(text)
        else:
            sentences = list(text)
            speech = as_speech([None] * len(sentences), sentences)
        lang = cls(lexicon or {}, lm, **settings)
        transcripts = lang.transcripts(speech, speech.text)
        spellings = commonest_spellings(chain.from_iterable(transcripts.values()), lang.case_sensitive)
        if not spellings:
            raise UserError(f"{speech.path}: the transcripts have no words to train on")
        if lexicon is None:
            lang._invent_phones(spellings)
        lang.look_up(speech, transcripts)
        lang._set_aside_unspoken(spellings)

        phones = phones_of(phones for _, phones in entries_of(lang._words.values()))
        trainable = lang._lexicon(phones, 1)
        if lang.grammar:
            lang.notes += grammars.notes_on(lang.key, lang.grammar, trainable)
        elif unsaid := [
            word.spelling for word in lang._more.values() if not word.made_of(phones).pronunciations
        ]:
            lang.notes.append(
                f"Words with phones that training lacks are never recognised: {len(unsaid):,}, "
                f"such as '{unsaid[0]}'."
            )
        if not lang.grammar and lang.settings["language.model"] == "bigram":
            lang.grammar = grammars.estimate(lang.key, transcripts.values(), trainable)
        return lang

    def _invent_phones(self, spellings: Mapping[str, str]) -> None:
        self._words = {key: Word(word, [own_phones(word)]) for key, word in spellings.items()}
        if others := sum(not is_digit(word) for word in spellings.values()):
            self.notes.append(
                f"With no lexicon.txt, words other than digits have whole-word models: {others}. Each "
                "needs many examples; for sentences, add a lexicon.txt and set language.model to bigram."
            )

    def _set_aside_unspoken(self, spellings: Mapping[str, str]) -> None:
        """Spoken words take the transcripts' spellings. Of the others, a grammar keeps only its own."""
        wanted = set(map(self.key, self.grammar.unigrams)) if self.grammar else self._words.keys()
        self._more = {
            key: word for key, word in self._words.items() if key in wanted and key not in spellings
        }
        self._words = {key: Word(word, self._words[key].pronunciations) for key, word in spellings.items()}

    def write(self, output: Output, path: Path) -> None:
        write_lexicon(output(path / LEXICON_FILE), dict(self._words.values()))
        write_lexicon(output(path / MORE_WORDS_FILE), dict(self._more.values()))
        write_lines(output(path / "notes"), self.notes)
        if self.grammar:
            write_arpa(output(path / GRAMMAR_FILE), self.grammar)

    @property
    def case_sensitive(self) -> bool:
        return self.settings["language.case_sensitive"]

    def key(self, word: str) -> str:
        return word_key(word, self.case_sensitive)

    @cached_property
    def grammar(self) -> Arpa | None:
        if language := self._stored_language:
            return grammars.as_arpa(language.bigram, language.lexicon)
        file = self._lm or self._file(GRAMMAR_FILE)
        return read_arpa(Path(file)) if file else None

    @cached_property
    def _more(self) -> dict[str, Word]:
        file = self._file(MORE_WORDS_FILE)
        return self._read(file) if file else {}

    def _file(self, name: str) -> Path | None:
        return self._folder / name if self._folder and exists(self._folder / name) else None

    def transcripts(self, speech: Speech, ids: Iterable[str]) -> dict[str, list[str]]:
        """Each utterance's words. The words that training lacks are read only if they may matter."""
        typed = {key: speech.text[key] for key in ids}
        for more in (False, True):
            known = [word.spelling for word in (self._more | self._words if more else self._words).values()]
            speller = Speller(known, self.case_sensitive)
            found = {key: speller.words(own) for key, own in typed.items()}
            if all(self.key(word) in self._words for word in set(chain.from_iterable(found.values()))):
                break
        return found

    def look_up(
        self, speech: Speech, transcripts: Mapping[str, Sequence[str]], phones: Sequence[str] | None = None
    ) -> dict[str, Word]:
        """Each word of these transcripts, as written. Only the pronunciations made of `phones` count."""
        places: dict[str, list[str]] = {}
        for key, words in transcripts.items():
            for typed in dict.fromkeys(words):
                places.setdefault(typed, []).append(key)
        found: dict[str, Word] = {}
        faults = []
        for typed, keys in places.items():
            word = self._words.get(self.key(typed)) or self._more.get(self.key(typed))
            if word and (usable := word.made_of(phones)).pronunciations:
                found[typed] = usable
                continue
            lack = "made of the model's phones" if word else "in the lexicon"
            count = f" ({len(keys)} utterances use it)" if len(keys) > 1 else ""
            faults.append(f"{speech.where(keys[0], 'text')}: '{typed}' has no pronunciation {lack}{count}")
        raise_faults(faults)
        return found

    def lacking_from_grammar(self, words: Iterable[str]) -> set[str]:
        listed = self.grammar and {
            self.key(w) for w, logs in self.grammar.unigrams.items() if logs[0] > -math.inf
        }
        return {word for word in words if listed and self.key(word) not in listed}

    def language(self, phones: tuple[str, ...], states_per_phone: int) -> Language:
        """What a model with these phones can recognise."""
        if (phones, states_per_phone) not in self._languages:
            self._languages[phones, states_per_phone] = self._build(self._lexicon(phones, states_per_phone))
        return self._languages[phones, states_per_phone]

    def _build(self, lexicon: Lexicon) -> Language:
        if self.grammar:
            bigram = grammars.bigram_of(self.key, self.grammar, lexicon)
        else:
            bigram = free_loop(len(lexicon.words))
        return Language(lexicon, bigram, self.settings[_SILENCE])

    def _lexicon(self, phones: tuple[str, ...], states_per_phone: int) -> Lexicon:
        words = (word.made_of(phones) for word in (self._more | self._words).values())
        if not (entries := entries_of(words)):
            raise UserError("no word of the lexicon is made of the phones that the model was trained on")
        lexicon = make_lexicon(entries, states_per_phone, phones)
        if len(lexicon.words) > MAX_WORDS:
            raise UserError(
                f"the vocabulary has {len(lexicon.words):,} words, and recognition takes at most "
                f"{MAX_WORDS:,}. Cut lexicon.txt to the words that you need, or list only those in lm.arpa."
            )
        return lexicon

    def _read(self, lexicon: PathLike | Mapping[str, Any]) -> dict[str, Word]:
        entries = _entries_in(lexicon) if isinstance(lexicon, Mapping) else read_lexicon(Path(lexicon))
        words: dict[str, Word] = {}
        faults = []
        for word, entry in sorted(entries.items()):
            first = words.setdefault(self.key(word), Word(word, sorted(entry.pronunciations)))
            if first.pronunciations != sorted(entry.pronunciations):
                faults.append(
                    f"{entry.where}: '{word}' and '{first.spelling}' count as one word, but have "
                    "different phones. Spell them alike, or set language.case_sensitive to true."
                )
        raise_faults(faults)
        return words


def _entries_in(lexicon: Mapping[str, str | Iterable[str]]) -> dict[str, LexiconEntry]:
    entries = {}
    for word, given in lexicon.items():
        pronunciations = {" ".join(own.split()) for own in ([given] if isinstance(given, str) else given)}
        if not pronunciations or "" in pronunciations:
            raise UserError(f"the lexicon: '{word}' has no phones")
        entries[word] = LexiconEntry(None, pronunciations)
    return entries


def entries_of(words: Iterable[Word]) -> list[tuple[str, str]]:
    return [(word.spelling, phones) for word in words for phones in word.pronunciations]
