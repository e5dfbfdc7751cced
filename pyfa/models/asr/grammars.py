"""Match a language model's words with a lexicon's."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.language_model import Bigram, estimate_bigram
from pyfa.asr.lexicon import UNKNOWN, Lexicon
from pyfa.asr.ngrams import END, START, Ngrams
from pyfa.errors import UserError
from pyfa.io.arpa import where_is_unigram

Key = Callable[[str], str]  # two spellings with the same key are one word

_GRAPH_WORDS = 1000  # up to here, a bigram is searched as a graph
_LOOP_WORDS = 30  # up to here, `auto` takes the transcripts for strings of independent words


def estimate(kind: str, sentences: Sequence[Sequence[str]], words: Collection[str]) -> Ngrams | None:
    """None for a free loop. Any word but `words` counts as unknown."""
    if kind == "auto":
        has_grammar = len(words) > _LOOP_WORDS and sum(map(len, sentences)) > 1.5 * len(sentences)
        kind = "trigram" if has_grammar else "loop"
    if kind == "loop":
        return None
    if marks := {START, END} & {word.lower() for word in words}:
        raise UserError(
            f"'{min(marks)}' marks the edge of a sentence in a language model. Take it out of the text."
        )
    known = [[word if word in words else UNKNOWN for word in own] for own in sentences]
    if kind == "trigram":
        return estimate_ngrams(known, 3)
    ids = {word: index for index, word in enumerate(sorted(set().union(*known)))}
    return estimate_bigram(([ids[word] for word in own] for own in known), len(ids)).as_ngrams(list(ids))


def possible_words(ngrams: Ngrams) -> list[str]:
    pairs = zip(ngrams.vocabulary, np.isfinite(ngrams.unigrams).tolist(), strict=True)
    return [word for word, is_possible in pairs if is_possible and word not in (START, END)]


def matched(key: Key, ngrams: Ngrams, lexicon: Lexicon, file: Path | None) -> Bigram | Ngrams:
    """With the lexicon's spellings. A word that only one of the two has is impossible."""
    known = {key(word): word for word in lexicon.words}
    spelt = [word if word in (START, END) else known.get(key(word), word) for word in ngrams.vocabulary]
    firsts: dict[str, str] = {}
    for word, own in zip(spelt, ngrams.vocabulary, strict=True):
        if (first := firsts.setdefault(word, own)) != own:
            where = where_is_unigram(file, own) if file else "the language model"
            raise UserError(
                f"{where}: '{own}' and '{first}' count as one word. Spell them alike, "
                "or set language.case_sensitive to true."
            )
    ngrams = replace(ngrams, vocabulary=tuple(spelt))
    return Bigram.of(ngrams, lexicon.words) if ngrams.order <= 2 and len(known) <= _GRAPH_WORDS else ngrams


def notes_on(key: Key, ngrams: Ngrams, sayable: Collection[str], spoken: Collection[str]) -> list[str]:
    """`sayable` are the keys of the words that have a pronunciation."""
    listed = {key(word): word for word in possible_words(ngrams)}
    dropped = [word for own, word in listed.items() if own not in sayable and own != UNKNOWN]
    count = len(listed.keys() & set(sayable))
    notes = [f"The language model is lm.arpa, of order {ngrams.order}, with {count:,} words."]
    if dropped:
        notes.append(f"Words of lm.arpa with no trained pronunciation: {_count_and_first(dropped)}.")
    if absent := [word for word in sorted(spoken) if key(word) not in listed and word != UNKNOWN]:
        notes.append(f"Training words that lm.arpa lacks are never recognised: {_count_and_first(absent)}.")
    return notes


def _count_and_first(words: Sequence[str]) -> str:
    return f"{len(words):,}, such as '{words[0]}'"
