"""Train one GMM over shards: grow it from a single Gaussian by splitting, with EM at every size."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from pyfa import gmm
from pyfa.runner import Repeated, Runner

logger = logging.getLogger(__name__)

Shard = TypeVar("Shard")

# While the mixture grows, it sees every n-th frame, for about this many a Gaussian.
_GROWTH_FRAMES_A_GAUSSIAN = 500
# So it does at full size, but for the last iterations: more frames would not yet move it any faster.
_EARLY_FRAMES_A_GAUSSIAN = 4000
_LAST_ITERATIONS = 4


@dataclass(frozen=True)
class GmmOptions:
    gaussians: int
    min_frames_per_gaussian: int
    iterations_per_split: int
    iterations: int
    variance_floor: float  # as a share of the data's variance


def train_gmm(
    runner: Runner,
    read: Callable[[Shard], np.ndarray],
    shards: Sequence[Shard],
    dimension: int,
    options: GmmOptions,
) -> gmm.DiagGmm:
    """Fit the frames (T, D) that read(shard) returns. Too few frames give fewer Gaussians than asked for."""

    shards = Repeated(shards)

    def accumulate(model: gmm.DiagGmm, stride: int) -> gmm.GmmStats:
        return runner.sum(partial(accumulate_shard, read, model, stride), shards, "GMM statistics")

    overall = accumulate(gmm.DiagGmm.single(dimension), 1)
    mean, variance = overall.mean_and_variance()
    start = gmm.DiagGmm(np.ones(1), mean[None], variance[None])
    floors = gmm.Floors(options.variance_floor * variance)
    frames = round(overall.frames)
    final = max(1, min(options.gaussians, frames // options.min_frames_per_gaussian))
    schedule = [
        (2**power, max(1, frames // (2**power * _GROWTH_FRAMES_A_GAUSSIAN)))
        for power in range(1, (final - 1).bit_length())
        for _ in range(options.iterations_per_split)
    ]
    early = max(1, frames // (final * _EARLY_FRAMES_A_GAUSSIAN))
    schedule += [
        (final, early if left > _LAST_ITERATIONS else 1) for left in range(options.iterations, 0, -1)
    ]

    def advance(model: gmm.DiagGmm, iteration: int) -> gmm.DiagGmm:
        size, stride = schedule[iteration]
        model = gmm.split(model, size, np.random.default_rng(iteration))
        stats = accumulate(model, stride)
        logger.info(
            "Iteration %d: %d Gaussians, %d frames, log-likelihood %.4f a frame; %d Gaussians saw too few",
            *(iteration + 1, size, round(stats.frames), stats.log_likelihood / stats.frames),
            np.count_nonzero(stats.counts < floors.count),
        )
        return gmm.ml_update(model, stats, floors)

    return runner.iterate("GMM", start, len(schedule), advance)


def accumulate_shard(
    read: Callable[[Shard], np.ndarray], model: gmm.DiagGmm, stride: int, shard: Shard
) -> gmm.GmmStats:
    return gmm.accumulate(model, read(shard)[::stride])
