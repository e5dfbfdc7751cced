"""LANG: how words are pronounced, and which may follow which."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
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
from pyfa.metrics.word_errors import commonest_spellings, word_key
from pyfa.models.asr import grammars
from pyfa.models.estimator import Estimator, PathLike

MAX_WORDS = 10_000
# Training reads the second only for a word that the first lacks, so one more word retrains nothing.
LEXICON_FILE, MORE_WORDS_FILE, GRAMMAR_FILE = "lexicon.txt", "more_words.txt", "lm.arpa"


class Word(NamedTuple):
    spelling: str
    pronunciations: list[str]


class Lang(Estimator):
    """A lexicon and a language model, which is a free loop of the words if there is no other."""

    TASK, SECTIONS = "asr", ("language",)

    def __init__(
        self, lexicon: PathLike | Mapping[str, Any], lm: PathLike | None = None, **settings: Any
    ) -> None:
        """`lexicon` is a file, or maps each word to its phones or to a list of pronunciations."""
        super().__init__(**settings)
        self._words, self._lm = self._read(lexicon), lm
        self._folder: Path | None = None
        self._languages: dict[tuple[tuple[str, ...], int], Language] = {}
        self.notes: list[str] = []

    @classmethod
    def load(cls, folder: PathLike, **settings: Any) -> Self:
        lang = cls(Path(folder, LEXICON_FILE), **settings)
        lang._folder = Path(folder)
        return lang

    @classmethod
    def of(cls, language: Language, **settings: Any) -> Self:
        """That of an exported model."""
        entries: dict[str, list[str]] = {}
        for word, phones in zip(language.lexicon.entry_words, language.lexicon.entry_phones, strict=True):
            entries.setdefault(word, []).append(phones)
        lang = cls(entries, **settings)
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
        """For training transcripts, or a data directory. Without a lexicon, each word gets phones of its own."""
        is_folder = isinstance(text, Speech | str | Path)
        speech = as_speech(text) if is_folder else as_speech([None] * len(text := list(text)), text)
        lang = cls(lexicon or {}, lm, **settings)
        spellings = commonest_spellings(
            (w for words in speech.text.values() for w in words), lang.case_sensitive
        )
        if not spellings:
            raise UserError(f"{speech.path}: the transcripts have no words to train on")
        if lexicon is None:
            lang._words = {key: Word(word, [own_phones(word)]) for key, word in spellings.items()}
            if others := sum(not is_digit(word) for word in spellings.values()):
                lang.notes.append(
                    f"With no lexicon.txt, words other than digits have whole-word models: {others}. Each needs "
                    "many examples; for sentences, add a lexicon.txt and set language.model to bigram."
                )
        lang.look_up(speech, speech.text)
        spoken = {key: Word(word, lang._words[key].pronunciations) for key, word in spellings.items()}
        wanted = set(map(lang.key, lang.grammar.unigrams)) if lang.grammar else lang._words.keys()
        lang._more = {key: word for key, word in lang._words.items() if key in wanted and key not in spoken}
        lang._words = spoken
        trainable = lang._lexicon(
            phones_of(own for word in spoken.values() for own in word.pronunciations), 1
        )
        if lang.grammar:
            lang.notes += grammars.notes_on(lang.key, lang.grammar, trainable)
        elif lang.settings["language.model"] == "bigram":
            lang.grammar = grammars.estimate(lang.key, speech.text.values(), trainable)
        return lang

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
        file = self._lm or (
            self._folder and exists(self._folder / GRAMMAR_FILE) and self._folder / GRAMMAR_FILE
        )
        return read_arpa(Path(file)) if file else None

    @cached_property
    def _more(self) -> dict[str, Word]:
        file = self._folder and self._folder / MORE_WORDS_FILE
        return self._read(file) if file and exists(file) else {}

    def look_up(
        self, speech: Speech, ids: Iterable[str], phones: Sequence[str] | None = None
    ) -> dict[str, Word]:
        """Each word of these transcripts, as typed. Only the pronunciations made of `phones` count."""
        found: dict[str, Word] = {}
        for typed in {word for key in ids for word in speech.text[key]}:
            word = self._words.get(self.key(typed)) or self._more.get(self.key(typed)) or Word(typed, [])
            found[typed] = Word(word.spelling, _made_of(phones, word.pronunciations))
        lacking = "the lexicon" if phones is None else "the lexicon that is made of the model's phones"
        missing: dict[str, list[str]] = {}
        for key in () if all(word.pronunciations for word in found.values()) else ids:
            for word in (word for word in dict.fromkeys(speech.text[key]) if not found[word].pronunciations):
                missing.setdefault(word, []).append(key)
        raise_faults(
            [
                f"{speech.where(places[0], 'text')}: '{word}' has no pronunciation in {lacking}"
                + f" ({len(places)} utterances use it)" * (len(places) > 1)
                for word, places in missing.items()
            ]
        )
        return found

    def language(self, phones: tuple[str, ...], states_per_phone: int) -> Language:
        """What a model with these phones can recognise."""
        if self._folder and exists(self._folder / "setup.npz"):  # a training set of format 1
            old = read_whole(self._folder / "setup.npz", Language)[0]
            return Language(
                make_lexicon(entries_of(self._words.values()), states_per_phone, phones),
                old.bigram,
                old.silence_probability,
            )
        if (phones, states_per_phone) not in self._languages:
            lexicon = self._lexicon(phones, states_per_phone)
            bigram = (
                grammars.bigram_of(self.key, self.grammar, lexicon)
                if self.grammar
                else free_loop(len(lexicon.words))
            )
            language = Language(lexicon, bigram, self.settings["language.silence_probability"])
            self._languages[phones, states_per_phone] = language
        return self._languages[phones, states_per_phone]

    def _lexicon(self, phones: tuple[str, ...], states_per_phone: int) -> Lexicon:
        words = (
            Word(spelling, _made_of(phones, own)) for spelling, own in (self._more | self._words).values()
        )
        if not (entries := entries_of(words)):
            raise UserError("no word of the lexicon is made of the phones that the model was trained on")
        lexicon = make_lexicon(entries, states_per_phone, phones)
        if len(lexicon.words) > MAX_WORDS:
            raise UserError(
                f"the vocabulary has {len(lexicon.words):,} words, and recognition takes at most {MAX_WORDS:,}. "
                "Cut lexicon.txt to the words that you need, or give an lm.arpa that lists only those."
            )
        return lexicon

    def _read(self, lexicon: PathLike | Mapping[str, Any]) -> dict[str, Word]:
        if isinstance(lexicon, Mapping):
            entries = {
                word: LexiconEntry(
                    "the lexicon",
                    {" ".join(phones.split()) for phones in ([own] if isinstance(own, str) else own)},
                )
                for word, own in lexicon.items()
            }
        else:
            entries = read_lexicon(Path(lexicon))
        words, faults = dict[str, Word](), []
        for word, entry in sorted(entries.items()):
            first = words.setdefault(self.key(word), Word(word, sorted(entry.pronunciations)))
            if first.pronunciations != sorted(entry.pronunciations):
                faults.append(
                    f"{entry.where}: '{word}' and '{first.spelling}' count as one word, but have different phones. "
                    "Spell them alike, or set language.case_sensitive to true."
                )
        raise_faults(faults)
        return words


def _made_of(phones: Sequence[str] | None, pronunciations: list[str]) -> list[str]:
    return [own for own in pronunciations if phones is None or all(map(phones.__contains__, own.split()))]


def entries_of(words: Iterable[Word]) -> list[tuple[str, str]]:
    return [(word.spelling, phones) for word in words for phones in word.pronunciations]
