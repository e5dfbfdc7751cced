"""Transcribed speech that a model can be aligned with, and passes of Baum-Welch over it."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from pyfa import gmm
from pyfa.asr.alignment import aligned_states
from pyfa.asr.baum_welch import Block, Pruning, accumulate, open_windows
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm, HmmStats
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import SILENCE_PHONE, make_lexicon
from pyfa.asr.normalisation import Normaliser
from pyfa.asr.system import AcousticSystem
from pyfa.errors import UserError, raise_faults
from pyfa.features.spec import FrontEndSpec
from pyfa.gmm import Floors, GmmStats
from pyfa.io.feature_set import Features, Shard
from pyfa.io.speech import Speech
from pyfa.models.asr.centring import centred
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.trail import Trail, iterate_in_rounds, rounds_of
from pyfa.models.asr.vocabulary import Word, entries_of
from pyfa.models.estimator import Estimator
from pyfa.models.gmm_training import accumulate_shard
from pyfa.models.skipping import check_skipped, refuse
from pyfa.runner import Repeated, Runner
from pyfa.settings import Settings

logger = logging.getLogger(__name__)

MAX_FRAMES = 30_000  # in one utterance: five minutes at the usual shift
_ROUND = 8  # passes of Baum-Welch from one whole search to the next

Item = TypeVar("Item")
Model = TypeVar("Model")
Total = TypeVar("Total")


class TranscribedShard(NamedTuple):
    features: Shard
    words: list[list[int]]

    def block(self, language: Language) -> Block:
        return Block(self.features.ids, *self.features.stack(), *language.transcript_graphs(self.words))


class TrainingSet:
    """`skipped` has the reason for each utterance that is not among `ids`, but for perturbed copies.

    `raw` are the front end's features, and `features` the same as the model hears them. The phones
    are those of the trained `system`, or else the transcripts'.
    """

    def __init__(
        self,
        owner: Estimator,
        speech: Speech,
        lang: Lang,
        front_end: FrontEndSpec,
        states_per_phone: int,
        system: AcousticSystem | None = None,
        may_skip: bool = True,
    ) -> None:
        self.owner, self.settings, self.runner = owner, owner.settings, owner.runner
        self.speech = speech
        self.normaliser = Normaliser()  # that which gives `features`
        phones, tying = (system.phones, system.tying) if system else (None, None)
        self.features = self.raw = features_of(speech, front_end, owner)
        usable, self.skipped = speech.usable(self.raw)
        refuse_long(speech, self.raw, [key for key in usable if key not in speech.original])
        require_transcripts(speech, usable)
        self.transcripts = lang.transcripts(speech, usable)
        words = lang.look_up(speech, self.transcripts, phones)
        self.least_phones = _least_phones(self.transcripts, words)
        self.ids = self._alignable(states_per_phone)
        if not may_skip:
            refuse(speech, self.skipped)
        check_skipped(self.settings, speech, self.skipped, len(speech.utterances) - len(speech.original))

        spoken = {typed: words[typed] for key in self.ids for typed in self.transcripts[key]}
        if not (spoken or phones):
            raise UserError(f"{speech.path}: no usable utterance has any words to train on")
        entries = entries_of(spoken.values()) or [("", SILENCE_PHONE)]  # a lexicon needs an entry
        lexicon = make_lexicon(entries, states_per_phone, phones)
        silence_probability = lang.settings["language.silence_probability"]
        self.language = Language(lexicon, free_loop(len(lexicon.words)), silence_probability, tying)
        self._word_ids = {typed: lexicon.word_ids[word.spelling] for typed, word in spoken.items()}
        self._shard_frames = self.raw.shard_frames(self.ids)
        if self.raw.entries:  # a check has only their lengths
            self.raw, self.centring = centred(
                self.raw, speech.speaker, self.ids, system.centring if system else None, self.runner
            )
            self.features = self.raw

    def _alignable(self, states_per_phone: int) -> list[str]:
        """Skip the utterances that have too few frames for their words, and the copies of any skipped."""
        original, fitting = self.speech.original, []
        for key, phones in self.least_phones.items():
            needed, frames = phones * states_per_phone, self.raw.frames[key]
            if needed <= frames <= MAX_FRAMES:
                fitting.append(key)
            elif key not in original:
                self.skipped[key] = f"cannot be aligned: its words need {needed} frames, and it has {frames}"
        return [key for key in fitting if original.get(key) not in self.skipped]

    def hold(self, features: Features, ids: Sequence[str] | None = None) -> None:
        """Train on these features from now on."""
        self.features = features.held(self.ids if ids is None else ids, self.runner)

    def floors(self, variance: np.ndarray) -> Floors:
        floors = hmm_floors(self.settings, variance)
        return (
            replace(floors, variance_prior=self.settings["tri.variance_prior"])
            if self.language.tying
            else floors
        )

    def shards(
        self, ids: Sequence[str] | None = None, frames: int | None = None
    ) -> Sequence[TranscribedShard]:
        """With no utterances there is one empty shard, whose statistics are zero."""
        shards = self.features.shards(self.ids if ids is None else ids, frames or self._shard_frames)
        return Repeated(
            TranscribedShard(shard, [self._transcript(key) for key in shard.ids])
            for shard in shards or [self.features.shard([])]
        )

    def _transcript(self, key: str) -> list[int]:
        return [self._word_ids[word] for word in self.transcripts[key]]

    def aligned(self, hmm: Hmm, frames: int | None = None) -> Sequence[tuple[Shard, np.ndarray]]:
        """Shards, each with the state of every frame."""
        shards, language, beam = self.shards(frames=frames), self.language, self.settings["training.beam"]
        smallest = np.min_scalar_type(len(hmm.loops))  # the states of all frames are held in memory
        states = self.runner.map(
            lambda shard: aligned_states(hmm, shard.block(language), beam).astype(smallest),
            shards,
            "Aligning",
        )
        return Repeated(zip((shard.features for shard in shards), states, strict=True))

    def iterate(
        self,
        name: str,
        model: Model,
        passes: int,
        advance: Callable[[Model, int, Trail], Model],
        *,
        from_nothing: bool = False,
    ) -> Model:
        """Passes of Baum-Welch over the same shards. `advance` gives its trail to the E step."""
        # After a flat start the alignments jump at first, and a trail would hold them back.
        rounds = rounds_of(passes, lambda done: min(1 + done // 4, _ROUND) if from_nothing else _ROUND)
        return iterate_in_rounds(self.runner, name, model, rounds, advance)

    def accumulate_by_class(
        self, hmms: Sequence[Hmm], shards: Sequence[Sequence[TranscribedShard]], label: str, trail: Trail
    ) -> Iterator[HmmStats]:
        """One E step of each model over its own shards."""
        function = partial(_accumulate, self.language, self.settings.options("training", Pruning), trail)
        for stats in sum_by_class(self.runner, function, hmms, shards, label):
            reason = "too long to align. Cut it with a `segments` file, or check its transcript."
            refuse(self.speech, dict.fromkeys(stats.failed, reason))
            yield stats

    def accumulate(
        self,
        hmm: Hmm,
        shards: Sequence[TranscribedShard],
        label: str,
        iteration: int,
        trail: Trail | None = None,
    ) -> HmmStats:
        (stats,) = self.accumulate_by_class([hmm], [shards], label, trail or Trail())
        log_fit(label, iteration, stats.gmm)
        return stats


def _least_phones(transcripts: Mapping[str, Sequence[str]], words: Mapping[str, Word]) -> dict[str, int]:
    """How many phones the shortest way to say each transcript has. One with no words is a silence."""
    shortest = {typed: min(len(own.split()) for own in word.pronunciations) for typed, word in words.items()}
    return {key: max(sum(shortest[word] for word in own), 1) for key, own in transcripts.items()}


def _accumulate(
    language: Language, pruning: Pruning, trail: Trail, hmm: Hmm, shard: TranscribedShard
) -> HmmStats:
    block = shard.block(language)
    with trail.marks(block.ids, partial(open_windows, block)) as windows:
        return accumulate(hmm, block, pruning, windows=windows)


def hmm_floors(settings: Settings, variance: np.ndarray) -> Floors:
    return Floors(
        settings["hmm.variance_floor"] * variance, settings["hmm.weight_floor"], settings["hmm.min_count"]
    )


def mean_and_variance(
    features: Features, ids: Sequence[str], runner: Runner
) -> tuple[np.ndarray, np.ndarray]:
    function = partial(accumulate_shard, Shard.frames, gmm.DiagGmm.single(features.dim), 1)
    return runner.sum(function, features.shards(ids), "Mean and variance").mean_and_variance()


def longest_seconds(front_end: FrontEndSpec) -> float:
    return MAX_FRAMES * front_end.frame_seconds + 1  # the count of frames then decides exactly


def features_of(speech: Speech, front_end: FrontEndSpec, owner: Estimator) -> Features:
    return speech.features(
        front_end, owner.runner, owner.settings["features.channel"], longest_seconds(front_end)
    )


def require_transcripts(speech: Speech, ids: Sequence[str]) -> None:
    raise_faults([f"{speech.where(key)} has no transcript" for key in ids if key not in speech.text])


def refuse_long(speech: Speech, features: Features, ids: Sequence[str]) -> None:
    raise_faults(
        [
            f"{speech.where(key)} has {features.frames[key]:,} frames, and recognition takes at most "
            f"{MAX_FRAMES:,}. Cut it into files, or with `segments`."
            for key in ids
            if features.frames[key] > MAX_FRAMES
        ]
    )


def log_fit(label: str, iteration: int, stats: GmmStats) -> None:
    per_frame = stats.log_likelihood / max(stats.frames, 1)
    logger.info("%s, iteration %d: log-likelihood %.4f a frame", label, iteration + 1, per_frame)


def map_by_class(
    runner: Runner,
    function: Callable[[Model, Item], Total],
    models: Sequence[Model],
    shards: Sequence[Sequence[Item]],
    label: str,
) -> Iterator[Total]:
    """Yield function(model, shard) for each class's model and shards. A cluster gets the models only once."""
    jobs = [(index, shard) for index, own in enumerate(shards) for shard in own]
    return runner.map(lambda job: function(models[job[0]], job[1]), jobs, label)


def sum_by_class(
    runner: Runner,
    function: Callable[[Model, Item], Total],
    models: Sequence[Model],
    shards: Sequence[Sequence[Item]],
    label: str,
) -> Iterator[Total]:
    """Add up function(model, shard) for each class, which must have a shard at least."""
    return runner.executor.sums(lambda index, shard: function(models[index], shard), shards, label)
