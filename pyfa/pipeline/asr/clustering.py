"""Find unsupervised classes among the training utterances, and classify new utterances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.asr import classes
from pyfa.asr.classes import ClassStats
from pyfa.gmm import DiagGmm, map_update
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.io.models import load_model, save_model
from pyfa.io.tables import read_table, write_table
from pyfa.pipeline.asr.frame_choice import FrameChoice, Speech
from pyfa.pipeline.asr.training_set import TrainingSet, evenly_spaced, log_fit, shard_frames
from pyfa.pipeline.gmm_training import GmmOptions, train_gmm
from pyfa.run.step import Step

_SEEDING_UTTERANCES = 1000  # of a class, at most: bounds the memory of its supervectors


@dataclass(frozen=True)
class Classifier:
    gmms: DiagGmm  # (Z, G)
    choice: FrameChoice

    def classify(self, frames: np.ndarray) -> int:
        """One utterance."""
        chosen = self.choice.choose(frames)
        return int(classes.classify(self.gmms, chosen, np.array([0, len(chosen)]))[0])


@dataclass(frozen=True)
class _Clustering:
    gmms: DiagGmm  # (Z, G)
    classes: np.ndarray  # of each training utterance
    moved: float  # the share of them that changed class in the last iteration


def _accumulate_classes(gmms: DiagGmm, speech: Speech) -> ClassStats:
    return classes.accumulate_classes(gmms, *speech.read())


def _principal_direction(job: tuple[DiagGmm, list[Speech], np.ndarray]) -> np.ndarray:
    gmm, shards, start = job
    vectors = np.empty((sum(len(own.thresholds) for own in shards), *gmm.means.shape), np.float32)
    utterances = (
        own for frames, bounds in map(Speech.read, shards) for own in np.split(frames, bounds[1:-1])
    )
    for index, frames in enumerate(utterances):
        vectors[index] = classes.supervector(gmm, frames)
    return classes.principal_direction(vectors, start)


def _classify_shard(classifier: Classifier, shard: Shard) -> np.ndarray:
    speech = Speech(shard, classifier.choice.thresholds(shard), classifier.choice.step)
    return classes.classify(classifier.gmms, *speech.read())


def load_classifier(class_dir: Path, count: int) -> Classifier:
    return load_model(class_dir / f"classes{count}.npz", Classifier)


def classify(step: Step, class_dir: Path, count: int, features: FeatureSet, ids: Sequence[str]) -> list[int]:
    classifier = load_classifier(class_dir, count)
    shards = features.shards(ids, shard_frames(features, ids))
    results = step.executor.map(partial(_classify_shard, classifier), shards, f"{count} classes")
    return [index for result in results for index in result.tolist()]


def read_members(class_dir: Path, count: int) -> list[list[str]]:
    """The training utterances of each class. The file numbers the classes from 1."""
    rows = read_table(class_dir / f"utt2class{count}")
    return [[key for key, row in rows.items() if row.value == str(number)] for number in range(1, count + 1)]


def find_members(training: TrainingSet, class_dir: Path, count: int) -> list[list[str]]:
    """`read_members`, for a set that may hold copies which the classes have not seen."""
    if not training.copies or training.front_end:
        # The classes cannot hear another front end, so there a copy has its original's class.
        copies = (read_table(training.feat_dir(kind) / "utt2source") for kind in training.copies)
        source = {copy: row.value for table in copies for copy, row in table.items()}
        members = map(set, read_members(class_dir, count))
        return [[key for key in training.ids if source.get(key, key) in own] for own in members]
    found = classify(training.step, class_dir, count, training.raw_features, training.ids)
    return [[key for key, own in zip(training.ids, found, strict=True) if own == z] for z in range(count)]


class Clusterer:
    def __init__(self, training: TrainingSet) -> None:
        self._training, self._step, self._settings = training, training.step, training.step.settings
        self._choice = FrameChoice.from_settings(self._settings)
        shards = training.features.shards(training.ids, training.shard_frames)
        found = np.concatenate(list(self._step.executor.map(self._choice.thresholds, shards, "Speech")))
        self._thresholds = dict(zip(training.ids, found, strict=True))
        self._shards = self._speech(training.ids, training.shard_frames)

    def _speech(self, ids: Sequence[str], frames: int) -> list[Speech]:
        return [
            Speech(shard, np.array([self._thresholds[key] for key in shard.ids]), self._choice.step)
            for shard in self._training.features.shards(ids, frames)
        ]

    def run(self, counts: Sequence[int], out_dir: Path) -> None:
        """Double the classes up to the largest count, and write those of each count asked for."""
        root, ids = self._train_root(), self._training.ids
        state = _Clustering(classes.stack([root]), np.zeros(len(ids), int), 1.0)
        for count in (2**power for power in range(1, max(counts).bit_length())):
            state = self._step.iterate(
                f"{count} classes",
                state,
                self._settings["classes.iterations"],
                partial(self._advance, root),
                until=lambda state: state.moved <= self._settings["classes.settled_fraction"],
            )
            if count in counts:
                save_model(
                    self._step.output(out_dir / f"classes{count}.npz"), Classifier(state.gmms, self._choice)
                )
                table = dict(zip(ids, state.classes + 1, strict=True))
                write_table(self._step.output(out_dir / f"utt2class{count}"), table)

    def _train_root(self) -> DiagGmm:
        settings = self._settings
        options = GmmOptions(
            gaussians=settings["classes.gaussians"],
            min_frames_per_gaussian=settings["hmm.min_frames_per_gaussian"],
            iterations_per_split=settings["hmm.split_iterations"],
            iterations=settings["hmm.final_iterations"],
            variance_floor=settings["hmm.variance_floor"],
        )
        return train_gmm(self._step, Speech.frames, self._shards, self._training.features.dim, options)

    def _advance(self, root: DiagGmm, state: _Clustering, iteration: int) -> _Clustering:
        rng = np.random.default_rng([len(state.gmms.weights), iteration])
        gmms = classes.refill(state.gmms, state.classes, rng) if iteration else self._doubled(state, rng)
        stats = self._step.executor.sum(partial(_accumulate_classes, gmms), self._shards, "Classes")
        moved = float(np.mean(stats.classes != state.classes)) if iteration else np.inf
        sizes = np.bincount(stats.classes, minlength=len(gmms.weights))
        log_fit(f"Classes of {sizes.tolist()} utterances", iteration, stats.gmm)
        updated = map_update(root, stats.gmm, self._settings["classes.relevance"], self._training.floors)
        return _Clustering(updated, stats.classes, moved if sizes.all() else np.inf)

    def _doubled(self, state: _Clustering, rng: np.random.Generator) -> DiagGmm:
        gmms = [classes.select(state.gmms, index) for index in range(len(state.gmms.weights))]
        directions = [classes.random_direction(gmm, rng) for gmm in gmms]
        if self._settings["classes.seeding"] == "principal":
            members = (
                [self._training.ids[i] for i in np.flatnonzero(state.classes == z)] for z in range(len(gmms))
            )
            shards = [self._speech(evenly_spaced(ids, _SEEDING_UTTERANCES), 8_000) for ids in members]
            jobs = list(zip(gmms, shards, directions, strict=True))
            directions = list(self._step.executor.map(_principal_direction, jobs, "Seeding"))
        return classes.stack([half for pair in map(classes.nudged_pair, gmms, directions) for half in pair])
