"""Back-off bigram models. A free word loop is the one with no bigrams and equal unigrams."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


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
