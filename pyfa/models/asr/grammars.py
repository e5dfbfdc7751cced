"""Match a language model's words with a lexicon's."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pyfa.asr.language_model import Bigram, estimate_bigram
from pyfa.asr.lexicon import Lexicon
from pyfa.errors import UserError
from pyfa.io.arpa import END, START, Arpa

Key = Callable[[str], str]  # two spellings with the same key are one word


def estimate(key: Key, sentences: Iterable[Sequence[str]], lexicon: Lexicon) -> Arpa:
    ids = {key(word): index for word, index in lexicon.word_ids.items()}
    if marks := ids.keys() & {START, END}:
        raise UserError(
            f"'{min(marks)}' marks the edge of a sentence in a language model. Take it out of the text."
        )
    bigram = estimate_bigram(([ids[key(word)] for word in own] for own in sentences), len(ids))
    return as_arpa(bigram, lexicon)


def as_arpa(bigram: Bigram, lexicon: Lexicon) -> Arpa:
    unigrams = {word: (bigram.unigrams[i], bigram.backoffs[i]) for i, word in enumerate(lexicon.words)}
    unigrams[END] = bigram.unigrams[-1], 0.0
    unigrams[START] = -math.inf, bigram.backoffs[-1]
    histories, followers = (*lexicon.words, START), (*lexicon.words, END)
    pairs = ((histories[history], followers[word]) for history, word in bigram.pairs.tolist())
    return Arpa(2, unigrams, dict(zip(pairs, bigram.log_probs, strict=True)), {})


def _ids(key: Key, arpa: Arpa, lexicon: Lexicon) -> dict[str, int]:
    """The language model's words that the lexicon has, as the former spells them."""
    known = {key(word): index for word, index in lexicon.word_ids.items()}
    spelt: dict[int, str] = {}
    for word in (word for word in arpa.unigrams if key(word) in known and word not in (START, END)):
        if (first := spelt.setdefault(known[key(word)], word)) != word:
            raise UserError(
                f"{arpa.rows[word].where}: '{word}' and '{first}' count as one word. Spell them alike, "
                "or set language.case_sensitive to true."
            )
    if not any(arpa.unigrams[word][0] > -math.inf for word in spelt.values()):
        raise UserError("lm.arpa: none of its words has a trained pronunciation")
    return {word: index for index, word in spelt.items()}


def bigram_of(key: Key, arpa: Arpa, lexicon: Lexicon) -> Bigram:
    """A word of the lexicon that the model lacks is impossible."""
    boundary, ids = len(lexicon.words), _ids(key, arpa, lexicon)
    unigrams, backoffs = np.full(boundary + 1, -np.inf), np.zeros(boundary + 1)
    for word, index in ids.items():
        unigrams[index], backoffs[index] = arpa.unigrams[word]
    unigrams[boundary] = arpa.unigrams.get(END, (0.0, 0.0))[0]
    backoffs[boundary] = arpa.unigrams.get(START, (0.0, 0.0))[1]
    histories, followers = ids | {START: boundary}, ids | {END: boundary}
    listed = sorted(
        (histories[history], followers[word], log_prob)
        for (history, word), log_prob in arpa.bigrams.items()
        if history in histories and word in followers and log_prob > -math.inf
    )
    pairs = np.array([row[:2] for row in listed], int).reshape(-1, 2)
    return Bigram(unigrams, backoffs, pairs, np.array([row[2] for row in listed], float))


def notes_on(key: Key, arpa: Arpa, lexicon: Lexicon) -> list[str]:
    ids = _ids(key, arpa, lexicon)
    notes = [f"The language model is lm.arpa, with {len(ids):,} words."]
    if arpa.order > 2:
        notes.append(f"lm.arpa is of order {arpa.order}. It was cut to its unigrams and bigrams.")
    symbols = ("<unk>", START, END)
    if dropped := [word for word in arpa.unigrams if word not in ids and word.lower() not in symbols]:
        notes.append(f"Words of lm.arpa with no trained pronunciation: {_count_and_first(dropped)}.")
    listed = set(ids.values())
    if absent := [word for word, index in lexicon.word_ids.items() if index not in listed]:
        notes.append(f"Training words that lm.arpa lacks are never recognised: {_count_and_first(absent)}.")
    return notes


def _count_and_first(words: Sequence[str]) -> str:
    return f"{len(words):,}, such as '{words[0]}'"
