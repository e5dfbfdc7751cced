"""Train one GMM over shards: grow it from a single Gaussian by splitting, with EM at every size."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import TypeVar

import numpy as np

from pyfa import gmm
from pyfa.gmm.update import overshot
from pyfa.runner import Repeated, Runner

logger = logging.getLogger(__name__)

Shard = TypeVar("Shard")

# While the mixture grows, it sees every n-th frame, for about this many a Gaussian.
_GROWTH_FRAMES_A_GAUSSIAN = 500
# So it does at full size, but for the last iterations: more frames would not yet move it any faster.
_EARLY_FRAMES_A_GAUSSIAN = 4000
_LAST_ITERATIONS = 4
_SAMPLE_FRAMES_A_GAUSSIAN, _SAMPLE_SHARDS = 2500, 8  # at most, of the sample that hurried training holds
_OVERSHOOT = 1.5
_LABEL = "GMM statistics"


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
    hurried: bool = False,
) -> gmm.DiagGmm:
    """Fit the frames (T, D) that read(shard) returns. Too few frames give fewer Gaussians than asked for.

    `hurried` suits many iterations. Only the last sees all frames, the two before it half, the two before
    those a quarter, and so on down to as few as in growing. Each sees other frames, and overshoots.
    """
    shards = Repeated(shards)

    overall = runner.sum(partial(accumulate_shard, read, gmm.DiagGmm.single(dimension), 1), shards, _LABEL)
    mean, variance = overall.mean_and_variance()
    start = gmm.DiagGmm(np.ones(1), mean[None], variance[None])
    floors = gmm.Floors(options.variance_floor * variance)
    frames = round(overall.frames)
    final = max(1, min(options.gaussians, frames // options.min_frames_per_gaussian))
    spacing = 1 << ((frames - 1) // (final * _SAMPLE_FRAMES_A_GAUSSIAN)).bit_length() if hurried else 1
    sample = _sample(runner, read, shards, spacing) if hurried else None

    def sparsest(size: int) -> int:
        return spacing * max(1, frames // (spacing * size * _GROWTH_FRAMES_A_GAUSSIAN))

    def full_size_stride(left: int) -> int:
        if hurried:
            return min(2 ** (left // 2), sparsest(final))
        return max(1, frames // (final * _EARLY_FRAMES_A_GAUSSIAN)) if left > _LAST_ITERATIONS else 1

    sizes = [2**power for power in range(1, (final - 1).bit_length())]
    schedule = [(size, sparsest(size)) for size in sizes for _ in range(options.iterations_per_split)]
    schedule += [(final, full_size_stride(left)) for left in range(options.iterations, 0, -1)]

    def advance(model: gmm.DiagGmm, iteration: int) -> gmm.DiagGmm:
        size, stride = schedule[iteration]
        was_split, model = model.gaussians < size, gmm.split(model, size, np.random.default_rng(iteration))
        if sample and stride % spacing == 0:
            step = stride // spacing
            share = partial(accumulate_shard, itemgetter(slice(iteration % step, None)), model, step)
            stats = runner.sum(share, sample, _LABEL)
        else:
            stats = runner.sum(partial(accumulate_shard, read, model, stride), shards, _LABEL)
        logger.info(
            "Iteration %d: %d Gaussians, %d frames, log-likelihood %.4f a frame; %d Gaussians saw too few",
            *(iteration + 1, size, round(stats.frames), stats.log_likelihood / stats.frames),
            np.count_nonzero(stats.counts < floors.count),
        )
        updated = gmm.ml_update(model, stats, floors)
        if hurried and size == final and stride > 1 and not was_split:
            return overshot(model, updated, _OVERSHOOT, floors)
        return updated

    return runner.iterate("GMM", start, len(schedule), advance)


def _sample(
    runner: Runner, read: Callable[[Shard], np.ndarray], shards: Sequence[Shard], spacing: int
) -> Repeated:
    parts, size = (
        runner.map(partial(_every, read, spacing), shards, "Reading"),
        -(-len(shards) // _SAMPLE_SHARDS),
    )
    return Repeated(np.vstack([first, *islice(parts, size - 1)]) for first in parts)


def _every(read: Callable[[Shard], np.ndarray], stride: int, shard: Shard) -> np.ndarray:
    return np.ascontiguousarray(read(shard)[::stride])


def accumulate_shard(
    read: Callable[[Shard], np.ndarray], model: gmm.DiagGmm, stride: int, shard: Shard
) -> gmm.GmmStats:
    return gmm.accumulate(model, _every(read, stride, shard))
