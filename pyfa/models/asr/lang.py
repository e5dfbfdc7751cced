"""LANG: how words are pronounced, and which may follow which."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pyfa.asr.grammar import Language
from pyfa.asr.habits import Habits
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import SPEECH_PHONE, UNKNOWN, Lexicon, is_digit, make_lexicon, own_phones, phones_of
from pyfa.asr.ngrams import Ngrams
from pyfa.asr.tying import Tying
from pyfa.errors import UserError, raise_faults
from pyfa.io.arpa import read_arpa, write_arpa
from pyfa.io.given import as_speech
from pyfa.io.lexicon import write_lexicon
from pyfa.io.model_dir import read_whole
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, read_rows, write_lines
from pyfa.io.tracking import exists
from pyfa.models.asr import grammars
from pyfa.models.asr.vocabulary import Source, Word, as_lines, entries_of, from_lines, read_words, stand_in
from pyfa.models.estimator import Estimator, PathLike
from pyfa.words import Speller, commonest_spellings, is_tag, word_key

logger = logging.getLogger(__name__)

MAX_WORDS = 1_000_000
_MOST_MISSING = 0.3  # of the words said. With more, the lexicon is not of this language or this spelling
_MISSING_SHOWN = 5
_SILENCE = "language.silence_probability"
# Training reads the second only for a word that the first lacks, so one more word retrains nothing.
LEXICON_FILE, MORE_WORDS_FILE, GRAMMAR_FILE = "lexicon.txt", "more_words.txt", "lm.arpa"


class Lang(Estimator):
    """A lexicon and a language model, which is a free loop of the words if there is no other."""

    TASK, SECTIONS = "asr", ("language",)

    def __init__(self, lexicon: Source, lm: PathLike | None = None, **settings: Any) -> None:
        """`lexicon` is a file, or maps each word to its phones or to a list of pronunciations."""
        super().__init__(**settings)
        self._source, self._lm = lexicon, lm
        if not isinstance(lexicon, Lexicon):
            self._words = read_words(lexicon, self.key)
        self._folder: Path | None = None
        self._stored_language: Language | None = None
        self._more_lines = ""
        self._languages: dict[tuple[tuple[str, ...], int], Language] = {}
        self.notes: list[str] = []
        self.missing: list[tuple[str, int]] = []  # the training words that the lexicon lacks, commonest first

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
    def of(cls, language: Language, more_words: str, **settings: Any) -> Self:
        """That of an exported model."""
        lang = cls(language.lexicon, **settings)
        lang._more_lines = more_words
        lang._stored_language = language
        lang._languages[language.lexicon.phones, language.lexicon.states_per_phone] = language
        return lang

    def changed(self, lexicon: Source | None, lm: PathLike | None, phones: Collection[str]) -> "Lang":
        """With these pronunciations added or put in the place of its own, and with this language model."""
        lang, added = Lang({}, lm, **self._shared()), read_words(lexicon or {}, self.key, is_form=True)
        lang._words = self.every_word | added
        if not lm:
            words = [word.spelling for word in self._words.values() if word.spelling != UNKNOWN]
            lang.grammar = self.grammar or free_loop(len(words)).as_ngrams(words)
        unlisted = lang.lacking_from_grammar(word.spelling for word in added.values())
        listed = (word for word in added.values() if word.spelling not in unlisted)
        unsayable = [word.spelling for word in listed if not word.made_of(phones).pronunciations]
        for cause, own in (
            ("that the language model lacks (make_lm.py makes one from text)", unlisted),
            ("with a phone that the model lacks", unsayable),
        ):
            if own:
                logger.warning(
                    "Words %s are never recognised: %s, such as '%s'.", cause, f"{len(own):,}", min(own)
                )
        return lang

    @classmethod
    def from_text(
        cls, text: Any, lexicon: Source | None = None, lm: PathLike | None = None, **settings: Any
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
        words = {key: word for key, word in spellings.items() if key in lang._words or not is_tag(word)}
        if not words:
            raise UserError(f"{speech.path}: the transcripts have no words to train on")
        if lexicon is None:
            lang._invent_phones(words)
        lang._count_missing(speech, transcripts, spellings)
        lang._set_aside_unspoken(spellings)

        spoken = {word.spelling for word in lang._words.values()}
        if lang.grammar:
            phones = phones_of(phones for _, phones in entries_of(lang._words.values()))
            sayable = set(map(lang.key, lang._build(phones, 1).lexicon.words))
            lang.notes += grammars.notes_on(lang.key, lang.grammar, sayable, spoken)
        else:
            said = [[spellings[lang.key(word)] for word in own] for own in transcripts.values()]
            lang.grammar = grammars.estimate(lang.settings["language.model"], said, spoken)
            if lang.grammar and lang.settings["language.model"] == "auto":
                lang.notes.append(
                    "With no lm.arpa, the language model is a trigram of the training transcripts."
                )
        return lang

    def _invent_phones(self, spellings: Mapping[str, str]) -> None:
        self._words = {key: Word(word, [own_phones(word)]) for key, word in spellings.items()}
        if others := sum(not is_digit(word) for word in spellings.values()):
            self.notes.append(
                f"With no lexicon.txt, words other than digits have whole-word models: {others}. Each "
                "needs many examples; for sentences, add a lexicon.txt."
            )

    def _count_missing(
        self, speech: Speech, transcripts: Mapping[str, Sequence[str]], spellings: Mapping[str, str]
    ) -> None:
        counts = Counter(self.key(word) for own in transcripts.values() for word in own)
        lacking = sorted((-count, spellings[key]) for key, count in counts.items() if key not in self._words)
        self.missing = [(word, -count) for count, word in lacking]
        for are_tags, kind, model in (
            (False, "words that the lexicon lacks", "speech"),
            (True, "tags", "noise or speech"),
        ):
            if not (own := [(word, count) for word, count in self.missing if is_tag(word) == are_tags]):
                continue
            total, first = (
                sum(count for _, count in own),
                ", ".join(f"'{w}' ({n})" for w, n in own[:_MISSING_SHOWN]),
            )
            if not are_tags and total > _MOST_MISSING * counts.total():
                key = next(key for key, words in transcripts.items() if own[0][0] in words)
                raise UserError(
                    f"{speech.where(key, 'text')}: '{own[0][0]}' has no pronunciation in the lexicon. "
                    f"It lacks {total / counts.total():.0%} of the words said, "
                    f"which is too many to train on: {first}"
                )
            self.notes.append(
                f"Training {kind} take a general model of {model}: {len(own):,}, said {total:,} times. "
                f"The commonest: {first}. missing_words.txt in the lang folder lists all."
            )

    def _set_aside_unspoken(self, spellings: Mapping[str, str]) -> None:
        """Spoken words take the transcripts' spellings."""
        self._more = {key: word for key, word in self._words.items() if key not in spellings}
        spoken = (
            Word(word, self._words[key].pronunciations) if key in self._words else stand_in(word)
            for key, word in spellings.items()
        )
        self._words = {self.key(word.spelling): word for word in spoken}

    def write(self, output: Output, path: Path) -> None:
        write_lexicon(output(path / LEXICON_FILE), dict(self._words.values()))
        write_lexicon(output(path / MORE_WORDS_FILE), dict(self._more.values()))
        write_lines(output(path / "missing_words.txt"), (f"{word} {count}" for word, count in self.missing))
        write_lines(output(path / "notes"), self.notes)
        if file := self._lm_file:
            shutil.copyfile(file, output(path / GRAMMAR_FILE))
        elif self.grammar:
            write_arpa(output(path / GRAMMAR_FILE), self.grammar)

    @cached_property
    def case_sensitive(self) -> bool:
        return self.settings["language.case_sensitive"]

    def key(self, word: str) -> str:
        return word_key(word, self.case_sensitive)

    @cached_property
    def grammar(self) -> Ngrams | None:
        if language := self._stored_language:
            return language.ngrams
        return read_arpa(file) if (file := self._lm_file) else None

    @property
    def _lm_file(self) -> Path | None:
        return Path(self._lm) if self._lm else self._file(GRAMMAR_FILE)

    @cached_property
    def _words(self) -> dict[str, Word]:
        """By key. An exported model's are seldom needed."""
        return read_words(self._source, self.key)

    @cached_property
    def _more(self) -> dict[str, Word]:
        file = self._file(MORE_WORDS_FILE)
        return read_words(file, self.key) if file else from_lines(self._more_lines, self.key)

    @property
    def every_word(self) -> dict[str, Word]:
        """By key."""
        return self._more | self._words

    def lines_beyond(self, lexicon: Lexicon) -> str:
        """The words that this lexicon lacks, in the form that `of` takes."""
        return as_lines(word for word in self.every_word.values() if word.spelling not in lexicon.word_ids)

    def _file(self, name: str) -> Path | None:
        return self._folder / name if self._folder and exists(self._folder / name) else None

    def transcripts(self, speech: Speech, ids: Iterable[str]) -> dict[str, list[str]]:
        """Each utterance's words. The words that training lacks are read only if they may matter."""
        typed = {key: speech.text[key] for key in ids}
        for more in (False, True):
            known = [word.spelling for word in (self.every_word if more else self._words).values()]
            speller = Speller(known, self.case_sensitive)
            found = {key: speller.words(own) for key, own in typed.items()}
            if all(self._knows(word) for word in set(chain.from_iterable(found.values()))):
                break
        return found

    def _knows(self, word: str) -> bool:
        return self.key(word) in self._words or self.key(word) in self._known_to_lack

    @cached_property
    def _known_to_lack(self) -> set[str]:
        file = self._file("missing_words.txt")
        return {self.key(row.key) for row in read_rows(file)} if file else set()

    def look_up(
        self, speech: Speech, transcripts: Mapping[str, Sequence[str]], phones: Sequence[str] | None = None
    ) -> dict[str, Word]:
        """Each word of these transcripts, as written. Only the pronunciations made of `phones` count.

        A word that has none takes the general model of speech or noise, if there is one.
        """
        places: dict[str, list[str]] = {}
        for key, words in transcripts.items():
            for typed in dict.fromkeys(words):
                places.setdefault(typed, []).append(key)
        found: dict[str, Word] = {}
        faults, trained = [], None if phones is None else set(phones)
        for typed, keys in places.items():
            word = (self._words if self._knows(typed) else self._more).get(self.key(typed))
            if usable := next(
                (
                    own
                    for own in (w.made_of(trained) for w in (word, stand_in(typed)) if w)
                    if own.pronunciations
                ),
                None,
            ):
                found[typed] = usable
                continue
            lack = "made of the model's phones" if word else "in the lexicon"
            count = f" ({len(keys)} utterances use it)" if len(keys) > 1 else ""
            faults.append(f"{speech.where(keys[0], 'text')}: '{typed}' has no pronunciation {lack}{count}")
        raise_faults(faults)
        return found

    def lacking_from_grammar(self, words: Iterable[str]) -> set[str]:
        listed = (
            set(map(self.key, grammars.possible_words(self.grammar))) if self.grammar else self._words.keys()
        )
        return {
            word
            for word in words
            if self.key(word) not in listed and (self.grammar or self.key(word) in self._more)
        }

    def language(
        self,
        phones: tuple[str, ...],
        states_per_phone: int,
        tying: Tying | None = None,
        habits: Habits | None = None,
    ) -> Language:
        """What a model with these phones can recognise."""
        language = self._languages.get((phones, states_per_phone)) or self._build(phones, states_per_phone)
        if language.tying is not tying or language.habits is not habits:
            language = replace(language, tying=tying, habits=habits)
        self._languages[phones, states_per_phone] = language
        return language

    def _build(self, phones: tuple[str, ...], states_per_phone: int) -> Language:
        """The words are the language model's, or else the transcripts'. The lexicon's size has no say."""
        words, trained = self._words, set(phones)
        if self.grammar:
            listed = set(map(self.key, grammars.possible_words(self.grammar)))
            words = {key: word for key, word in self._more.items() if key in listed} | words
        entries = entries_of(
            word.made_of(trained) for word in words.values() if word.pronunciations != [SPEECH_PHONE]
        )
        if not entries or (self.grammar and listed.isdisjoint(self.key(word) for word, _ in entries)):
            whose = "the language model" if entries else "the lexicon"
            raise UserError(f"no word of {whose} has a pronunciation that is made of the model's phones")
        lexicon = make_lexicon(entries, states_per_phone, phones)
        if len(lexicon.words) > MAX_WORDS:
            raise UserError(
                f"the vocabulary has {len(lexicon.words):,} words, and the limit is {MAX_WORDS:,}"
            )
        grammar = (
            grammars.matched(self.key, self.grammar, lexicon, self._lm_file)
            if self.grammar
            else free_loop(len(lexicon.words))
        )
        return Language(lexicon, grammar, self.settings[_SILENCE])
