"""Decode some speech with one model."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter
from pyfa.asr.sgmm import Sgmm
from pyfa.asr.system import AcousticSystem, Weights
from pyfa.asr.tree_decoder import TreeSearch
from pyfa.asr.viterbi import weighted_search
from pyfa.io.ctm import ConfidentWord, TimedWord
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Shard
from pyfa.io.speech import Speech
from pyfa.models.asr import normalising
from pyfa.models.asr.centring import centred
from pyfa.models.asr.cutting import cut_long, joined
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.searches import Costs, GraphSearches, TreeSearches
from pyfa.models.asr.speaker_classes import assign, members_of
from pyfa.models.asr.training_set import MAX_FRAMES, map_by_class
from pyfa.models.estimator import Estimator
from pyfa.words import Speller

logger = logging.getLogger(__name__)

_WARNINGS = 5
_ROUGH_BEAM, _LEAST_ACTIVE = 110.0, 150
_MOST_TREE_FRAMES = 6000  # that search is slower, so it is shared out sooner

Result = TypeVar("Result")


def _scaled(costs: Sequence[Costs], scale: float) -> list[Costs]:
    return [(scale * weight, scale * penalty) for weight, penalty in costs]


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
        features = speech.features(system.front_end, self._runner, self.settings["features.channel"])
        ids, self.unusable = speech.usable(features, ids)
        classes, unheard = assign(system.classes, speech, ids, owner)
        self.unusable |= unheard
        self.ids = list(classes)
        most = MAX_FRAMES if language.is_small else _MOST_TREE_FRAMES
        features, self._speaker, self._pieces = cut_long(features, speech.speaker, self.ids, most)
        self._members = members_of(
            {piece: classes[key] for key, own in self._pieces.items() for piece in own}
        )

        pieces = list(self._speaker)
        features, _ = centred(features, self._speaker, pieces, system.centring, self._runner)
        _, warps = normalising.choose_warps(system.normaliser, features, pieces, self._runner)
        self._features = normalising.unadapted(system.normaliser, features, pieces, warps)
        is_adapted = bool(system.centring or system.normaliser.adapter)
        self.uses_speaker_ids = is_adapted and len({speech.speaker[key] for key in self.ids}) < len(self.ids)
        if system.normaliser.adapter:
            self._adapt(system.normaliser.adapter.for_new_speakers)

    def _adapt(self, adapter: Adapter) -> None:
        speakers = invert(self._speaker)
        searches = self._searches([self.defaults[:2]], 1.0, None)
        estimates, passes = {}, self.settings["sat.passes"]
        if self.system.subspace:
            passes = max(passes, self.settings["sub.passes"])
        for name, ids in speakers.items():
            aligner = partial(searches.aligned, self._features.shard(ids))
            estimates[name] = partial(adapter.transform, aligner, passes, bool(self.system.tying))
        transforms = normalising.for_each_speaker(estimates, speakers, self._features, self._runner)
        self._features = normalising.adapted(self._features, speakers, transforms)

    def _searches(
        self, costs: Sequence[Costs], scale: float, subspace: Sgmm | None
    ) -> GraphSearches | TreeSearches:
        if not self.language.is_small:
            return self._tree_searches(costs, scale, subspace)
        graph, beam = self.language.decoding_graph, scale * self.settings["decoding.beam"]
        return GraphSearches([weighted_search(graph, *own, beam) for own in _scaled(costs, scale)])

    def _tree_searches(self, costs: Sequence[Costs], scale: float, subspace: Sgmm | None) -> TreeSearches:
        """The search itself goes by the first pair."""
        scaled, widening = _scaled(costs, scale), self.settings["sub.widening"] if subspace else 1
        beam, lattice_beam = (
            scale * widening * self.settings[f"search.{name}"] for name in ("beam", "lattice_beam")
        )
        most_active = round(widening * self.settings["search.max_active"])
        _ = self.language.prefix_tree, self.language.lexicon_words  # once, and not in each job
        return TreeSearches(
            self.language, scaled, TreeSearch(*scaled[0], beam, lattice_beam, most_active), subspace
        )

    def _map(
        self, function: Callable[[Hmm, Shard], dict[str, Result]], smoothing: float, pieces: Collection[str]
    ) -> dict[str, Result]:
        hmms = [self.system.hmm(index, smoothing) for index in self._members]
        size = self._features.shard_frames(list(pieces))
        members = ([piece for piece in own if piece in pieces] for own in self._members.values())
        shards = [self._features.shards(own, size) for own in members]
        results = map_by_class(self._runner, function, hmms, shards, "Decoding")
        return {key: words for result in results for key, words in result.items()}

    def search(
        self, smoothing: float, costs: Sequence[Costs], *, by_lattice: bool = False, step: int = 1
    ) -> dict[str, list[np.ndarray]]:
        """Every step-th utterance -> its Path.words under each pair of costs."""
        scale, pieces = self.system.acoustic_scale, dict(list(self._pieces.items())[::step])
        if by_lattice and self.language.is_small:
            searches: GraphSearches | TreeSearches = self._rough_searches(costs, scale)
        else:
            searches = self._searches(costs, scale, self.system.subspace)
        found = self._map(searches.words, smoothing, {piece for own in pieces.values() for piece in own})
        return {
            key: [joined(own, [found[piece][index] for piece in own]) for index in range(len(costs))]
            for key, own in pieces.items()
        }

    def _rough_searches(self, costs: Sequence[Costs], scale: float) -> TreeSearches:
        """Lattices in the place of a graph's searches, at about the price of one. They suit only tuning."""
        searches, beam = self._tree_searches(costs, scale, None), scale * _ROUGH_BEAM
        active = max(_LEAST_ACTIVE, len(self.language.decoding_graph.states) // 10)
        return replace(searches, search=replace(searches.search, beam=beam, max_active=active))

    def timed_words(self, weights: Weights) -> dict[str, list[TimedWord]]:
        """Of every utterance, in order."""
        found = self.search(weights.smoothing, [weights[:2]])
        return {key: self._timed(key, found[key][0]) if key in found else [] for key in self._every_id}

    def confident_words(self, weights: Weights) -> dict[str, list[ConfidentWord]]:
        searches = self._tree_searches([weights[:2]], self.system.acoustic_scale, self.system.subspace)
        words: dict[str, list[ConfidentWord]] = {key: [] for key in self._every_id}
        found = self._map(searches.confident_words, weights.smoothing, self._speaker)
        for key, own in self._pieces.items():
            timed_words = self._timed(key, joined(own, [found[piece][0] for piece in own]))
            pairs = zip(
                timed_words, (value for piece in own for value in found[piece][1].tolist()), strict=True
            )
            words[key] = [ConfidentWord(*timed, confidence) for timed, confidence in pairs]
        return words

    @property
    def _every_id(self) -> list[str]:
        return sorted([*self.ids, *self.unusable])

    def _timed(self, key: str, spans: np.ndarray) -> list[TimedWord]:
        # As in Kaldi, a recognised word starts with its first frame's window.
        clock = self.speech.clock(self.system.front_end)._replace(boundary_seconds=0.0)
        return TimedWord.each(self.speech.title(key), clock, self.language.lexicon.words, spans)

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
