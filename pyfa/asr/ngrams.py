"""Back-off language models of any order, as a trie that is looked up during the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.jit import inlined, kernel

START, END = "<s>", "</s>"


class Trie(NamedTuple):
    """N n-grams, of which the first H are histories too. Node 0 is the empty history, and 1 + w is word w.

    Nodes are sorted by order, then by history, then by word. Values are natural logs.
    """

    words: np.ndarray  # (N,) int32: each n-gram's last
    log_probs: np.ndarray  # (N,) float32
    suffixes: np.ndarray  # (N,) int32: the longest n-gram that is a proper ending of it
    backoffs: np.ndarray  # (H,) float32
    children: np.ndarray  # (H + 1,) int32: history h is followed by the nodes children[h] to children[h + 1]


class Table(NamedTuple):
    """The n-grams of one order, in any order."""

    words: np.ndarray  # (count, n) int32
    log_probs: np.ndarray
    backoffs: np.ndarray


class RepeatedNgram(ValueError):
    def __init__(self, order: int, row: int) -> None:
        self.order, self.row = order, row


@dataclass(frozen=True)
class Ngrams:
    vocabulary: tuple[str, ...]
    counts: tuple[int, ...]  # of each order
    arrays: tuple[np.ndarray, ...]  # those of the Trie

    @property
    def trie(self) -> Trie:
        return Trie(*self.arrays)

    @property
    def order(self) -> int:
        return len(self.counts)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vocabulary)}

    @property
    def unigrams(self) -> np.ndarray:
        return self.trie.log_probs[1 : 1 + self.counts[0]]

    @classmethod
    def of(cls, vocabulary: Sequence[str], tables: Sequence[Table]) -> "Ngrams":
        """The first table lists every word once. A history that is not listed gets its backed-off value."""
        tables, size = list(tables), len(vocabulary)
        keys: list[np.ndarray] = []  # for each order: its history's place in the order below, and its word
        orders: list[np.ndarray] = []
        while len(keys) < len(tables):
            words, places = tables[len(keys)].words, np.zeros(len(tables[len(keys)].words), np.int64)
            for below, known in enumerate(keys):
                wanted = places * size + words[:, below]
                places = np.searchsorted(known, wanted)
                if (lacking := np.append(known, -1)[places] != wanted).any():
                    tables[below] = _with_histories(tables[below], words[lacking, : below + 1])
                    del keys[below:], orders[below:]
                    break
            else:
                own = places * size + words[:, -1]
                orders.append(order := np.argsort(own, kind="stable"))
                keys.append(own := own[order])
                if len(repeats := np.flatnonzero(own[1:] == own[:-1])):
                    raise RepeatedNgram(len(keys), int(order[repeats[0] + 1]))
        return cls(tuple(vocabulary), tuple(map(len, keys)), tuple(_trie(tables, keys, orders, size)))

    def tables(self) -> list[Table]:
        trie, first, found = self.trie, 1, list[Table]()
        histories, followers = np.zeros((1, 0), np.int32), np.diff(trie.children)
        for count in self.counts:
            own, below = slice(first, first + count), slice(first - len(histories), first)
            histories = np.column_stack([np.repeat(histories, followers[below], axis=0), trie.words[own]])
            backoffs = trie.backoffs[own] if first < len(trie.backoffs) else np.zeros(count, np.float32)
            found.append(Table(histories, trie.log_probs[own], backoffs))
            first += count
        return found

    def log_prob(self, sentence: Sequence[str]) -> float:
        """Of these words, and then of the sentence's end."""
        total, state = 0.0, self.ids.get(START, -1) + 1
        for word in (*sentence, END) if END in self.ids else sentence:
            log_prob, state = _follow(self.trie, state, self.ids[word])
            total += log_prob
        return total


def _with_histories(table: Table, lacking: np.ndarray) -> Table:
    added = np.unique(lacking, axis=0)
    more = added, np.full(len(added), np.nan, np.float32), np.zeros(len(added), np.float32)
    return Table(*map(np.concatenate, zip(table, more, strict=True)))


def _trie(tables: list[Table], keys: list[np.ndarray], orders: list[np.ndarray], size: int) -> Trie:
    def joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
        return np.concatenate([np.zeros(1, dtype), *(part.astype(dtype, copy=False) for part in parts)])

    pairs = list(zip(tables, orders, strict=True))
    sizes = [1, *map(len, keys)]
    followers = [np.bincount(own // size, minlength=below) for below, own in zip(sizes, keys, strict=False)]
    if len(tables) == 1:  # a search tells words apart by their states, so unigrams are always histories
        followers.append(np.zeros(size, int))
    backoffs = [table.backoffs[order] for table, order in pairs[:-1]] or [np.zeros(size)]
    log_probs = joined([table.log_probs[order] for table, order in pairs], np.float32)
    trie = Trie(
        joined([own % size for own in keys], np.int32),
        log_probs,
        np.zeros(len(log_probs), np.int32),
        joined(backoffs, np.float32),
        1 + np.cumsum(joined(followers, np.int32), dtype=np.int32),
    )
    _link_suffixes(trie)
    return trie


@inlined
def longest_match(trie: Trie, history: int, word: int) -> tuple[np.float32, np.int64]:
    """Return log P(word | history), and the node of the longest n-gram that is listed."""
    total = np.float32(0)
    while history:
        low, high = trie.children[history], trie.children[history + 1]
        end = high
        while low < high:
            middle = (low + high) >> 1
            if trie.words[middle] < word:
                low = middle + 1
            else:
                high = middle
        if low < end and trie.words[low] == word:
            return total + trie.log_probs[low], np.int64(low)
        total += trie.backoffs[history]
        history = trie.suffixes[history]
    return total + trie.log_probs[1 + word], np.int64(1 + word)


@inlined
def follow(trie: Trie, history: int, word: int) -> tuple[np.float32, np.int64]:
    """Return log P(word | history), and the next history."""
    log_prob, node = longest_match(trie, np.int64(history), np.int64(word))
    return log_prob, node if node < len(trie.backoffs) else np.int64(trie.suffixes[node])


@kernel
def _follow(trie: Trie, history: int, word: int) -> tuple[np.float32, np.int64]:
    return follow(trie, history, word)


@kernel
def _link_suffixes(trie: Trie) -> None:
    """Also fills in the log probabilities that are NaN."""
    for history in range(1, len(trie.backoffs)):
        for node in range(trie.children[history], trie.children[history + 1]):
            log_prob, suffix = longest_match(
                trie, np.int64(trie.suffixes[history]), np.int64(trie.words[node])
            )
            trie.suffixes[node] = suffix
            if np.isnan(trie.log_probs[node]):
                trie.log_probs[node] = trie.backoffs[history] + log_prob
