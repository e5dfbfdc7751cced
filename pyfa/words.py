"""What a word is, for transcripts, lexicons, language models and scoring alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

# Kaldi cuts at these alone, so a lexicon's or a language model's word may hold any other space.
_TOKEN = re.compile(r"[^ \t\n\r\f\v]+")
# These stand between words even where no space does.
_BETWEEN_WORDS = re.compile(r"[\s—–―…。，、！？；：]+|--+|``|\.\.\.+|(?<=[^\W\d])[,;!?]+(?=[^\W\d])")
_TAG = re.compile(r"\[[^\[\]]+\]|<[^<>]+>|\{[^{}]+\}|\+\+[^+]+\+\+")
_SPACED_TAG = re.compile(r"\[[^\[\]]{1,40}\]|<\w[\w ]{0,40}>|\{\w[\w ]{0,40}\}")
_SENTENCE_MARKS = re.compile(r"(?i)</?s>")  # Sphinx's transcripts have them
_LOOK_ALIKES = str.maketrans("’‘ʼ＇´′‐‑", "''''''--")
_JOINERS = "\u200c\u200d"  # invisible too, but part of the spelling in Persian and in Indian scripts
_SPOKEN_MARKS = "%&@‰§"
_MOST_MARKS = 4  # at each end of a word that a lexicon spells


def tokens(text: str) -> list[str]:
    return text.split() if text.isascii() else _TOKEN.findall(text)


def word_key(word: str, case_sensitive: bool) -> str:
    """Two spellings with the same key are the same word. `Maße` and `Masse` are not."""
    if word.isascii():
        return word if case_sensitive else word.lower()
    word = unicodedata.normalize("NFC", visible(word)).translate(_LOOK_ALIKES)
    return word if case_sensitive else unicodedata.normalize("NFC", word.replace("İ", "i").lower())


def is_tag(word: str) -> bool:
    """Whether it is such as [noise] or <unk>: a sound that is no word, and is not scored."""
    return _TAG.fullmatch(word) is not None


def commonest_spellings(words: Iterable[str], case_sensitive: bool) -> dict[str, str]:
    """Key -> the spelling to print."""
    ranked = sorted(Counter(words).items(), key=lambda item: (item[1], item[0]))
    return {word_key(word, case_sensitive): word for word, _ in ranked}


class Speller:
    """Finds the words of a transcript. Punctuation around them goes, unless a `known` word has it."""

    def __init__(
        self, known: Iterable[str] = (), case_sensitive: bool = False, *, as_spoken: bool = False
    ) -> None:
        """`mr` becomes `mr.` if only that is known. `as_spoken` adds no marks, and keeps those such as %."""
        self.case_sensitive, self._as_spoken = case_sensitive, as_spoken
        self._known = {self.key(word): word for word in known}
        marked = [word for word in self._known.values() if not word.isalnum() and _bare(word) != word]
        self._by_bare = {
            self.key(_bare(word)): word for word in sorted(marked, reverse=True) if not is_tag(word)
        }
        spaced = [word for word in self._known.values() if not word.isalnum() and _BETWEEN_WORDS.search(word)]
        # A Speller that knows only these finds the same words.
        self.decisive = sorted(
            {*marked, *spaced, *(self._known[key] for key in self._by_bare if key in self._known)}
        )
        self._found: dict[str, list[str]] = {}

    def key(self, word: str) -> str:
        return word_key(word, self.case_sensitive)

    def words(self, transcript: str | Iterable[str]) -> list[str]:
        """As they were written, but for the marks. Tags are among them."""
        text = transcript if isinstance(transcript, str) else " ".join(transcript)
        text = _SPACED_TAG.sub(lambda tag: "_".join(tag[0].split()), _SENTENCE_MARKS.sub(" ", text))
        words = []
        for token in tokens(text):
            if token not in self._found:
                self._found[token] = list(self._words_in(visible(token)))
            words += self._found[token]
        return words

    def scored_words(self, transcript: str | Iterable[str]) -> list[str]:
        return [word for word in self.words(transcript) if not is_tag(word)]

    def _words_in(self, token: str) -> Iterator[str]:
        if known := self._known_in(token):
            yield known
        elif tag := _TAG.search(token):
            yield from self._words_in(token[: tag.start()])
            yield tag[0]
            yield from self._words_in(token[tag.end() :])
        else:
            for piece in _BETWEEN_WORDS.split(token):
                if word := self._known_in(piece) or self._unknown(piece):
                    yield word

    def _unknown(self, piece: str) -> str:
        if self._as_spoken:
            return _bare(piece, _SPOKEN_MARKS)
        return self._by_bare.get(self.key(bare := _bare(piece)) or " ", bare)

    def known(self, word: str) -> str | None:
        """The known spelling of one of `words`."""
        return self._known.get(self.key(word)) or self._by_bare.get(self.key(word))

    def _known_in(self, token: str) -> str | None:
        """The longest known word that is left when some of the marks at its ends go."""
        if self.key(token) in self._known:
            return token
        if not (bare := _bare(token)) or _TAG.search(token):
            return None
        before, _, after = token.partition(bare)
        starts = [before[cut:] for cut in range(len(before) + 1)][-_MOST_MARKS - 1 :]
        ends = [after[:cut] for cut in range(min(len(after), _MOST_MARKS) + 1)]
        forms = sorted((start + bare + end for start in starts for end in ends), key=len, reverse=True)
        return next((form for form in forms if self.key(form) in self._known), None)


def visible(word: str) -> str:
    if word.isascii():
        return word
    return "".join(c for c in word if c in _JOINERS or unicodedata.category(c) != "Cf").strip(_JOINERS)


def _bare(word: str, kept: str = "") -> str:
    return word.strip("".join(c for c in set(word) - set(kept) if unicodedata.category(c).startswith("P")))
