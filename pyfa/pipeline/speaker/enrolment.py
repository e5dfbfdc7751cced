"""Enrol the speakers of every test set, and each cohort session as a speaker of its own.

<test set>/models.scp and cohort.scp hold one vector a model: the offsets D y, Gaussian by Gaussian,
or the weights of an SVM or of PLDA, followed by a bias.
"""

import operator
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from importlib import import_module
from pathlib import Path

import numpy as np

from pyfa.pipeline.archives import open_archive
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.pipeline.speaker.sessions import (
    SHARD_SESSIONS,
    SessionSet,
    SpeakerShard,
    each_alone,
    read_statistics,
)
from pyfa.pipeline.speaker.systems import SVM_MODELS, find_system, subspace_of
from pyfa.run.step import Step
from pyfa.speaker import svm
from pyfa.speaker.method import Method
from pyfa.speaker.subspace import Subspace

_VECTOR_SHARD_SESSIONS = 64
_PRODUCT_PARTS = 8  # fixed, so that the rounding does not depend on the cores


def enroll(step: Step, experiment: Experiment, name: str, out_dir: Path) -> None:
    experiment, has_cohort = experiment.of(name), find_system(name, 0).is_normalised
    kind = _SvmEnroller if name in SVM_MODELS else _PlainEnroller
    enroller = kind(step, experiment, name)

    def write(stem: Path, models: Iterator[tuple[str, np.ndarray]]) -> None:
        with open_archive(step, stem) as archive:
            for model, vector in models:
                archive.write(model, vector)

    for test_set in experiment.test_sets:
        sessions = experiment.sessions(f"{test_set}/enroll")
        write(
            out_dir / test_set / "models", enroller.models(sessions, sessions.by_speaker(), is_cohort=False)
        )
    if has_cohort:
        cohort = each_alone(experiment.cohort_sessions)
        write(out_dir / "cohort", enroller.models(experiment.sessions("background"), cohort, is_cohort=True))


class _PlainEnroller:
    def __init__(self, step: Step, experiment: Experiment, name: str) -> None:
        self._executor = step.executor
        self._enroll = partial(_models, experiment.method(name, step.settings))

    def models(
        self, sessions: SessionSet, groups: dict[str, list[str]], is_cohort: bool
    ) -> Iterator[tuple[str, np.ndarray]]:
        shards = sessions.shards(groups, _VECTOR_SHARD_SESSIONS)
        for shard, offsets in zip(shards, self._executor.map(self._enroll, shards, "models"), strict=True):
            yield from zip(shard.speakers, offsets, strict=True)


def _models(method: Method, shard: SpeakerShard) -> np.ndarray:
    return method.models(read_statistics(shard.entries), shard.sizes)


class _SvmEnroller:
    """Holds the impostors' supervectors, so its memory follows svm.impostors.

    NAP's projection is applied in training only. The weights then lie in the projected space, where
    they give a test's vector the same score whether or not it is projected.
    """

    def __init__(self, step: Step, experiment: Experiment, name: str) -> None:
        self._step, self._cost = step, step.settings["svm.cost"]
        ubm, subspace = experiment.ubm.gmm, experiment.subspace(subspace_of(name))
        self._supervectors = partial(_supervectors, subspace, ubm.weights, step.settings["enroll.relevance"])
        self._directions = np.zeros((0, ubm.means.size), np.float32)
        background = experiment.sessions("background")
        if name == "nap":
            groups = _repeated_speakers(background.by_speaker(), step.settings["svm.impostors"])
            sizes = np.array([len(sessions) for sessions in groups.values()])
            sessions = [session for own in groups.values() for session in own]
            vectors = self._vectors(background, sessions)
            svm.centre_speakers(vectors, sizes)
            self._directions = svm.nuisance_directions(vectors, self._gram_of(vectors), experiment.rank)
            del vectors  # they may fill much of the memory
        impostors = experiment.planned("impostors")
        self._impostors = self._vectors(background, impostors)
        self._impostor_speakers = np.array([background.speaker[session] for session in impostors])
        self._gram = self._gram_of(self._impostors)

    def models(
        self, sessions: SessionSet, groups: dict[str, list[str]], is_cohort: bool
    ) -> Iterator[tuple[str, np.ndarray]]:
        for shard in sessions.shards(groups, SHARD_SESSIONS):
            vectors = self._vectors(sessions, [entry.key for entry in shard.entries])
            boundaries = np.cumsum(shard.sizes)[:-1]
            own_vectors, cross_grams = (
                np.split(vectors, boundaries),
                np.split(self._product(vectors, self._impostors.T), boundaries),
            )
            left_out = [sessions.speaker[name] if is_cohort else "" for name in shard.speakers]
            targets = [
                svm.Target(own @ own.T, cross_gram, np.flatnonzero(self._impostor_speakers != speaker))
                for own, cross_gram, speaker in zip(own_vectors, cross_grams, left_out, strict=True)
            ]
            fits = list(
                self._step.executor.map(partial(svm.fit, self._gram, cost=self._cost), targets, "SVMs")
            )
            impostor_shares = self._product(np.array([fit[1] for fit in fits], np.float32), self._impostors)
            for name, own, fit, share in zip(shard.speakers, own_vectors, fits, impostor_shares, strict=True):
                yield name, np.append(fit[0] @ own + share, fit[2])

    def _product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        parts = np.array_split(right, _PRODUCT_PARTS, axis=1)
        return np.hstack(list(self._step.threads.map(partial(np.matmul, left), parts, "products")))

    def _gram_of(self, vectors: np.ndarray) -> np.ndarray:
        parts = np.array_split(vectors, _PRODUCT_PARTS, axis=1)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(
                import_module, "sklearn.svm"
            )  # it takes a second, and the products need no interpreter
            return reduce(
                operator.iadd, self._step.threads.map(lambda part: part @ part.T, parts, "Gram matrix")
            )

    def _vectors(self, sessions: SessionSet, ids: list[str]) -> np.ndarray:
        vectors = np.empty((len(ids), self._directions.shape[1]), np.float32)
        shards = sessions.shards(each_alone(ids), _VECTOR_SHARD_SESSIONS)
        filled = 0
        for part in self._step.executor.map(
            partial(self._supervectors, self._directions), shards, "supervectors"
        ):
            vectors[filled : filled + len(part)] = part
            filled += len(part)
        return vectors


def _supervectors(
    subspace: Subspace, weights: np.ndarray, relevance: float, directions: np.ndarray, shard: SpeakerShard
) -> np.ndarray:
    return svm.project_out(
        directions, svm.supervectors(subspace, read_statistics(shard.entries), weights, relevance)
    )


def _repeated_speakers(groups: dict[str, list[str]], limit: int) -> dict[str, list[str]]:
    """Speakers with several sessions, in a random but fixed order, until they have `limit` sessions."""
    names = [name for name, sessions in groups.items() if len(sessions) > 1]
    chosen = {}
    for index in np.random.default_rng(0).permutation(len(names)):
        if limit > 0:
            chosen[names[index]] = groups[names[index]][: max(limit, 2)]
            limit -= len(chosen[names[index]])
    return chosen
