"""Choose each system's decoding settings on development utterances."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyfa.asr.models import AcousticModel
from pyfa.asr.tuning import best_setting
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.metrics.word_errors import edit_distance
from pyfa.pipeline.asr.decoding import Recogniser, Weights, default_weights
from pyfa.pipeline.asr.plan import planned
from pyfa.pipeline.asr.training_set import evenly_spaced
from pyfa.pipeline.asr.vocabulary import word_key
from pyfa.run.step import Step


class Tuner:
    def __init__(self, step: Step, model_dir: Path, data: DataDir, features: FeatureSet) -> None:
        self._settings, self._defaults = step.settings, default_weights(step)
        self.tried = ["system lm_weight penalty smoothing errors words"]
        self._fewest: dict[str, int] = {}
        ids = evenly_spaced(data.utterances, step.settings["tuning.max_utterances"])
        self.recogniser = Recogniser(step, model_dir, data, features, ids)
        exact = step.settings["language.case_sensitive"]
        self._language = self.recogniser.setups[""].language
        word_ids = {word_key(w, exact): i for w, i in self._language.lexicon.word_ids.items()}
        self._references = {
            key: [word_ids.get(word_key(word, exact), -1) for word in data.text[key]]
            for key in self.recogniser.ids
        }

    def tune(self, system: str) -> Weights:
        """First the smoothing of a stranded model, at the default costs; then the two costs together."""
        model, defaults = self.recogniser.load(system), self._defaults
        smoothing, default_costs = defaults.smoothing, (defaults.lm_weight, defaults.penalty)
        if model.mtms is not None:
            candidates = self._candidates("smoothings", smoothing)
            errors = np.concatenate([self._errors(system, model, s, [default_costs]) for s in candidates])
            (smoothing,) = best_setting(errors, [candidates], [smoothing])

        # In a free loop every word costs the same, so the weight would only repeat the penalty.
        is_flat = self._language.bigram.is_flat
        weights = [defaults.lm_weight] if is_flat else self._candidates("lm_weights", defaults.lm_weight)
        penalties = self._candidates("penalties", defaults.penalty)
        errors = self._errors(system, model, smoothing, list(itertools.product(weights, penalties)))
        weight, penalty = best_setting(errors.reshape(len(weights), -1), [weights, penalties], default_costs)
        self._fewest[system] = errors[weights.index(weight) * len(penalties) + penalties.index(penalty)]
        return Weights(weight, penalty, smoothing)

    def best(self) -> list[str]:
        """The candidate with the fewest errors, once all are tuned. There is none unless `best` is wanted."""
        return sorted(
            planned(self.recogniser.model_dir / "train", "candidates"), key=self._fewest.__getitem__
        )[:1]

    def _candidates(self, name: str, default: float) -> list[float]:
        return sorted({*self._settings[f"tuning.{name}"], default})

    def _errors(
        self, system: str, model: AcousticModel, smoothing: float, costs: Sequence[tuple[float, float]]
    ) -> np.ndarray:
        errors = np.zeros(len(costs), int)
        for key, results in self.recogniser.decode(system, model, smoothing, costs).items():
            errors += np.array(
                [edit_distance(self._references[key], spans[:, 0].tolist()) for spans in results]
            )
        words = sum(map(len, self._references.values()))
        self.tried += [
            f"{system} {weight} {penalty} {smoothing} {count} {words}"
            for (weight, penalty), count in zip(costs, errors, strict=True)
        ]
        return errors
