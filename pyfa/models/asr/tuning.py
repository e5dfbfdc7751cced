"""Choose the weights with which a model makes the fewest errors."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pyfa.asr.language_model import Bigram
from pyfa.asr.system import Weights
from pyfa.asr.tuning import best_setting
from pyfa.errors import UserError
from pyfa.metrics.word_errors import edit_distance, paired_p_value
from pyfa.models.asr.decoding import Decoding
from pyfa.models.asr.training_set import require_transcripts
from pyfa.words import is_tag

_LEVEL, _REPLICATES = 0.1, 10_000  # two-sided
_LATTICE_ROUNDS = 3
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
    """First comes the smoothing of a stranded model, at the default costs; then the two costs together."""
    said = _word_ids(decoding)
    tags = {index for word, index in decoding.language.lexicon.word_ids.items() if is_tag(word)}
    default_weight, default_penalty, smoothing = decoding.defaults
    errors: dict[Weights, dict[str, int]] = {}

    def candidates(name: str, default: float) -> list[float]:
        return sorted({*decoding.settings[f"tuning.{name}"], default})

    def count_errors(smoothing: float, costs: Sequence[tuple[float, float]]) -> np.ndarray:
        counts = {
            key: [
                edit_distance(said[key], [word for word in own[:, 0].tolist() if word not in tags])
                for own in results
            ]
            for key, results in decoding.search(smoothing, costs).items()
        }
        for index, pair in enumerate(costs):
            errors[Weights(*pair, smoothing)] = {key: own[index] for key, own in counts.items()}
        return np.sum(list(counts.values()), axis=0)

    if decoding.system.model.mtms:
        smoothings = candidates("smoothings", smoothing)
        line = [count_errors(value, [(default_weight, default_penalty)]) for value in smoothings]
        (smoothing,) = best_setting(np.concatenate(line), [smoothings], [smoothing])
    # In a free loop every word costs the same, so the weight would only repeat the penalty.
    is_loop = isinstance(grammar := decoding.language.grammar, Bigram) and grammar.is_flat
    weight, penalty = default_weight, default_penalty
    if decoding.language.is_small:
        weights = [weight] if is_loop else candidates("lm_weights", weight)
        penalties = candidates("penalties", penalty)
        grid = count_errors(smoothing, list(itertools.product(weights, penalties))).reshape(len(weights), -1)
        weight, penalty = best_setting(grid, [weights, penalties], [weight, penalty])
    else:  # a lattice holds only what was likely under its own costs, so search again from the grid's edge
        for _ in range(_LATTICE_ROUNDS):
            weights = [round(weight * factor, 1) for factor in ([1] if is_loop else _WEIGHT_FACTORS)]
            penalties = [round(penalty + step * max(weight, 1), 1) for step in _PENALTY_STEPS]
            costs = [(weight, penalty), *itertools.product(weights, penalties)]
            grid = count_errors(smoothing, costs)[1:].reshape(len(weights), -1)
            weight, penalty = best_setting(grid, [weights, penalties], [weight, penalty])
            is_weight_at_edge = not is_loop and weight in (weights[0], weights[-1])
            if not is_weight_at_edge and penalty not in (penalties[0], penalties[-1]):
                break
    best = Weights(weight, penalty, smoothing)
    totals = {point: sum(own.values()) for point, own in errors.items()}
    return Tuning(best, totals, sum(map(len, said.values())), errors[best])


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
