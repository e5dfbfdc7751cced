"""Choose the weights with which a model makes the fewest errors."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyfa.asr.system import Weights
from pyfa.asr.tuning import best_setting
from pyfa.errors import UserError, raise_faults
from pyfa.metrics.word_errors import edit_distance
from pyfa.models.asr.decoding import Decoding
from pyfa.words import is_tag


class Tuning(NamedTuple):
    best: Weights
    errors: dict[Weights, int]  # at every point that was tried
    words: int


def tune(decoding: Decoding) -> Tuning:
    """First comes the smoothing of a stranded model, at the default costs; then the two costs together."""
    said = _word_ids(decoding)
    tags = {index for word, index in decoding.language.lexicon.word_ids.items() if is_tag(word)}
    default_weight, default_penalty, smoothing = decoding.defaults
    errors: dict[Weights, int] = {}

    def candidates(name: str, default: float) -> list[float]:
        return sorted({*decoding.settings[f"tuning.{name}"], default})

    def count_errors(smoothing: float, costs: Sequence[tuple[float, float]]) -> np.ndarray:
        counts = np.zeros(len(costs), int)
        for key, results in decoding.search(smoothing, costs).items():
            heard = ([word for word in spans[:, 0].tolist() if word not in tags] for spans in results)
            counts += np.array([edit_distance(said[key], words) for words in heard])
        errors.update(zip((Weights(*pair, smoothing) for pair in costs), counts.tolist(), strict=True))
        return counts

    if decoding.system.model.mtms:
        smoothings = candidates("smoothings", smoothing)
        line = [count_errors(value, [(default_weight, default_penalty)]) for value in smoothings]
        (smoothing,) = best_setting(np.concatenate(line), [smoothings], [smoothing])
    # In a free loop every word costs the same, so the weight would only repeat the penalty.
    is_loop = decoding.language.bigram.is_flat
    weights = [default_weight] if is_loop else candidates("lm_weights", default_weight)
    penalties = candidates("penalties", default_penalty)
    grid = count_errors(smoothing, list(itertools.product(weights, penalties))).reshape(len(weights), -1)
    weight, penalty = best_setting(grid, [weights, penalties], [default_weight, default_penalty])
    return Tuning(Weights(weight, penalty, smoothing), errors, sum(map(len, said.values())))


def _word_ids(decoding: Decoding) -> dict[str, list[int]]:
    """Each usable utterance's transcript. A word that cannot be recognised is -1."""
    speech, speller = decoding.speech, decoding.speller
    raise_faults([f"{speech.where(key)} has no transcript" for key in decoding.ids if key not in speech.text])
    known = {speller.key(word): index for word, index in decoding.language.lexicon.word_ids.items()}
    said = {
        key: [known.get(speller.key(word), -1) for word in speller.scored_words(speech.text[key])]
        for key in decoding.ids
    }
    if not any(said.values()):
        raise UserError(f"{speech.path}: no usable utterance has any words to tune on")
    return said
