"""Back-off bigram models. A free word loop is the one with no bigrams and equal unigrams."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pyfa.asr.ngrams import END, START, Ngrams, Table


@dataclass(frozen=True)
class Bigram:
    """Natural logs over V words. Index V is the start as a history, and the end as a word."""

    unigrams: np.ndarray  # (V + 1,)
    backoffs: np.ndarray  # (V + 1,): added to a unigram when the pair is not listed
    pairs: np.ndarray  # (B, 2): history, word
    log_probs: np.ndarray  # (B,)

    @property
    def is_flat(self) -> bool:
        """Whether every word costs the same."""
        return len(self.pairs) == 0 and len(np.unique(self.unigrams)) == 1

    @classmethod
    def of(cls, ngrams: Ngrams, words: Sequence[str]) -> "Bigram":
        """From a model of order 1 or 2. A word that it lacks is impossible."""
        first, *second = ngrams.tables()
        ids = {word: index for index, word in enumerate(words)}
        histories, followers = (
            np.array(
                [
                    (ids | {edge: len(words)}).get(word, -1) if word in (START, END) else ids.get(word, -1)
                    for word in ngrams.vocabulary
                ]
            )
            for edge in (START, END)
        )
        unigrams, backoffs = np.append(np.full(len(words), -np.inf), 0.0), np.zeros(len(words) + 1)
        unigrams[followers[followers >= 0]] = first.log_probs[followers >= 0]
        backoffs[histories[histories >= 0]] = first.backoffs[histories >= 0]
        listed, log_probs, _ = second[0] if second else (np.zeros((0, 2), int), np.zeros(0), None)
        pairs = np.column_stack([histories[listed[:, 0]], followers[listed[:, 1]]])
        kept = np.flatnonzero((pairs >= 0).all(axis=1) & (log_probs > -np.inf))
        kept = kept[np.lexsort(pairs[kept].T[::-1])]
        return cls(unigrams, backoffs, pairs[kept], log_probs[kept].astype(float))

    def as_ngrams(self, words: Sequence[str]) -> Ngrams:
        edge = len(words)
        first = Table(
            np.arange(edge + 2)[:, None], np.append(self.unigrams, -np.inf), np.insert(self.backoffs, edge, 0)
        )
        pairs = np.column_stack([self.pairs[:, 0] + (self.pairs[:, 0] == edge), self.pairs[:, 1]])
        second = (
            [Table(pairs, self.log_probs, np.zeros(len(pairs)))] if len(pairs) or self.backoffs.any() else []
        )
        return Ngrams.of([*words, END, START], [first, *second])


def free_loop(words: int) -> Bigram:
    return Bigram(
        np.full(words + 1, -np.log(words + 1)), np.zeros(words + 1), np.zeros((0, 2), int), np.zeros(0)
    )


def estimate_bigram(sentences: Iterable[Sequence[int]], words: int) -> Bigram:
    """Witten-Bell: P(w | h) = (c(h, w) + n(h) P(w)) / (c(h) + n(h)), where n(h) words were seen after h.

    P(w) is the unigram with one added to each count.
    """
    seen = Counter(pair for sentence in sentences for pair in pairwise([words, *sentence, words]))
    pairs = np.array(sorted(seen)).reshape(-1, 2)
    counts = np.array([seen[pair] for pair in sorted(seen)])
    histories, followers = pairs.T
    unigrams = (np.bincount(followers, counts, words + 1) + 1) / (counts.sum() + words + 1)
    kinds = np.maximum(np.bincount(histories, minlength=words + 1), 1)
    totals = np.bincount(histories, counts, words + 1) + kinds
    probs = (counts + kinds[histories] * unigrams[followers]) / totals[histories]
    return Bigram(np.log(unigrams), np.log(kinds / totals), pairs, np.log(probs))
