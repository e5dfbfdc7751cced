"""Train HMMs by Baum-Welch: from a flat start, from another model, or with stranded mixtures."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.asr.hmm import Hmm, flat_start, update
from pyfa.asr.models import AcousticModel
from pyfa.asr.stranded import start_from_weights, uniform_start
from pyfa.asr.system import AcousticSystem
from pyfa.errors import UserError
from pyfa.gmm import split
from pyfa.io.given import as_speech
from pyfa.io.speech import Speech
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.training_set import TrainingSet, mean_and_variance
from pyfa.models.estimator import PathLike
from pyfa.models.skipping import warn_of_skipped

logger = logging.getLogger(__name__)


def growth_schedule(gaussians: int, first: int, between: int, last: int) -> list[int]:
    """The Gaussians a state in each iteration: one at first, then doubling, then the full number."""
    sizes = [1] * first
    for doublings in range(1, (gaussians - 1).bit_length()):
        sizes += [2**doublings] * between
    return sizes + [gaussians] * last


def affordable_gaussians(training: TrainingSet) -> tuple[int, list[str]]:
    """hmm.gaussians, halved until each has enough frames, and a note if it was."""
    wanted = gaussians = training.settings["hmm.gaussians"]
    frames, states = (
        sum(training.raw.frames[key] for key in training.ids),
        training.language.lexicon.state_count,
    )
    while gaussians > 1 and frames < states * gaussians * training.settings["hmm.min_frames_per_gaussian"]:
        gaussians //= 2
    return gaussians, [f"Gaussians a state: {gaussians}, not {wanted}, for {frames:,} training frames."] * (
        gaussians < wanted
    )


def re_estimate(
    training: TrainingSet, system: AcousticSystem, sizes: Sequence[int], ids: Sequence[str] | None = None
) -> AcousticSystem:
    """An iteration of Baum-Welch for each of these numbers of Gaussians a state."""
    shards, floors = training.shards(ids), training.floors(system.variance)

    def advance(hmm: Hmm, iteration: int) -> Hmm:
        hmm = replace(hmm, gmm=split(hmm.gmm, sizes[iteration], np.random.default_rng(iteration)))
        return update(
            hmm, training.accumulate(hmm, shards, f"{sizes[iteration]} Gaussians", iteration), floors
        )

    return replace(
        system,
        model=AcousticModel.of(training.runner.iterate("Baum-Welch", system.hmm(), len(sizes), advance)),
    )


class GMMHMM(Recogniser):
    """The speaker-independent baseline. With `group`, such as "adult", only those speakers are trained on."""

    SECTIONS = ("hmm", "training", "decoding")

    def __init__(self, lang: Lang | PathLike, group: str | None = None, **settings: Any) -> None:
        super().__init__(lang, **settings)
        self.group = group

    def first_training_set(self, speech: Speech) -> TrainingSet:
        return TrainingSet(
            self, speech, self._lang(), speech.front_end(self.settings), self.settings["hmm.states_per_phone"]
        )

    def fit(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        training = self.first_training_set(speech := as_speech(audio, text, speakers))
        settings, front_end = self.settings, training.raw.front_end
        self.skipped_, ids, lexicon = training.skipped, training.ids, training.language.lexicon
        if self.group and not (ids := sorted(set(ids) & set(speech.group(self.group)))):
            raise UserError(f"{speech.path}: no usable utterance is of the group '{self.group}'")
        gaussians, notes = affordable_gaussians(training)
        warn_of_skipped(speech, training.skipped)
        for note in notes:
            logger.warning(note)
        mean, variance = mean_and_variance(training.raw, training.ids, self.runner)
        is_quiet = settings["hmm.quiet_silence"] and front_end.options.keep_energy
        start = flat_start(lexicon.state_count, mean, variance, lexicon.silence_states if is_quiet else [])
        sizes = growth_schedule(
            gaussians, *(settings[f"hmm.{name}_iterations"] for name in ("flat", "split", "final"))
        )
        flat = AcousticSystem(front_end, lexicon.phones, AcousticModel.of(start), variance)
        self.system_ = re_estimate(training, flat, sizes, ids)
        return self


class Refinement(Recogniser):
    """A model that is trained from another, whose lexicon and settings it takes over."""

    def __init__(self, base: Recogniser, **settings: Any) -> None:
        super().__init__(settings.pop("lang", base.lang), **base._shared() | settings)
        self.base = base

    def fit(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        self._options = self.base.options | self._options
        self.system_ = start = self.base.system_
        try:
            if obstacle := self._obstacle(start):
                raise UserError(f"{type(self).__name__} cannot start from a model that {obstacle}")
            training = self.training_set(as_speech(audio, text, speakers))
        finally:
            del self.system_
        warn_of_skipped(training.speech, training.skipped)
        self.skipped_, self.system_ = training.skipped, self._train(training, start)
        return self

    def _obstacle(self, start: AcousticSystem) -> str:
        return "is stranded" if start.model.mtms else "has classes" if start.classes else ""

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        raise NotImplementedError


class Retrained(Refinement):
    """More passes of Baum-Welch, on the same speech or on other. With `gaussians`, the mixtures grow first."""

    SECTIONS = ("variants", "training", "decoding")

    def __init__(self, base: Recogniser, gaussians: int = 0, **settings: Any) -> None:
        super().__init__(base, **settings)
        self.gaussians = gaussians

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        if 0 < self.gaussians < (had := start.model.weights.shape[-1]):
            raise UserError(f"the model has {had} Gaussians a state, and cannot shrink to {self.gaussians}")
        sizes = [self.gaussians or start.model.weights.shape[-1]] * self.settings["variants.iterations"]
        return re_estimate(training, start, sizes)


class Stranded(Refinement):
    """A frame's Gaussian depends on the previous frame's. From ClassWeights it is the class-structured one."""

    SECTIONS = ("stranded", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return (
            "is stranded"
            if start.model.mtms
            else "has Gaussians for each class" * (len(start.model.means) > 1)
        )

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        smoothing, scale = self.settings["stranded.smoothing"], self.settings["stranded.acoustic_scale"]
        shards, floors, weights = training.shards(), training.floors(start.variance), start.model.weights[0]
        ends_phone = training.language.lexicon.ends_phone
        mtms = uniform_start(*weights.shape) if start.classes else start_from_weights(weights, ends_phone)

        def advance(model: AcousticModel, iteration: int) -> AcousticModel:
            hmm = model.hmm(0, smoothing, scale)
            stats = training.accumulate(hmm, shards, "Stranded", iteration)
            return AcousticModel.of(update(hmm, stats, floors), replace(mtms, counts=stats.mtms))

        model = self.runner.iterate(
            "Stranded", AcousticModel.of(start.hmm(), mtms), self.settings["stranded.iterations"], advance
        )
        return replace(start, model=model, classes=None, acoustic_scale=scale)
