"""Choose the weights with which a model makes the fewest errors."""

import itertools
import math
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np

from pyfa.asr.language_model import Bigram
from pyfa.asr.system import Weights
from pyfa.asr.tuning import best_setting
from pyfa.errors import UserError
from pyfa.metrics.word_errors import edit_distance, paired_p_value
from pyfa.models.asr.decoding import Decoding
from pyfa.models.asr.searches import Costs
from pyfa.models.asr.training_set import require_transcripts
from pyfa.words import is_tag

_LEVEL, _REPLICATES = 0.1, 10_000  # two-sided
_LATTICE_ROUNDS, _SAMPLE = 3, 5  # the sample is every fifth utterance
_MOST_GRAPH_WORK = 8000  # nodes times searches. Past it, the slower search that leaves lattices is quicker
_WEIGHT_FACTORS = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35)
_PENALTY_STEPS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0)  # times the weight


class Tuning(NamedTuple):
    best: Weights
    errors: dict[Weights, int]  # at every point that was tried
    words: int
    by_utterance: dict[str, int]  # the errors at the best point


def choose_best(tunings: Mapping[str, Tuning], prefers_first: bool) -> str:
    """The one with the fewest errors. Among many near-equal systems that is mostly chance, so where the first
    is preferred, the other must also beat it in a paired test that allows for their number.
    """
    first, fewest = (
        next(iter(tunings)),
        min(tunings, key=lambda name: sum(tunings[name].by_utterance.values())),
    )
    if not prefers_first or fewest == first:
        return fewest
    ours, theirs = tunings[first].by_utterance, tunings[fewest].by_utterance
    differences = np.array([ours[key] - theirs[key] for key in ours if key in theirs])
    return fewest if paired_p_value(differences, _REPLICATES) < _LEVEL / (len(tunings) - 1) else first


def tune(decoding: Decoding) -> Tuning:
    """First comes the smoothing of a stranded model, at one pair of costs; then the two costs together."""
    trials = _Trials(decoding)
    (weight, penalty, smoothing), language = decoding.defaults, decoding.language
    if language.is_small and trials.by_lattice:  # that grid is wide, so a sample first finds where to search
        axes = trials.axes(weight, penalty)
        grid = trials.grid(median_low(axes[0]), median_low(axes[1]), smoothing, _SAMPLE)
        weight, penalty = best_setting(grid, axes, [weight, penalty])
    if decoding.system.model.mtms:
        smoothings = trials.listed("smoothings", smoothing)
        line = [trials.count(Weights(weight, penalty, value)) for value in smoothings]
        (smoothing,) = best_setting(np.array(line), [smoothings], [smoothing])
    for _ in range(_LATTICE_ROUNDS):
        axes, centre = trials.axes(weight, penalty), (weight, penalty)
        weight, penalty = best_setting(trials.grid(weight, penalty, smoothing), axes, centre)
        if trials.has_seen_around(centre, (weight, penalty)):
            break
    best = Weights(weight, penalty, smoothing)
    totals = {point: sum(own.values()) for point, own in trials.errors.items()}
    return Tuning(best, totals, sum(map(len, trials.said.values())), trials.errors[best])


class _Trials:
    """A small graph is searched with each pair of costs. Otherwise one search leaves lattices for all."""

    def __init__(self, decoding: Decoding) -> None:
        self._decoding, language = decoding, decoding.language
        self.said = _word_ids(decoding)
        self.errors: dict[Weights, dict[str, int]] = {}
        self._grids: dict[tuple[float, ...], np.ndarray] = {}
        self._tags = {index for word, index in language.lexicon.word_ids.items() if is_tag(word)}
        # In a free loop every word costs the same, so the weight would only repeat the penalty.
        self._is_loop = isinstance(language.grammar, Bigram) and language.grammar.is_flat
        self.by_lattice = not language.is_small or (
            len(language.decoding_graph.states) * math.prod(map(len, self.axes(0, 0))) > _MOST_GRAPH_WORK
        )

    def listed(self, name: str, default: float) -> list[float]:
        return sorted({*self._decoding.settings[f"tuning.{name}"], default})

    def axes(self, weight: float, penalty: float) -> tuple[list[float], list[float]]:
        """The weights and penalties to try, for a search with these."""
        if self._decoding.language.is_small:
            weight, penalty, _ = self._decoding.defaults
            weights = [weight] if self._is_loop else self.listed("lm_weights", weight)
            return weights, self.listed("penalties", penalty)
        weights = [round(weight * factor, 1) for factor in ([1] if self._is_loop else _WEIGHT_FACTORS)]
        return weights, [round(penalty + step * max(weight, 1), 1) for step in _PENALTY_STEPS]

    def has_seen_around(self, centre: Costs, best: Costs) -> bool:
        """A lattice holds only what was likely under the costs of its own search."""
        pairs = list(zip(self.axes(*centre), centre, best, strict=True))
        if not self._decoding.language.is_small:
            return all(len(axis) == 1 or axis[0] < new < axis[-1] for axis, _, new in pairs)
        return not self.by_lattice or all(
            abs(axis.index(new) - axis.index(old)) <= 1 for axis, old, new in pairs
        )

    def count(self, point: Weights) -> int:
        if self.by_lattice:
            self.grid(*point)
        else:
            self._search(point.smoothing, [point[:2]], 1)
        return sum(self.errors[point].values())

    def grid(self, weight: float, penalty: float, smoothing: float, step: int = 1) -> np.ndarray:
        """The errors over `axes`, in every step-th utterance."""
        if (key := (weight, penalty, smoothing, step)) not in self._grids:
            weights, penalties = self.axes(weight, penalty)
            costs = [(weight, penalty)] * self.by_lattice + list(itertools.product(weights, penalties))
            self._grids[key] = self._search(smoothing, costs, step)[self.by_lattice :].reshape(
                len(weights), -1
            )
        return self._grids[key]

    def _search(self, smoothing: float, costs: Sequence[Costs], step: int) -> np.ndarray:
        found = self._decoding.search(smoothing, costs, by_lattice=self.by_lattice, step=step)
        counts = {key: self._count_errors(self.said[key], results) for key, results in found.items()}
        for index, pair in enumerate(costs if step == 1 else ()):
            self.errors[Weights(*pair, smoothing)] = {key: own[index] for key, own in counts.items()}
        return np.sum(list(counts.values()), axis=0)

    def _count_errors(self, said: list[int], results: list[np.ndarray]) -> list[int]:
        heard = [tuple(own[:, 0].tolist()) for own in results]
        errors = {
            own: edit_distance(said, [word for word in own if word not in self._tags]) for own in set(heard)
        }
        return [errors[own] for own in heard]


def _word_ids(decoding: Decoding) -> dict[str, list[int]]:
    """Each usable utterance's transcript. A word that cannot be recognised is -1."""
    speech, speller = decoding.speech, decoding.speller
    require_transcripts(speech, decoding.ids)
    known = {speller.key(word): index for word, index in decoding.language.lexicon.word_ids.items()}
    said = {
        key: [known.get(speller.key(word), -1) for word in speller.scored_words(speech.text[key])]
        for key in decoding.ids
    }
    if not any(said.values()):
        raise UserError(f"{speech.path}: no usable utterance has any words to tune on")
    return said
