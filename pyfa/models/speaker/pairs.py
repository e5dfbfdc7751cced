"""Score pairs of a model and a test session, in shards of tests, so that each test is prepared once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from pyfa.io.archive import Item
from pyfa.io.feature_set import Shard
from pyfa.io.sessions import SHARD_SESSIONS, read_statistics, read_vectors
from pyfa.runner import Runner
from pyfa.speaker.method import vector_scores
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace

_SHARD_FRAMES = 100_000
_SHARD_TESTS = 64
_MODELS_AT_ONCE = 512


class Pairs(NamedTuple):
    """Pair i is models[model_index[i]] against tests[test_index[i]]."""

    models: Sequence[Any]
    tests: Sequence[Any]
    model_index: np.ndarray
    test_index: np.ndarray

    @classmethod
    def all_of(cls, models: Sequence[Any], tests: Sequence[Any]) -> "Pairs":
        return cls(models, tests, *np.indices((len(models), len(tests))).reshape(2, -1))


class Test(NamedTuple):
    statistics: Item
    features: Shard | None  # None for a scorer that does not read frames
    frames: int


@dataclass(frozen=True)
class ByFrames:
    """Scores a test's frames, with a method of FrameScorer."""

    score: Callable[[np.ndarray, np.ndarray, np.ndarray, Subspace, SessionStats], np.ndarray]
    subspace: Subspace

    def prepare(self, tests: Sequence[Test]) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        stats = read_statistics([test.statistics for test in tests])

        def score_pairs(bank: np.ndarray, models: np.ndarray, sessions: np.ndarray) -> np.ndarray:
            offsets = bank.reshape(len(bank), *stats.first.shape[1:])
            scores = np.empty(len(models))
            for i in np.unique(sessions):
                own = sessions == i
                frames = cast(Shard, tests[i].features).frames()
                scores[own] = self.score(frames, offsets, models[own], self.subspace, stats[i : i + 1])
            return scores

        return score_pairs


@dataclass(frozen=True)
class ByVectors:
    """Scores by the product of a model's vector and a test's."""

    vectors: Callable[[SessionStats], np.ndarray]

    def prepare(self, tests: Sequence[Test]) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        vectors = self.vectors(read_statistics([test.statistics for test in tests]))
        return lambda bank, models, sessions: vector_scores(bank, vectors)[sessions, models]


@dataclass(frozen=True)
class ByRows:
    """Scores by function(models' rows, tests' rows, model_index, test_index)."""

    function: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

    def prepare(self, tests: Sequence[Test]) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        rows = read_vectors([test.statistics for test in tests])
        return lambda bank, models, sessions: self.function(bank, rows, models, sessions)


def score_pairs(
    runner: Runner,
    scorer: ByFrames | ByVectors | ByRows,
    models: Sequence[Item],
    tests: Sequence[Test],
    model_index: np.ndarray,
    test_index: np.ndarray,
) -> np.ndarray:
    """Return the score of models[model_index[i]] on tests[test_index[i]], for every i."""
    order = np.argsort(test_index, kind="stable").astype(np.min_scalar_type(len(test_index)))
    # A test counts for at least this many frames, which bounds the tests of a shard.
    least = _SHARD_FRAMES / (_SHARD_TESTS if isinstance(scorer, ByFrames) else SHARD_SESSIONS)
    shard_of_test = np.cumsum([max(test.frames, least) for test in tests]) // _SHARD_FRAMES
    sizes = np.bincount(shard_of_test.astype(int), np.bincount(test_index, minlength=len(tests))).astype(int)
    shards, jobs = [own for own in np.split(order, np.cumsum(sizes)) if len(own)], []
    for own in shards:
        own_models, local_models = renumbered(model_index[own])
        own_tests, local_tests = renumbered(test_index[own])
        items = [models[i] for i in own_models], [tests[i] for i in own_tests]
        jobs.append(Pairs(*items, local_models, local_tests))
    scores = np.empty(len(order))
    for own, part in zip(shards, runner.map(partial(_score_job, scorer), jobs, "tests"), strict=True):
        scores[own] = part
    return scores


def renumbered(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with the inverse, but with no sorting, and in few bytes."""
    is_used = np.bincount(indices) > 0
    used = np.flatnonzero(is_used)
    return used, (np.cumsum(is_used) - 1).astype(np.int16 if len(used) < 2**15 else np.int32)[indices]


def _score_job(scorer: ByFrames | ByVectors | ByRows, job: Pairs) -> np.ndarray:
    score, scores = scorer.prepare(job.tests), np.empty(len(job.model_index))
    for start in range(0, len(job.models), _MODELS_AT_ONCE):
        bank = read_vectors(job.models[start : start + _MODELS_AT_ONCE])
        own = job.model_index // _MODELS_AT_ONCE == start // _MODELS_AT_ONCE
        scores[own] = score(bank, job.model_index[own] - start, job.test_index[own])
    return scores
