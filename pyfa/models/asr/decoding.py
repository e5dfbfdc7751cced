"""Decode some speech with one model, and choose the weights with which it makes the fewest errors."""

import itertools
import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter
from pyfa.asr.system import AcousticSystem, Weights
from pyfa.asr.tuning import best_setting
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.io.ctm import TimedWord
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Shard
from pyfa.io.speech import Speech
from pyfa.metrics.word_errors import edit_distance, word_key
from pyfa.models.asr import normalising
from pyfa.models.asr.speaker_classes import assign
from pyfa.models.asr.training_set import map_by_class, refuse_long
from pyfa.models.estimator import Estimator

logger = logging.getLogger(__name__)

_WARNINGS = 5


def _decode_shard(searches: Sequence[Search], hmm: Hmm, shard: Shard) -> dict[str, list[np.ndarray]]:
    decoder = Decoder(hmm)
    return {name: [path.words for path in decoder.decode(frames, searches)] for name, frames in shard.read()}


class Decoding:
    """Classes, warps and transforms are found once, for any number of searches. `unusable` has no words."""

    def __init__(
        self,
        owner: Estimator,
        system: AcousticSystem,
        language: Language,
        defaults: Weights,
        speech: Speech,
        ids: Sequence[str] | None,
    ) -> None:
        self._settings, self._runner, self._system, self._defaults = (
            owner.settings,
            owner.runner,
            system,
            defaults,
        )
        self._speech, self.language = speech, language
        features = speech.features(system.front_end, self._runner, self._settings["features.channel"])
        ids, self.unusable = speech.usable(features, ids)
        refuse_long(speech, features, ids)
        self._classes, unheard = (
            assign(system.classes, speech, ids, owner) if system.classes else (dict.fromkeys(ids, 0), {})
        )
        self.unusable |= unheard
        ids, normaliser = list(self._classes), system.normaliser
        warps = normalising.choose_warps(normaliser, features, ids, self._runner)
        self._features = normalising.unadapted(normaliser, features, ids, warps)
        speakers = invert({key: speech.speaker[key] for key in ids})
        self.uses_speaker_ids = bool(normaliser.adapter) and len(speakers) < len(ids)
        if normaliser.adapter:
            self._adapt(Adapter(normaliser.adapter.first_pass, normaliser.adapter.prior), speakers)

    def _adapt(self, adapter: Adapter, speakers: normalising.Speakers) -> None:
        search = weighted_search(
            self.language.decoding_graph, *self._defaults[:2], self._settings["decoding.beam"]
        )
        estimates = {
            name: partial(
                adapter.transform,
                partial(normalising.by_decoding, search, self._features.shard(ids)),
                self._settings["sat.passes"],
            )
            for name, ids in speakers.items()
        }
        transforms = normalising.for_each_speaker(estimates, speakers, self._features, self._runner)
        self._features = normalising.adapted(self._features, speakers, transforms)

    def warn_of_unusable(self) -> None:
        for index, (key, reason) in enumerate(self.unusable.items()):
            logger.log(
                logging.WARNING if index < _WARNINGS else logging.INFO,
                "%s: no words: %s",
                self._speech.where(key),
                reason,
            )

    def notes(self) -> list[str]:
        """For the table: the errors that no model could have avoided."""
        speech, exact, lexicon = (
            self._speech,
            self._settings["language.case_sensitive"],
            self.language.lexicon,
        )
        known, text = (
            {word_key(word, exact) for word in lexicon.words},
            speech.text if speech.has("text") else {},
        )
        lacking = {word for word in set().union(*text.values()) if word_key(word, exact) not in known}
        unknown, notes = [(key, word) for key, words in text.items() for word in words if word in lacking], []
        if unknown:
            notes.append(
                f"Test words with no trained pronunciation count as errors: {len(unknown)}. "
                f"The first is '{unknown[0][1]}', at {speech.where(unknown[0][0], 'text')}."
            )
        if self.unusable:
            notes.append(
                "Test utterances with no usable audio have empty transcripts, which count as errors: "
                f"{len(self.unusable)}, such as '{min(self.unusable)}'."
            )
        return notes

    def timed_words(self, weights: Weights) -> dict[str, list[TimedWord]]:
        """Of every utterance, in order."""
        found, seconds = self._decode(weights.smoothing, [weights[:2]]), self._system.front_end.frame_seconds
        timed = {
            key: TimedWord.each(self._speech.title(key), seconds, self.language.lexicon.words, spans)
            for key, (spans,) in found.items()
        }
        return {key: timed.get(key, []) for key in sorted([*timed, *self.unusable])}

    def _decode(self, smoothing: float, costs: Sequence[Sequence[float]]) -> dict[str, list[np.ndarray]]:
        """Utterance -> its Path.words under each (language-model weight, penalty)."""
        graph, scale, beam = (
            self.language.decoding_graph,
            self._system.acoustic_scale,
            self._settings["decoding.beam"],
        )
        searches = [
            weighted_search(graph, scale * weight, scale * penalty, scale * beam) for weight, penalty in costs
        ]
        chosen, size = sorted(set(self._classes.values())), self._features.shard_frames(list(self._classes))
        hmms = [self._system.hmm(index, smoothing) for index in chosen]
        shards = [
            self._features.shards([key for key, own in self._classes.items() if own == z], size)
            for z in chosen
        ]
        results = map_by_class(self._runner, partial(_decode_shard, searches), hmms, shards, "Decoding")
        return {key: words for result in results for key, words in result.items()}

    def tune(self) -> tuple[Weights, int, list[tuple[Weights, int, int]]]:
        """The best weights and their errors, and the errors and words of all that were tried.

        First comes the smoothing of a stranded model, at the default costs; then the two costs together.
        """
        exact, defaults, tried = self._settings["language.case_sensitive"], self._defaults, []
        word_ids = {word_key(word, exact): index for word, index in self.language.lexicon.word_ids.items()}
        said = {
            key: [word_ids.get(word_key(word, exact), -1) for word in self._speech.text[key]]
            for key in self._classes
        }

        def candidates(name: str, default: float) -> list[float]:
            return sorted({*self._settings[f"tuning.{name}"], default})

        def errors(smoothing: float, costs: Sequence[Sequence[float]]) -> np.ndarray:
            counts = np.zeros(len(costs), int)
            for key, results in self._decode(smoothing, costs).items():
                counts += np.array([edit_distance(said[key], spans[:, 0].tolist()) for spans in results])
            words = sum(map(len, said.values()))
            tried.extend(
                (Weights(own[0], own[1], smoothing), n, words)
                for own, n in zip(costs, counts.tolist(), strict=True)
            )
            return counts

        smoothing = defaults.smoothing
        if self._system.model.mtms:
            axis = candidates("smoothings", smoothing)
            (smoothing,) = best_setting(
                np.concatenate([errors(own, [defaults[:2]]) for own in axis]), [axis], [smoothing]
            )
        # In a free loop every word costs the same, so the weight would only repeat the penalty.
        weights = (
            [defaults.lm_weight]
            if self.language.bigram.is_flat
            else candidates("lm_weights", defaults.lm_weight)
        )
        penalties = candidates("penalties", defaults.penalty)
        grid = errors(smoothing, list(itertools.product(weights, penalties))).reshape(len(weights), -1)
        weight, penalty = best_setting(grid, [weights, penalties], defaults[:2])
        return (
            Weights(weight, penalty, smoothing),
            int(grid[weights.index(weight), penalties.index(penalty)]),
            tried,
        )
