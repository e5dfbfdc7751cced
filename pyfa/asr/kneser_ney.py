"""Estimate an n-gram model by interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from collections.abc import Iterable, Sequence

import numpy as np

from pyfa.asr.ngrams import END, START, Ngrams, Table

_USUAL_DISCOUNTS = (0.0, 0.75, 1.1, 1.4)  # for a text too small or too even to estimate them from


def estimate_ngrams(sentences: Iterable[Sequence[str]], order: int, more_words: Iterable[str] = ()) -> Ngrams:
    """P(w | h) = (c(h, w) - D(c(h, w))) / c(h) + γ(h) P(w | h'), where γ(h) is the mass that D took off.

    Below the highest order, c counts the distinct words that came before an n-gram. Under the unigrams lies
    an even share for every word, and so for `more_words` too.
    """
    ids = {START: 0, END: 1}
    text = np.fromiter(
        (ids.setdefault(word, len(ids)) for sentence in sentences for word in (START, *sentence, END)),
        np.int64,
    )
    size = len(ids := dict.fromkeys([*ids, *more_words], 0))
    depth = np.arange(len(text)) - np.maximum.accumulate(np.where(text == 0, np.arange(len(text)), 0))

    # For each order: its n-grams, their counts, and their histories' and suffixes' places one order below.
    grams, counts = [np.arange(size)[:, None]], [np.bincount(text, minlength=size)]
    histories, suffixes, places = [np.zeros(size, int)], [np.zeros(size, int)], text
    for n in range(1, min(order, depth.max() + 1)):
        ends = np.flatnonzero(depth >= n)
        keys, first, inverse, count = np.unique(places[ends - 1] * size + text[ends], True, True, True)
        grams.append(np.column_stack([grams[-1][keys // size], keys % size]))
        counts.append(count)
        histories.append(keys // size)
        suffixes.append(places[ends[first]])
        places = np.zeros_like(text)
        places[ends] = inverse
    for n in range(len(grams) - 1):
        continued = np.bincount(suffixes[n + 1], minlength=len(grams[n]))
        counts[n] = np.where(grams[n][:, 0] == 0, counts[n], continued)  # nothing comes before the start
    counts[0][0] = 0

    probs, weights = [np.array([1 / (size - 1)])], []
    for count, history, suffix in zip(counts, histories, suffixes, strict=True):
        taken = _discounts(count)[np.minimum(count, 3)]
        totals, freed = (np.bincount(history, own, len(probs[-1])) for own in (count, taken))
        weights.append(weight := np.divide(freed, totals, out=np.ones(len(totals)), where=totals > 0))
        probs.append((count - taken) / totals[history] + weight[history] * probs[-1][suffix])
    logs = [np.log(own) for own in probs[1:]]
    logs[0][0] = -np.inf
    backoffs = [*map(np.log, weights[1:]), np.zeros(len(grams[-1]))]
    return Ngrams.of(list(ids), [Table(*own) for own in zip(grams, logs, backoffs, strict=True)])


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D(0) to D(3), from how many n-grams were seen once to four times."""
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if seen.all():
        steps = np.arange(1, 4)
        found = steps - (steps + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (found > 0).all():
            return np.append(0.0, found)
    return np.array(_USUAL_DISCOUNTS)
