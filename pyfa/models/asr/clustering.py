"""Train one GMM for each class of voices, and find the classes themselves by splitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pyfa.asr import classes
from pyfa.asr.classes import ClassStats
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.system import Classifier
from pyfa.features import VadOptions
from pyfa.features.spec import FrontEndSpec
from pyfa.gmm import DiagGmm, map_update
from pyfa.io.data_dir import evenly_spaced
from pyfa.io.feature_set import Features, Shard
from pyfa.models.asr.training_set import hmm_floors, log_fit, mean_and_variance
from pyfa.models.estimator import Estimator
from pyfa.models.gmm_training import GmmOptions, train_gmm
from pyfa.settings import Settings

_SEEDING_UTTERANCES = 1000  # of a class, at most: bounds the memory of its supervectors
_LABELLED_ITERATIONS = 3


def frame_choice(settings: Settings, front_end: FrontEndSpec) -> FrameChoice:
    vad = settings.options("vad", VadOptions) if front_end.options.keep_energy else None
    return FrameChoice(vad, settings["classes.frame_step"])


class _Speech(NamedTuple):
    """A shard whose speech has been found, so that each pass over it need not look again."""

    shard: Shard
    thresholds: np.ndarray
    choice: FrameChoice

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        return self.choice.chosen(*self.shard.stack(), self.thresholds)

    def frames(self) -> np.ndarray:
        return self.read()[0]


@dataclass(frozen=True)
class _Clustering:
    gmms: DiagGmm  # (Z, G)
    classes: np.ndarray  # of each training utterance
    moved: float  # the share of them that changed class in the last iteration


def classify_shard(classifier: Classifier, shard: Shard) -> np.ndarray:
    speech = _Speech(shard, classifier.choice.thresholds(shard.arrays()), classifier.choice)
    return classes.classify(classifier.gmms, *speech.read())


def _accumulate(gmms: DiagGmm, job: tuple[_Speech, np.ndarray | None]) -> ClassStats:
    return classes.accumulate_classes(gmms, *job[0].read(), job[1])


def _principal_direction(job: tuple[DiagGmm, list[_Speech], np.ndarray]) -> np.ndarray:
    gmm, shards, start = job
    vectors = np.empty((sum(len(own.thresholds) for own in shards), *gmm.means.shape), np.float32)
    utterances = (
        own for frames, bounds in map(_Speech.read, shards) for own in np.split(frames, bounds[1:-1])
    )
    for index, frames in enumerate(utterances):
        vectors[index] = classes.supervector(gmm, frames)
    return classes.principal_direction(vectors, start)


class Clusterer:
    def __init__(self, owner: Estimator, features: Features, ids: Sequence[str]) -> None:
        settings = self._settings = owner.settings
        self._runner = owner.runner
        self._features = features
        self.ids = ids
        choice = self._choice = frame_choice(settings, features.front_end)
        found = self._runner.map(lambda own: choice.thresholds(own.arrays()), features.shards(ids), "Speech")
        self._thresholds = dict(zip(ids, np.concatenate(list(found)), strict=True))
        self._shards = self._speech(ids, features.shard_frames(ids))
        _, variance = mean_and_variance(features, ids, self._runner)
        self._floors = hmm_floors(settings, variance)
        keys = "min_frames_per_gaussian", "split_iterations", "final_iterations", "variance_floor"
        options = GmmOptions(settings["classes.gaussians"], *(settings[f"hmm.{key}"] for key in keys))
        self._root = train_gmm(self._runner, _Speech.frames, self._shards, features.dim, options)

    def run(self, counts: Sequence[int]) -> dict[int, tuple[Classifier, np.ndarray]]:
        """Double the classes up to the largest count. Return each count's classifier and assignment."""

        def has_settled(state: _Clustering) -> bool:
            return state.moved <= self._settings["classes.settled_fraction"]

        state = _Clustering(classes.stack([self._root]), np.zeros(len(self.ids), int), 1.0)
        iterations = self._settings["classes.iterations"]
        results = {}
        for count in (2**power for power in range(1, max(counts).bit_length())):
            state = self._runner.iterate(f"{count} classes", state, iterations, self._advance, has_settled)
            results[count] = Classifier(self._features.front_end, state.gmms, self._choice), state.classes
        return {count: results[count] for count in counts}

    def learn(self, given: Sequence[int], count: int) -> Classifier:
        """The classifier of classes that are known."""
        parts = np.split(np.array(given), np.cumsum([len(own.thresholds) for own in self._shards])[:-1])
        start = classes.stack([self._root] * count)
        gmms = self._runner.iterate(
            "Classes", start, _LABELLED_ITERATIONS, lambda own, i: self._pass(own, i, parts)[0]
        )
        return Classifier(self._features.front_end, gmms, self._choice)

    def _speech(self, ids: Sequence[str], frames: int) -> list[_Speech]:
        return [
            _Speech(shard, np.array([self._thresholds[key] for key in shard.ids]), self._choice)
            for shard in self._features.shards(ids, frames)
        ]

    def _pass(
        self, gmms: DiagGmm, iteration: int, given: Sequence[np.ndarray | None]
    ) -> tuple[DiagGmm, np.ndarray]:
        """One iteration, with each shard's classes given or else found."""
        jobs = list(zip(self._shards, given, strict=True))
        stats = self._runner.sum(partial(_accumulate, gmms), jobs, "Classes")
        log_fit(f"Classes of {np.bincount(stats.classes).tolist()} utterances", iteration, stats.gmm)
        gmms = map_update(self._root, stats.gmm, self._settings["classes.relevance"], self._floors)
        return gmms, stats.classes

    def _advance(self, state: _Clustering, iteration: int) -> _Clustering:
        rng = np.random.default_rng([len(state.gmms.weights), iteration])
        gmms = classes.refill(state.gmms, state.classes, rng) if iteration else self._doubled(state, rng)
        gmms, found = self._pass(gmms, iteration, [None] * len(self._shards))
        is_comparable = iteration and len(np.unique(found)) == len(gmms.weights)
        return _Clustering(gmms, found, float(np.mean(found != state.classes)) if is_comparable else np.inf)

    def _doubled(self, state: _Clustering, rng: np.random.Generator) -> DiagGmm:
        gmms = [classes.select(state.gmms, index) for index in range(len(state.gmms.weights))]
        directions = [classes.random_direction(gmm, rng) for gmm in gmms]
        if self._settings["classes.seeding"] == "principal":
            members = (
                [self.ids[i] for i in np.flatnonzero(state.classes == z).tolist()] for z in range(len(gmms))
            )
            shards = [self._speech(evenly_spaced(ids, _SEEDING_UTTERANCES), 8_000) for ids in members]
            jobs = list(zip(gmms, shards, directions, strict=True))
            directions = list(self._runner.map(_principal_direction, jobs, "Seeding"))
        return classes.stack([half for pair in map(classes.nudged_pair, gmms, directions) for half in pair])
