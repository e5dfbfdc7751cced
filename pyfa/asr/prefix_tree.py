"""A vocabulary as the large-vocabulary search reads it: each pronunciation's models, sorted by prefix.

A model is a phone's row of states. Pronunciations that begin with the same models lie together, so a node
of the prefix tree is a range of them, and the tree is never built whole. A word's first and last models
depend on its neighbours, which count by their kind: the phone or, without context, only silence or speech.
"""

from typing import NamedTuple

import numpy as np

from pyfa.asr.lexicon import Lexicon
from pyfa.asr.tying import LEFT, PHONE, PLACE, RIGHT, STRESS, Tying

SILENT_KIND = SILENT_ENDING = 0
LAST_PHONE = -1  # in PrefixTree.keys


class PrefixTree(NamedTuple):
    """E pronunciations and C kinds. An ending is a last phone's model, with the kinds that may follow it."""

    keys: np.ndarray  # (E, L): a row of `openings`, the inner phones' models, then LAST_PHONE
    words: np.ndarray  # (E,): the language model's
    log_probs: np.ndarray  # (E,) float32: of the pronunciation, against its word's likeliest
    first_kinds: np.ndarray  # (E,)
    fan_rows: np.ndarray  # (E,): a row of `fans`
    word_bounds: np.ndarray  # (W + 1,): of each word's part of `word_entries`
    word_entries: np.ndarray  # (E,)
    openings: np.ndarray  # (rows, C): a first phone's model after each kind
    fans: np.ndarray  # (rows, C): the fan after each kind. They differ only for a word of one phone
    fan_bounds: np.ndarray  # (F + 1,): of each fan's part of `fan_endings`
    fan_endings: np.ndarray
    ending_models: np.ndarray  # (V,)
    ending_kinds: np.ndarray  # (V,): of the last phone itself
    followers: np.ndarray  # (V, C) bool
    states: np.ndarray  # (models, n)


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.diff(rows[order], axis=0, prepend=-2).any(axis=1)
    places = np.empty(len(rows), np.int64)
    places[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], places


def build_prefix_tree(
    lexicon: Lexicon, log_probs: np.ndarray, tying: Tying, model_words: np.ndarray, word_count: int
) -> PrefixTree:
    """`model_words` gives each of the lexicon's words its id among the model's `word_count`, or -1."""
    spelling = lexicon.spelling
    kinds = np.arange(len(lexicon.phones))
    kinds = kinds if tying.has_neighbours else np.minimum(kinds, 1)
    every_kind = np.arange(kinds.max() + 1)
    count, lengths = len(every_kind), np.diff(spelling.ends)
    firsts, lasts = spelling.ends[:-1], spelling.ends[1:] - 1

    contexts = np.zeros((len(spelling.phones), 5), np.int32)
    contexts[:, [PHONE, PLACE, STRESS]] = np.column_stack(
        [spelling.phones, spelling.places, spelling.stresses]
    )
    contexts[1:, LEFT], contexts[:-1, RIGHT] = kinds[spelling.phones[:-1]], kinds[spelling.phones[1:]]
    contexts[firsts, LEFT] = contexts[lasts, RIGHT] = 0

    def across(own: np.ndarray, column: int) -> np.ndarray:
        spread = np.repeat(own[..., None, :], count, axis=-2)
        spread[..., column] = every_kind
        return spread

    is_long = lengths > 1
    (opening, opening_of), (closing, closing_of) = (
        _distinct(contexts[firsts[is_long]]),
        _distinct(contexts[lasts[is_long]]),
    )
    (alone, alone_of), (inner, inner_of) = _distinct(contexts[firsts[~is_long]]), _distinct(contexts)
    closings = np.concatenate([closing, across(alone, LEFT).reshape(-1, 5)])
    groups = [np.zeros((1, 5), int), inner, across(opening, LEFT), across(closings, RIGHT)]
    states, models = _distinct(tying.states(np.concatenate([group.reshape(-1, 5) for group in groups])))
    silence, inner_models, opening_models, closing_models = np.split(
        models, np.cumsum([own.size // 5 for own in groups[:-1]])
    )

    openings, opening_rows = _distinct(
        np.column_stack([opening_models.reshape(-1, count), kinds[opening[:, PHONE]]])
    )
    entry_of = np.repeat(np.arange(len(lengths)), lengths)
    keys = np.full((len(lengths), lengths.max()), LAST_PHONE)
    keys[entry_of, np.arange(len(entry_of)) - firsts[entry_of]] = inner_models[inner_of]
    keys[is_long, 0] = opening_rows[opening_of]
    keys[np.arange(len(lengths)), lengths - 1] = LAST_PHONE

    fan_models, fan_of = _distinct(
        np.column_stack([closing_models.reshape(-1, count), kinds[closings[:, PHONE]]])
    )
    fans = np.vstack(
        [np.repeat(fan_of[: len(closing), None], count, axis=1), fan_of[len(closing) :].reshape(-1, count)]
    )
    fan_rows = np.zeros(len(lengths), int)
    fan_rows[is_long], fan_rows[~is_long] = closing_of, len(closing) + alone_of
    members, _ = _distinct(
        np.column_stack([np.repeat(np.arange(len(fan_models)), count), fan_models[:, :-1].ravel()])
    )
    own = fan_models[members[:, 0]]
    endings, ending_of = _distinct(
        np.column_stack([members[:, 1], own[:, -1], own[:, :-1] == members[:, 1:]])
    )
    endings = np.vstack([[silence[0], SILENT_KIND, *(every_kind != SILENT_KIND)], endings])

    words = model_words[np.repeat(np.arange(len(model_words)), np.diff(spelling.entries))]
    order = np.lexsort(keys.T[::-1])
    order = order[words[order] >= 0]
    by_word = np.argsort(words[order], kind="stable")
    arrays = (
        *(
            keys[order],
            words[order],
            log_probs[order],
            kinds[spelling.phones[firsts[order]]],
            fan_rows[order],
        ),
        *(np.searchsorted(words[order[by_word]], np.arange(word_count + 1)), by_word, openings[:, :-1], fans),
        *(np.searchsorted(members[:, 0], np.arange(len(fan_models) + 1)), 1 + ending_of),
        *(endings[:, 0], endings[:, 1], endings[:, 2:].astype(bool), states),
    )
    return PrefixTree._make(
        np.ascontiguousarray(own, {"b": bool, "f": np.float32}.get(own.dtype.kind, np.int32))
        for own in arrays
    )
