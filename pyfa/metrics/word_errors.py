"""Word errors: edit alignment, rates with intervals over speakers, and a paired test of two systems."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import UserError
from pyfa.jit import kernel
from pyfa.metrics.bootstrap import percentile_interval, resample_speakers
from pyfa.words import Speller, commonest_spellings, word_key

# A reference word and what was recognised for it. None is the gap of an insertion or a deletion.
Pair = tuple[str | None, str | None]

_PAIRED, _DELETED, _INSERTED = range(3)
_FEW_SPEAKERS = 10
_NORMAL_QUANTILE = 1.959964


@dataclass(frozen=True)
class ErrorCounts:
    words: int = 0
    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "ErrorCounts":
        insertions = sum(said is None for said, _ in pairs)
        deletions = sum(heard is None for _, heard in pairs)
        wrong = sum(said != heard for said, heard in pairs)
        return cls(len(pairs) - insertions, insertions, deletions, wrong - insertions - deletions)

    @classmethod
    def of_all(cls, alignments: Iterable[Sequence[Pair]]) -> "ErrorCounts":
        return cls.of([pair for pairs in alignments for pair in pairs])

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions


class Estimate(NamedTuple):
    """In percent, with a 95% interval."""

    value: float
    low: float
    high: float


@kernel
def _fill_moves(reference: np.ndarray, hypothesis: np.ndarray, costs: np.ndarray, moves: np.ndarray) -> int:
    """Levenshtein's recursion, a row at a time. Ties go to an insertion, then a deletion, as in Kaldi."""
    for j in range(len(hypothesis) + 1):
        costs[j], moves[0, j] = j, _INSERTED
    for i in range(1, len(reference) + 1):
        diagonal, costs[0], moves[i, 0] = costs[0], i, _DELETED
        for j in range(1, len(hypothesis) + 1):
            cost, move = costs[j - 1] + 1, _INSERTED
            if costs[j] + 1 < cost:
                cost, move = costs[j] + 1, _DELETED
            paired = diagonal + (reference[i - 1] != hypothesis[j - 1])
            if paired < cost:
                cost, move = paired, _PAIRED
            diagonal, costs[j], moves[i, j] = costs[j], cost, move
    return costs[len(hypothesis)]


def _edit(reference: Sequence[int], hypothesis: Sequence[int]) -> tuple[int, np.ndarray]:
    moves = np.empty((len(reference) + 1, len(hypothesis) + 1), np.int8)
    costs = np.empty(len(hypothesis) + 1, np.int64)
    return _fill_moves(np.array(reference, np.int64), np.array(hypothesis, np.int64), costs, moves), moves


def edit_distance(reference: Sequence[int], hypothesis: Sequence[int]) -> int:
    return _edit(reference, hypothesis)[0]


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Pair the words with the fewest insertions, deletions and substitutions."""
    if tuple(reference) == tuple(hypothesis):
        return [(word, word) for word in reference]
    ids = {word: index for index, word in enumerate([*reference, *hypothesis])}
    moves = _edit([ids[word] for word in reference], [ids[word] for word in hypothesis])[1]
    i, j = len(reference), len(hypothesis)
    pairs: list[Pair] = []
    while i or j:
        move = moves.item(i, j)
        i, j = i - (move != _INSERTED), j - (move != _DELETED)
        pairs.append(
            (None if move == _INSERTED else reference[i], None if move == _DELETED else hypothesis[j])
        )
    return pairs[::-1]


def align_all(
    said: Sequence[Sequence[str]], heard: Sequence[Sequence[str]], case_sensitive: bool
) -> list[list[Pair]]:
    """`align` each pair of transcripts, with every word spelt as the references most often spell it."""
    ours, theirs = ([word for words in side for word in words] for side in (said, heard))
    preferred = commonest_spellings(theirs, case_sensitive) | commonest_spellings(ours, case_sensitive)
    spelling = {word: preferred[word_key(word, case_sensitive)] for word in {*ours, *theirs}}
    return [
        align(*([spelling[word] for word in own] for own in pair)) for pair in zip(said, heard, strict=True)
    ]


def word_error_rate(
    references: Sequence[Any], hypotheses: Sequence[Any], case_sensitive: bool = False
) -> float:
    """In percent, of two lists of transcripts. A transcript is a list of words, or a string of them."""
    said, heard = _as_words(references), _as_words(hypotheses)
    if len(said) != len(heard):
        raise UserError(f"there are {len(said)} references, but {len(heard)} hypotheses")
    total = ErrorCounts.of_all(align_all(said, heard, case_sensitive))
    if not total.words:
        raise UserError("the references hold no words, so there is no error rate")
    return 100 * total.errors / total.words


def _as_words(transcripts: Iterable[Any]) -> list[list[str]]:
    if isinstance(transcripts, str):
        raise UserError("give a list of transcripts, also when there is only one")
    speller = Speller()
    return [speller.scored_words(own if isinstance(own, str) else map(str, own)) for own in transcripts]


def confusions(alignments: Iterable[Sequence[Pair]]) -> list[tuple[Pair, int]]:
    """Each kind of error and its count, commonest first."""
    counts = Counter(pair for pairs in alignments for pair in pairs if pair[0] != pair[1])
    return sorted(counts.items(), key=lambda item: (-item[1], item[0][0] or "", item[0][1] or ""))


def error_rate(errors: np.ndarray, words: np.ndarray, replicates: int) -> Estimate:
    """The pooled rate of each speaker's errors and words, with an interval from resampling speakers.

    With few speakers that is far too narrow, so it then also covers Wilson's interval over words.
    """
    value, low, high = _over_speakers(errors, words, replicates)
    if len(words) < _FEW_SPEAKERS:
        share, slack = min(value / 100, 1.0), _NORMAL_QUANTILE**2 / words.sum()
        centre = (share + slack / 2) / (1 + slack)
        margin = np.sqrt(slack * (share * (1 - share) + slack / 4)) / (1 + slack)
        low, high = np.fmin(low, 100 * (centre - margin)), np.fmax(high, max(value, 100 * (centre + margin)))
    return Estimate(value, max(float(low), 0.0), float(high))


def paired_difference(differences: np.ndarray, words: np.ndarray, replicates: int) -> tuple[Estimate, float]:
    """Two systems' difference in rate, and its p, from each speaker's difference in errors.

    With few speakers the interval leaves out 0 only if the test agrees. With one it is NaN.
    """
    value, low, high = _over_speakers(differences, words, replicates)
    p = paired_p_value(differences, replicates)
    if 1 < len(words) < _FEW_SPEAKERS and p >= 0.05:
        low, high = min(low, 0.0), max(high, 0.0)
    return Estimate(value, low, high), p


def _over_speakers(errors: np.ndarray, words: np.ndarray, replicates: int) -> Estimate:
    """The bootstrap's interval, widened to Student's for few speakers."""
    speakers, value = len(words), float(100 * errors.sum() / words.sum())
    if speakers < 2:
        return Estimate(value, np.nan, np.nan)
    draws = resample_speakers(speakers, replicates)
    totals = draws @ words
    rates = np.divide(100 * (draws @ errors), totals, out=np.full(replicates, np.nan), where=totals > 0)
    low, high = percentile_interval(rates)
    if speakers < _FEW_SPEAKERS:
        from scipy.special import stdtrit

        deviation = np.std(100 * errors - value * words, ddof=1) / words.mean()
        margin = float(stdtrit(speakers - 1, 0.975) * deviation / np.sqrt(speakers))
        limit = max(100.0, float(np.nanmax(np.abs(rates))))  # Student's knows no bounds
        low, high = max(min(low, value - margin), -limit), min(max(high, value + margin), limit)
    return Estimate(value, low, high)


def paired_p_value(differences: np.ndarray, replicates: int) -> float:
    """Two-sided p of each speaker's difference in errors, by swapping the two systems at random in each."""
    differences = differences[differences != 0]
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (replicates, len(differences)))
    return float((1 + np.sum(np.abs(signs @ differences) >= abs(differences.sum()))) / (1 + replicates))
