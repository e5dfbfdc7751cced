"""What every trained recogniser does: transcribe, align, give posteriors, be tuned and be exported."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.models import AcousticModel
from pyfa.asr.system import AcousticSystem, ExportedRecogniser, Weights
from pyfa.errors import UserError
from pyfa.io.archive_jobs import archives_in
from pyfa.io.ctm import Alignment, TimedWord, write_alignments
from pyfa.io.given import as_speech, is_single, shaped
from pyfa.io.heard import hear_speech
from pyfa.io.model_dir import model_name, read_whole
from pyfa.io.results import read_weights
from pyfa.io.speech import Speech
from pyfa.io.tables import Output
from pyfa.models.asr import aligning, tuning
from pyfa.models.asr.aligner import Aligner, Utterance
from pyfa.models.asr.decoding import Decoding
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.normalising import normalise_training
from pyfa.models.asr.scripts import Pronouncer
from pyfa.models.asr.training_set import TrainingSet, require_transcripts
from pyfa.models.asr.verdicts import warn_of_doubts
from pyfa.models.asr.vocabulary import Source
from pyfa.models.estimator import Estimator, PathLike

_WEIGHT_KEYS = "decoding.lm_weight", "decoding.penalty", "stranded.smoothing"
_TREE_WEIGHT_KEYS = "search.lm_weight", "search.penalty", "stranded.smoothing"
_SEARCH_KEYS = (
    "decoding.beam",
    "search.beam",
    "search.lattice_beam",
    "search.max_active",
    "sat.passes",
    "sub.passes",
    "sub.widening",
)


class Recogniser(Estimator):
    """A trained model. Audio may be files, (samples, rate), features, or a data directory."""

    TASK = "asr"
    SECTIONS: tuple[str, ...] = ("decoding",)
    system_: AcousticSystem

    def __init__(self, lang: Lang | PathLike | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.lang = self._open_lang(lang)
        self._tuned: Weights | None = None
        self.exported_as: tuple[str, str] | None = None  # its name, and what it was trained on

    @classmethod
    def load(cls, path: PathLike, lang: Lang | PathLike | None = None, **settings: Any) -> "Recogniser":
        stored, options = read_whole(path, AcousticSystem, ExportedRecogniser)
        return cls.of(stored, options, lang, **settings)

    @staticmethod
    def of(
        stored: Any, options: Mapping[str, Any], lang: Lang | PathLike | None = None, **settings: Any
    ) -> "Recogniser":
        """The estimator of a stored AcousticSystem or ExportedRecogniser."""
        model = Recogniser(**settings)
        arguments = set(model._options)
        model.adopt(options)
        model.lang = model._open_lang(lang)
        if isinstance(stored, AcousticSystem):
            model.system_ = stored
            return model
        model.system_ = stored.acoustic
        model.exported_as = stored.name, stored.trained_on
        model.lang = model.lang or Lang.of(stored.language, stored.more_words, **model._shared())
        weights = []
        for key, tuned in zip(
            _WEIGHT_KEYS if stored.language.is_small and not stored.acoustic.tying else _TREE_WEIGHT_KEYS,
            stored.weights,
            strict=True,
        ):
            # A tuned weight stands, unless its setting has been changed since it was tuned.
            value = model.settings[key]
            is_changed = key in arguments or (value != options.get(key) and model.settings.is_given(key))
            weights.append(value if is_changed else tuned)
        model.weights = Weights(*weights)
        return model

    @property
    def weights(self) -> Weights:
        """Those that `tune` chose, or else the settings'."""
        return self._tuned or self._default_weights()

    @weights.setter
    def weights(self, weights: Iterable[float]) -> None:
        self._tuned = Weights(*weights)

    @property
    def phones_(self) -> tuple[str, ...]:
        """Silence comes first. Without context, phone p has n states, from p × n on."""
        return self.system_.phones

    @property
    def states_(self) -> AcousticModel:
        """The parameters: weights (Z, S, M), means and variances (Z or 1, S, M, D), and loops (S,)."""
        return self.system_.model

    @property
    def transitions_(self) -> np.ndarray:
        """(S, 2): each state's probability of staying, and of leaving."""
        return np.column_stack([self.states_.loops, 1 - self.states_.loops])

    @property
    def mixture_transitions_(self) -> np.ndarray | None:
        """(S, 2, M, M): a stranded model's matrices for staying and for leaving. Rows sum to 1."""
        return self.system_.hmm(0, self._smoothing()).mtms

    def with_states(self, **arrays: Any) -> Self:
        """A copy in which these arrays of `states_` are replaced."""
        changed = copy.copy(self)
        try:
            changed.system_ = replace(self.system_, model=self.states_.changed(arrays))
        except ValueError as error:
            raise UserError(f"with_states: {error}") from None
        return changed

    def decoding(self, speech: Speech, ids: list[str] | None = None) -> Decoding:
        return Decoding(self, self.system_, self.language, self._default_weights(), speech, ids)

    def predict(self, audio: Any, speakers: Any = None, channel: str | None = None) -> Any:
        """Each utterance's words. fMLLR adapts to each of `speakers`, or else to each utterance."""
        found = self.recognise(as_speech(audio, speakers=speakers, channel=channel))
        return shaped(audio, [[timed.word for timed in words] for words in found.values()])

    def transcribe(self, audio: Any, channel: str | None = None) -> Any:
        """The words of one recording."""
        return self.predict(audio, channel=channel)

    def timed_words(self, audio: Any, channel: str | None = None) -> list[list[TimedWord]]:
        """Each recording's words, with times in seconds. A list is taken as one speaker's."""
        speakers = None
        if not (is_single(audio) or isinstance(audio, str | os.PathLike | Speech)):
            if not (audio := list(audio)):
                return []
            speakers = [0] * len(audio)
        return list(self.recognise(as_speech(audio, None, speakers, channel)).values())

    def confident_words(self, audio: Any, speakers: Any = None, channel: str | None = None) -> Any:
        """Each utterance's words, with their times and the probability that each is right."""
        decoding = self.decoding(as_speech(audio, speakers=speakers, channel=channel))
        decoding.warn_of_unusable()
        return shaped(audio, list(decoding.confident_words(self.weights).values()))

    def with_language(
        self, lexicon: PathLike | Mapping[str, Any] | None = None, lm: PathLike | None = None
    ) -> Self:
        """A copy with these pronunciations added, or with this language model. Nothing is retrained."""
        changed = copy.copy(self)
        changed.lang = self._lang().changed(lexicon, lm, set(self.phones_))
        if lm and self._tuned:  # its costs were tuned for another language model
            changed._tuned = changed._default_weights()._replace(smoothing=self._tuned.smoothing)
        return changed

    def recognise(self, speech: Speech) -> dict[str, list[TimedWord]]:
        decoding = self.decoding(speech)
        decoding.warn_of_unusable()
        return decoding.timed_words(self.weights)

    def tune(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        """Choose `weights` on development speech that the model was not trained on."""
        self.weights = tuning.tune(self.decoding(as_speech(audio, text, speakers))).best
        return self

    def use_weights(self, file: Path | None, model: Path) -> Self:
        """Take those that a file of tune_decoding.py holds for this model, if a file is given."""
        if file:
            self.weights = read_weights(file, model_name(model))
        return self

    def align(
        self,
        audio: Any,
        text: Any = None,
        speakers: Any = None,
        channel: str | None = None,
        lexicon: Source | None = None,
    ) -> Any:
        """Each utterance's words and phones with their times, and whether its transcript fits."""
        speech, aligner = (
            self._with_text(as_speech(audio, text, speakers, channel)),
            self.aligner([lexicon] if lexicon else []),
        )
        require_transcripts(speech, speech.utterances)
        heard = hear_speech(speech, aligner.front_end, self.runner, self.settings["features.channel"])
        found = aligner.align(
            {
                key: Utterance(
                    speech.place(key)[0], speech.speaker[key], " ".join(speech.text[key]), heard[key]
                )
                for key in speech.utterances
            }
        )
        warn_of_doubts({speech.where(key): own for key, own in found.items()})
        return _in_order(audio, found.items())

    def aligner(self, lexicons: Iterable[Source] = ()) -> Aligner:
        """The lexicons add pronunciations, or replace those of the same words."""
        return Aligner(self, self.system_, Pronouncer(self._lang(), self.system_, lexicons))

    def alignments(self, training: TrainingSet) -> Iterator[tuple[str, Alignment]]:
        return aligning.alignments(training, self.system_, self._smoothing())

    def write_alignments(self, training: TrainingSet, output: Output, folder: Path) -> None:
        archives = archives_in(output, folder, "states")
        write_alignments(
            output, folder, aligning.aligned_parts(training, self.system_, self._smoothing(), archives)
        )

    def posteriors(self, audio: Any, text: Any = None, speakers: Any = None) -> Any:
        """(T, S) an utterance: the probability of each state, given `text` or the recognised words."""
        speech = self._transcribed(audio, text, speakers)
        found = aligning.posteriors(speech, self.system_, self._smoothing(), by_gaussian=False)
        return _in_order(audio, found)

    def component_posteriors(self, audio: Any, text: Any = None, speakers: Any = None) -> Any:
        """(T, S, M) an utterance: as `posteriors`, but of each Gaussian of each state."""
        speech = self._transcribed(audio, text, speakers)
        found = aligning.posteriors(speech, self.system_, self._smoothing(), by_gaussian=True)
        return _in_order(audio, found)

    def training_set(
        self, speech: Speech, system: AcousticSystem | None = None, *, may_skip: bool = True
    ) -> TrainingSet:
        """Transcribed speech as this model hears it, or as `system` does."""
        system = system or self.system_
        training = TrainingSet(
            self, speech, self._lang(), system.front_end, system.states_per_phone, system, may_skip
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
        if system.classes and not system.classes.classifier:
            raise UserError(
                f"this model must be told each utterance's {system.classes.label}, so it cannot be exported"
            )
        system = replace(system, normaliser=system.normaliser.for_new_speakers)
        decoding = {key: self.settings[key] for key in (*_WEIGHT_KEYS, *_TREE_WEIGHT_KEYS, *_SEARCH_KEYS)}
        language = ("language.case_sensitive", "language.silence_probability")
        self._options = self._options | decoding | {key: self._lang().settings[key] for key in language}
        more_words = self._lang().lines_beyond(self.language.lexicon)
        return ExportedRecogniser(
            *self.exported_as,
            system,
            replace(self.language, tying=None, habits=None),
            tuple(self.weights),
            more_words,
        )

    def _default_weights(self) -> Weights:
        keys = _WEIGHT_KEYS if self.lang is None or self.language.is_small else _TREE_WEIGHT_KEYS
        return Weights(*(self.settings[key] for key in keys))

    def _smoothing(self) -> float:
        """A plain model reads no decoding setting here, so changing one leaves its alignments fresh."""
        if not self.system_.model.mtms:
            return 0.0
        return self._tuned.smoothing if self._tuned else self.settings["stranded.smoothing"]

    def _open_lang(self, lang: Lang | PathLike | None) -> Lang | None:
        if isinstance(lang, str | os.PathLike):
            return Lang.load(lang, **self._shared())
        if lang is None or isinstance(lang, Lang):
            return lang
        raise UserError(f"lang must be a Lang or its folder, not a {type(lang).__name__}: see Lang.from_text")

    def _lang(self) -> Lang:
        if self.lang is None:
            raise UserError(
                "this model is only part of a system: it has no lexicon. Use a run's exp/model.npz, "
                "export it, or in Python give one, as in pyfa.load(path, lang=...)"
            )
        return self.lang

    @property
    def language(self) -> Language:
        system = self.system_
        return self._lang().language(system.phones, system.states_per_phone, system.tying, system.habits)

    def _with_text(self, speech: Speech) -> Speech:
        """Lacking text, it is recognised."""
        if not speech.has("text"):
            found = self.recognise(speech)
            speech.text = {key: tuple(timed.word for timed in words) for key, words in found.items()}
        return speech

    def _transcribed(self, audio: Any, text: Any, speakers: Any) -> TrainingSet:
        """With no utterance skipped, so that results pair with inputs."""
        return self.training_set(self._with_text(as_speech(audio, text, speakers)), may_skip=False)


def _in_order(audio: Any, results: Iterable[tuple[str, Any]]) -> Any:
    by_id = dict(results)
    return shaped(audio, [by_id[key] for key in sorted(by_id)])
