"""Train HMMs by Baum-Welch: from a flat start, from another model, or with stranded mixtures."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.asr.hmm import Hmm, flat_start, update
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Normaliser
from pyfa.asr.stranded import start_from_weights, uniform_start
from pyfa.asr.system import AcousticSystem
from pyfa.errors import UserError
from pyfa.gmm import split
from pyfa.gmm.update import resize
from pyfa.io.given import as_speech
from pyfa.io.speech import Speech
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.trail import Trail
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
    frames = sum(training.raw.frames[key] for key in training.ids)
    least_frames = training.language.lexicon.state_count * training.settings["hmm.min_frames_per_gaussian"]
    while gaussians > 1 and frames < gaussians * least_frames:
        gaussians //= 2
    note = f"Gaussians a state: {gaussians}, not {wanted}, for {frames:,} training frames."
    return gaussians, [note] if gaussians < wanted else []


def re_estimate(
    training: TrainingSet,
    system: AcousticSystem,
    sizes: Sequence[int],
    ids: Sequence[str] | None = None,
    *,
    from_nothing: bool = False,
) -> AcousticSystem:
    """An iteration of Baum-Welch for each of these numbers of Gaussians a state."""
    shards = training.shards(ids)
    floors = training.floors(system.variance)

    def advance(hmm: Hmm, iteration: int, trail: Trail) -> Hmm:
        hmm = replace(hmm, gmm=split(hmm.gmm, sizes[iteration], np.random.default_rng(iteration)))
        stats = training.accumulate(hmm, shards, f"{sizes[iteration]} Gaussians", iteration, trail)
        return update(hmm, stats, floors)

    hmm = training.iterate("Baum-Welch", system.hmm(), len(sizes), advance, from_nothing=from_nothing)
    return replace(system, model=AcousticModel.of(hmm))


class GMMHMM(Recogniser):
    """The speaker-independent baseline. `group`, such as "adult", limits the training speakers.

    `shortest` keeps only so many utterances, which is quicker and enough to align for a better model.
    """

    SECTIONS = ("hmm", "training", "decoding")

    def __init__(
        self, lang: Lang | PathLike, group: str | None = None, shortest: int | None = None, **settings: Any
    ) -> None:
        super().__init__(lang, **settings)
        self.group, self.shortest = group, shortest

    def first_training_set(self, speech: Speech) -> TrainingSet:
        front_end = speech.front_end(self.settings)
        return TrainingSet(self, speech, self._lang(), front_end, self.settings["hmm.states_per_phone"])

    def fit(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        speech = as_speech(audio, text, speakers)
        training = self.first_training_set(speech)
        ids = sorted(set(training.ids) & set(speech.group(self.group))) if self.group else training.ids
        if not ids:
            raise UserError(f"{speech.path}: no usable utterance is of the group '{self.group}'")
        ids = sorted(sorted(ids, key=training.raw.frames.__getitem__)[: self.shortest])
        warn_of_skipped(speech, training.skipped)
        gaussians, notes = affordable_gaussians(training)
        for note in notes:
            logger.warning(note)
        iterations = (self.settings[f"hmm.{phase}_iterations"] for phase in ("flat", "split", "final"))
        sizes = growth_schedule(gaussians, *iterations)
        training.hold(training.features, ids)
        self.system_ = re_estimate(training, self._flat_start(training), sizes, ids, from_nothing=True)
        self.skipped_ = training.skipped
        return self

    def _flat_start(self, training: TrainingSet) -> AcousticSystem:
        front_end, lexicon = training.raw.front_end, training.language.lexicon
        mean, variance = mean_and_variance(training.raw, training.ids, self.runner)
        is_quiet = self.settings["hmm.quiet_silence"] and front_end.options.keep_energy
        hmm = flat_start(lexicon.state_count, mean, variance, lexicon.silence_states if is_quiet else [])
        return AcousticSystem(
            front_end, lexicon.phones, AcousticModel.of(hmm), variance, centring=training.centring
        )


def has_already(normaliser: Normaliser, *methods: str) -> str:
    """The obstacle, if it has one of these."""
    own = {"VTLN": normaliser.warper, "LDA": normaliser.projection, "fMLLR": normaliser.adapter}
    return next((f"has {name} already" for name in methods if own[name]), "")


class Refinement(Recogniser):
    """A model that is trained from another, whose lexicon and settings it takes over."""

    def __init__(self, base: Recogniser, lang: Lang | PathLike | None = None, **settings: Any) -> None:
        if not (isinstance(base, Recogniser) and hasattr(base, "system_")):
            raise UserError(f"{type(self).__name__} starts from a recogniser that is fitted or loaded")
        super().__init__(lang or base.lang, **base._shared() | settings)
        self.base = base

    def fit(self, audio: Any, text: Any = None, speakers: Any = None) -> Self:
        start = self.base.system_
        final = "is stranded" if start.model.mtms else "has a subspace GMM" if start.subspace else ""
        if obstacle := final or self._obstacle(start):
            raise UserError(f"{type(self).__name__} cannot start from a model that {obstacle}")
        self._options = self.base.options | self._options
        training = self.training_set(as_speech(audio, text, speakers), start)
        warn_of_skipped(training.speech, training.skipped)
        training.hold(training.features)
        self.system_ = self._train(training, replace(start, normaliser=training.normaliser))
        self.skipped_ = training.skipped
        return self

    def _obstacle(self, start: AcousticSystem) -> str:
        """What the starting model must not be or have, if it does."""
        return "has classes" if start.classes else ""

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        raise NotImplementedError


class Retrained(Refinement):
    """More passes of Baum-Welch, on any speech. With `gaussians`, the mixtures grow first."""

    SECTIONS = ("variants", "training", "decoding")

    def __init__(self, base: Recogniser, gaussians: int = 0, **settings: Any) -> None:
        super().__init__(base, **settings)
        if not isinstance(gaussians, int | np.integer):
            raise UserError(f"'gaussians' must be a whole number, not {gaussians!r}")
        self.gaussians = int(gaussians)

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        had = start.model.gaussians
        gaussians = self.gaussians or had
        if gaussians < had:
            raise UserError(f"the model has {had} Gaussians a state, and cannot shrink to {gaussians}")
        if start.tying and gaussians > had:  # each state keeps its share
            hmm = start.hmm()
            counts = np.rint(hmm.gmm.sizes * gaussians / had).astype(int)
            start = replace(
                start,
                model=AcousticModel.of(replace(hmm, gmm=resize(hmm.gmm, counts, np.random.default_rng(0)))),
            )
        return re_estimate(training, start, [gaussians] * self.settings["variants.iterations"])


class Stranded(Refinement):
    """A frame's Gaussian depends on the previous frame's. From ClassWeights, it is class-structured."""

    SECTIONS = ("stranded", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return "has Gaussians for each class" if len(start.model.means) > 1 else ""

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        smoothing = self.settings["stranded.smoothing"]
        scale = self.settings["stranded.acoustic_scale"]
        shards = training.shards()
        floors = training.floors(start.variance)
        weights = start.model.weights[0]
        if start.classes:
            mtms = uniform_start(*weights.shape)
        else:
            mtms = start_from_weights(weights, training.language.states.ends_phone)

        def advance(model: AcousticModel, iteration: int, trail: Trail) -> AcousticModel:
            hmm = model.hmm(0, smoothing, scale)
            stats = training.accumulate(hmm, shards, "Stranded", iteration, trail)
            return AcousticModel.of(update(hmm, stats, floors), replace(mtms, counts=stats.mtms))

        model = AcousticModel.of(start.hmm(), mtms)
        model = training.iterate("Stranded", model, self.settings["stranded.iterations"], advance)
        return replace(start, model=model, classes=None, acoustic_scale=scale)
