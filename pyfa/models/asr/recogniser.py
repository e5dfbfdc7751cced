"""What every trained recogniser does: transcribe, align, give posteriors, be tuned and be exported."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path as FilePath
from typing import Any, Self, TypeVar

import numpy as np

from pyfa.asr import baum_welch
from pyfa.asr.alignment import aligned_nodes, path_through
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter
from pyfa.asr.system import AcousticSystem, ExportedRecogniser, Weights
from pyfa.asr.viterbi import Path
from pyfa.errors import UserError
from pyfa.io.ctm import Alignment, TimedWord
from pyfa.io.given import as_speech, is_single, shaped
from pyfa.io.model_dir import model_name, read_whole
from pyfa.io.results import read_weights
from pyfa.io.speech import Speech
from pyfa.models.asr.decoding import Decoding
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.normalising import normalise_training
from pyfa.models.asr.speaker_classes import assign
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, map_by_class
from pyfa.models.estimator import Estimator, PathLike
from pyfa.models.skipping import refuse, warn_of_skipped

Result = TypeVar("Result")

_WEIGHT_KEYS = "decoding.lm_weight", "decoding.penalty", "stranded.smoothing"


class Recogniser(Estimator):
    """A trained model. Audio may be files, (samples, rate), features, or a data directory."""

    TASK = "asr"
    SECTIONS: tuple[str, ...] = ("decoding",)
    system_: AcousticSystem

    def __init__(self, lang: Lang | PathLike | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.lang = self._opened(lang)
        self._tuned: Weights | None = None
        self.exported_as: tuple[str, str] | None = None  # its name, and what it was trained on

    @classmethod
    def load(cls, path: PathLike, lang: Lang | PathLike | None = None, **settings: Any) -> "Recogniser":
        return cls.of(*read_whole(path, AcousticSystem, ExportedRecogniser), lang=lang, **settings)

    @staticmethod
    def of(
        stored: Any, options: Mapping[str, Any], lang: Lang | PathLike | None = None, **settings: Any
    ) -> "Recogniser":
        own = Recogniser(**settings)
        asked = set(own._options)
        own.adopt(options)
        own.lang, own.system_ = own._opened(lang), stored
        if isinstance(stored, ExportedRecogniser):
            own.lang = own.lang or Lang.of(stored.language, **own._shared())
            # A tuned weight stands, unless its setting has been changed since it was tuned.
            is_changed = [
                key in asked or (own.settings.is_given(key) and own.settings[key] != options.get(key))
                for key in _WEIGHT_KEYS
            ]
            own.weights = Weights(*np.where(is_changed, own.weights, stored.weights).tolist())
            own.system_, own.exported_as = stored.acoustic, (stored.name, stored.trained_on)
        return own

    @property
    def weights(self) -> Weights:
        """Those that `tune` chose, or else the settings'."""
        return self._tuned or self.default_weights

    @weights.setter
    def weights(self, weights: Weights) -> None:
        self._tuned = weights

    @property
    def default_weights(self) -> Weights:
        return Weights(*map(self.settings.__getitem__, _WEIGHT_KEYS))

    @property
    def phones_(self) -> tuple[str, ...]:
        """Silence comes first. With n states a phone, phone p has the states from p × n on."""
        return self.system_.phones

    @property
    def transitions_(self) -> np.ndarray:
        """(S, 2): each state's probability of staying, and of leaving."""
        return np.column_stack([self.system_.model.loops, 1 - self.system_.model.loops])

    @property
    def mixture_transitions_(self) -> np.ndarray | None:
        """(S, 2, M, M): a stranded model's matrices for staying and for leaving. Rows sum to 1."""
        return self.system_.hmm(0, self.weights.smoothing).mtms

    def decoding(self, speech: Speech, ids: list[str] | None = None) -> Decoding:
        return Decoding(self, self.system_, self._language(), self.default_weights, speech, ids)

    def predict(self, audio: Any, speakers: Any = None, channel: str | None = None) -> Any:
        """Each utterance's words. A model with fMLLR adapts to each of `speakers`, or else to each utterance."""
        found = self.recognise(as_speech(audio, speakers=speakers, channel=channel))
        return shaped(audio, [[timed.word for timed in own] for own in found.values()])

    def transcribe(self, audio: Any, channel: str | None = None) -> Any:
        """The words of one recording."""
        return self.predict(audio, channel=channel)

    def timed_words(self, audio: Any, channel: str | None = None) -> list[list[TimedWord]]:
        """Each recording's words, with times in seconds. They are taken as one speaker's."""
        items = [audio] if is_single(audio) else list(audio)
        return (
            list(self.recognise(as_speech(items, None, [0] * len(items), channel)).values()) if items else []
        )

    def recognise(self, speech: Speech) -> dict[str, list[TimedWord]]:
        decoding = self.decoding(speech)
        decoding.warn_of_unusable()
        return decoding.timed_words(self.weights)

    def tune(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        """Choose `weights` on development speech that the model was not trained on."""
        self.weights, _, _ = self.decoding(as_speech(audio, text, speakers)).tune()
        return self

    def use_weights(self, file: FilePath | None, model: FilePath) -> Self:
        """Those that a file of tune_decoding.py holds for the model of this path, if there is such a file."""
        if file:
            self.weights = Weights(*read_weights(file, model_name(model)))
        return self

    def align(self, audio: Any, text: Any = None, speakers: Any = None) -> Any:
        """Each utterance's states, words and phones on the best path through its transcript."""
        training = self._whole(audio, text, speakers)
        return shaped(audio, [own for _, own in sorted(self.alignments(training), key=lambda pair: pair[0])])

    def alignments(self, training: TrainingSet) -> Iterator[tuple[str, Alignment]]:
        lexicon, seconds = training.language.lexicon, self.system_.front_end.frame_seconds
        for key, path in self._each(training, _paths):
            timed = partial(TimedWord.each, training.speech.title(key), seconds)
            phones = timed(lexicon.phones, path.phones(lexicon.states_per_phone))
            yield key, Alignment(path.alignment, timed(lexicon.words, path.words), phones)

    def posteriors(self, audio: Any, text: Any = None, speakers: Any = None) -> Any:
        """(T, S) for each utterance: the probability of each state, given its words or the recognised ones."""
        return self._posteriors(audio, text, speakers, by_gaussian=False)

    def component_posteriors(self, audio: Any, text: Any = None, speakers: Any = None) -> Any:
        """(T, S, M) for each utterance: as `posteriors`, but of each Gaussian of each state."""
        return self._posteriors(audio, text, speakers, by_gaussian=True)

    def training_set(self, speech: Speech) -> TrainingSet:
        """Transcribed speech, as this model hears it."""
        system = self.system_
        training = TrainingSet(
            self, speech, self._lang(), system.front_end, system.states_per_phone, system.phones
        )
        normalise_training(training, system.normaliser)
        return training

    def export(self, path: PathLike) -> None:
        """Save it with its lexicon, language model and weights, for `pyfa transcribe`."""
        exported = copy.copy(self)
        exported.exported_as = self.exported_as or (type(self).__name__, "")
        exported.save(path)

    def _stored(self) -> AcousticSystem | ExportedRecogniser:
        system = self.system_
        if not self.exported_as:
            return system
        if adapter := system.normaliser.adapter:
            bare = replace(system.normaliser, adapter=Adapter(adapter.first_pass, adapter.prior))
            system = replace(system, normaliser=bare)
        self._options = self._options | {
            key: self.settings[key] for key in (*_WEIGHT_KEYS, "decoding.beam", "sat.passes")
        }
        self._options |= {
            key: self._lang().settings[key]
            for key in ("language.case_sensitive", "language.silence_probability")
        }
        return ExportedRecogniser(*self.exported_as, system, self._language(), tuple(self.weights))

    def _opened(self, lang: Lang | PathLike | None) -> Lang | None:
        return lang if lang is None or isinstance(lang, Lang) else Lang.load(lang, **self._shared())

    def _lang(self) -> Lang:
        if self.lang is None:
            raise UserError(
                "this model is only part of a system: it has no lexicon. Use a run's exp/model.npz, export it, "
                "or in Python give one, as in pyfa.load(path, lang=...)"
            )
        return self.lang

    def _language(self) -> Language:
        return self._lang().language(self.system_.phones, self.system_.states_per_phone)

    def _whole(self, audio: Any, text: Any, speakers: Any) -> TrainingSet:
        speech = as_speech(audio, text, speakers)
        if not speech.has("text"):
            speech.text = {key: tuple(w.word for w in own) for key, own in self.recognise(speech).items()}
        training = self.training_set(speech)
        refuse(speech, training.skipped)
        return training

    def _posteriors(self, audio: Any, text: Any, speakers: Any, *, by_gaussian: bool) -> Any:
        found = dict(self._each(self._whole(audio, text, speakers), partial(_gammas, by_gaussian)))
        return shaped(audio, [found[key] for key in sorted(found)])

    def _each(
        self,
        training: TrainingSet,
        function: Callable[[Language, float, Hmm, TranscribedShard], list[Result]],
    ) -> Iterator[tuple[str, Result]]:
        """Apply the model of each utterance's class."""
        system, chosen = self.system_, dict.fromkeys(training.ids, 0)
        if system.classes:
            chosen, unusable = assign(system.classes, training.speech, training.ids, self)
            training.skipped |= unusable
        warn_of_skipped(training.speech, training.skipped)
        members = {
            index: [key for key in chosen if chosen[key] == index] for index in sorted(set(chosen.values()))
        }
        hmms = [system.hmm(index, self.weights.smoothing if system.model.mtms else 0) for index in members]
        function = partial(function, training.language, self.settings["training.beam"])
        results = map_by_class(
            self.runner, function, hmms, list(map(training.shards, members.values())), "Aligning"
        )
        return zip(
            (key for ids in members.values() for key in ids),
            (own for part in results for own in part),
            strict=True,
        )


def _paths(language: Language, beam: float, hmm: Hmm, shard: TranscribedShard) -> list[Path]:
    block = shard.block(language)
    each = np.split(aligned_nodes(hmm, block, beam), block.frame_bounds[1:-1])
    return [path_through(block.graphs, nodes) for nodes in each]


def _gammas(
    by_gaussian: bool, language: Language, beam: float, hmm: Hmm, shard: TranscribedShard
) -> list[np.ndarray]:
    each = (
        baum_welch.posteriors(
            hmm,
            baum_welch.Block([key], frames, np.array([0, len(frames)]), *language.transcript_graphs([words])),
            beam,
        )
        for (key, frames), words in zip(shard.features.read(), shard.words, strict=True)
    )
    return [own if by_gaussian else own.sum(axis=2) for own in each]
