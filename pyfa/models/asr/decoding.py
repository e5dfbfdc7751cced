"""Decode some speech with one model."""

import logging
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter
from pyfa.asr.system import AcousticSystem, Weights
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.io.ctm import TimedWord
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Shard
from pyfa.io.speech import Speech
from pyfa.models.asr import normalising
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.speaker_classes import assign, members_of
from pyfa.models.asr.training_set import features_of, map_by_class, refuse_long
from pyfa.models.estimator import Estimator
from pyfa.words import Speller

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
        self.settings, self._runner = owner.settings, owner.runner
        self.system = system
        self.language = language
        self.defaults = defaults
        self.speech = speech
        features = features_of(speech, system.front_end, owner)
        ids, self.unusable = speech.usable(features, ids)
        refuse_long(speech, features, ids)
        classes, unheard = assign(system.classes, speech, ids, owner)
        self.unusable |= unheard
        self.ids = list(classes)
        self._members = members_of(classes)

        warps = normalising.choose_warps(system.normaliser, features, self.ids, self._runner)
        self._features = normalising.unadapted(system.normaliser, features, self.ids, warps)
        self.uses_speaker_ids = False
        if system.normaliser.adapter:
            self._adapt(system.normaliser.adapter.for_new_speakers)

    def _adapt(self, adapter: Adapter) -> None:
        speakers = invert({key: self.speech.speaker[key] for key in self.ids})
        self.uses_speaker_ids = len(speakers) < len(self.ids)
        weight, penalty, _ = self.defaults
        search = weighted_search(
            self.language.decoding_graph, weight, penalty, self.settings["decoding.beam"]
        )
        estimates = {}
        for name, ids in speakers.items():
            aligner = partial(normalising.by_decoding, search, self._features.shard(ids))
            estimates[name] = partial(adapter.transform, aligner, self.settings["sat.passes"])
        transforms = normalising.for_each_speaker(estimates, speakers, self._features, self._runner)
        self._features = normalising.adapted(self._features, speakers, transforms)

    def search(self, smoothing: float, costs: Sequence[tuple[float, float]]) -> dict[str, list[np.ndarray]]:
        """Utterance -> its Path.words under each (language-model weight, penalty)."""
        scale = self.system.acoustic_scale
        beam = scale * self.settings["decoding.beam"]
        graph = self.language.decoding_graph
        searches = [
            weighted_search(graph, scale * weight, scale * penalty, beam) for weight, penalty in costs
        ]
        hmms = [self.system.hmm(index, smoothing) for index in self._members]
        size = self._features.shard_frames(self.ids)
        shards = [self._features.shards(ids, size) for ids in self._members.values()]
        results = map_by_class(self._runner, partial(_decode_shard, searches), hmms, shards, "Decoding")
        return {key: words for result in results for key, words in result.items()}

    def timed_words(self, weights: Weights) -> dict[str, list[TimedWord]]:
        """Of every utterance, in order."""
        seconds, words = self.speech.frame_seconds(self.system.front_end), self.language.lexicon.words
        timed: dict[str, list[TimedWord]] = {key: [] for key in sorted([*self.ids, *self.unusable])}
        for key, (spans,) in self.search(weights.smoothing, [(weights.lm_weight, weights.penalty)]).items():
            timed[key] = TimedWord.each(self.speech.title(key), seconds, words, spans)
        return timed

    def warn_of_unusable(self) -> None:
        for index, (key, reason) in enumerate(self.unusable.items()):
            level = logging.WARNING if index < _WARNINGS else logging.INFO
            logger.log(level, "%s: no words: %s", self.speech.where(key), reason)

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.language.lexicon.words, self.settings["language.case_sensitive"])

    def notes(self, lang: Lang | None) -> list[str]:
        """For the table: the errors that no model could have avoided."""
        text = self.speech.text if self.speech.has("text") else {}
        said = [(key, word) for key, typed in text.items() for word in self.speller.scored_words(typed)]
        words, known = {word for _, word in said}, set(map(self.speller.key, self.language.lexicon.words))
        unlisted = lang.lacking_from_grammar(words) if lang else set()
        unsaid = {word for word in words - unlisted if self.speller.key(word) not in known}
        notes = []
        for lacking, cause in (
            (unsaid, "with no trained pronunciation"),
            (unlisted, "that the language model lacks"),
        ):
            if unknown := [(key, word) for key, word in said if word in lacking]:
                key, word = unknown[0]
                notes.append(
                    f"Test words {cause} count as errors: {len(unknown)}. "
                    f"The first is '{word}', at {self.speech.where(key, 'text')}."
                )
        if self.unusable:
            notes.append(
                "Test utterances with no usable audio have empty transcripts, which count as errors: "
                f"{len(self.unusable)}, such as '{min(self.unusable)}'."
            )
        return notes
