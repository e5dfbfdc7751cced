"""Train a subspace GMM for a model's tied states, on that model's alignments."""

import logging
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pyfa import gmm
from pyfa.asr.sgmm import Sgmm, SgmmStats, every_lane, selected_gaussians
from pyfa.asr.system import AcousticSystem
from pyfa.gmm import DiagGmm, Floors
from pyfa.gmm.update import share_out
from pyfa.io.data_dir import evenly_spaced
from pyfa.io.feature_set import Shard
from pyfa.jit.simd import LANES
from pyfa.models.asr.hmms import Refinement, growth_schedule
from pyfa.models.asr.trail import Trail, iterate_in_rounds, rounds_of
from pyfa.models.asr.training_set import TrainingSet
from pyfa.models.asr.triphones import effective_frames
from pyfa.runner import Repeated

logger = logging.getLogger(__name__)

_UBM_FRAMES = 400_000
_LEAST_FRAMES_A_SUBSTATE, _MOST_FRAMES_A_SUBSTATE, _MOST_SUBSTATES = 50, 800, 32
_SHARD_FRAMES = 200_000  # its statistics are large
# Earlier rounds have fewer substates, and each takes half of the next one's frames.
_ROUND, _LONGEST_STRIDE = 4, 4


class SubspaceGMM(Refinement):
    """States share full-covariance Gaussians, and differ by short vectors. The plain GMMs stay too."""

    SECTIONS = ("sub", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return super()._obstacle(start) or ("" if start.tying else "has no tied triphones")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        settings, frames, states = self.settings, effective_frames(training), len(start.model.loops)
        aligned = training.aligned(
            start.hmm(), min(_SHARD_FRAMES, 3 * training.raw.shard_frames(training.ids))
        )
        ubm = self._ubm(training, max(LANES, settings["sub.gaussians"] or round(math.sqrt(frames) / 3)))
        occupancies = np.sum([np.bincount(own, minlength=states) for _, own in aligned], axis=0)
        substates = settings["sub.substates"] or round(frames / 200)
        shares = share_out(occupancies, substates, _LEAST_FRAMES_A_SUBSTATE, _MOST_SUBSTATES)
        iterations, strides = (
            settings["sub.iterations"],
            np.maximum(occupancies / (_MOST_FRAMES_A_SUBSTATE * shares), 1),
        )
        samples = self.runner.map(partial(_sample, ubm, strides), aligned, "Selecting")
        jobs = Repeated((shard, sample) for (shard, _), sample in zip(aligned, samples, strict=True))

        rounds = rounds_of(iterations, lambda _: _ROUND)

        def advance(model: Sgmm, iteration: int, trail: Trail) -> Sgmm:
            stride = min(2 ** (len(rounds) - 1 - iteration // _ROUND), _LONGEST_STRIDE)
            stats = self.runner.sum(partial(_accumulate, model, stride, trail), jobs, "Subspace")
            fit = stats.log_likelihood / stats.counts.sum()
            logger.info(
                "%d substates, iteration %d: log-likelihood %.4f a frame",
                len(model.vectors),
                iteration + 1,
                fit,
            )
            model = model.updated(stats, vectors_only=iteration == 0, bases_too=iteration % 2 == 1)
            is_splitting = iteration % 2 == 1 and 3 <= iteration < iterations - 3
            return model.split(stats, shares, np.random.default_rng(iteration)) if is_splitting else model

        first = Sgmm.start(ubm, states, min(settings["sub.dimensions"], ubm.dimension + 1))
        model = iterate_in_rounds(self.runner, "Subspace GMM", first, rounds, advance)
        return replace(
            start, subspace=replace(model, weights=(settings["sub.weight"], settings["sub.gmm_weight"]))
        )

    def _ubm(self, training: TrainingSet, size: int) -> DiagGmm:
        total = sum(training.raw.frames[key] for key in training.ids)
        ids = evenly_spaced(training.ids, math.ceil(len(training.ids) * _UBM_FRAMES / total))
        frames = training.features.shard(ids).frames()
        parts, floors = np.array_split(frames, 4), Floors(0.01 * frames.var(axis=0) + 1e-6)
        model = DiagGmm.single(frames.shape[1])
        for iteration, count in enumerate(growth_schedule(size, 1, 2, 6)):
            model = gmm.split(model, count, np.random.default_rng(iteration))
            model = gmm.ml_update(
                model, self.runner.threads.sum(partial(gmm.accumulate, model), parts, "UBM"), floors
            )
        return model


class _Sample(NamedTuple):
    """Some of a shard's frames, sorted by state."""

    times: np.ndarray
    states: np.ndarray
    selected: np.ndarray


def _sample(ubm: DiagGmm, strides: np.ndarray, job: tuple[Shard, np.ndarray]) -> _Sample:
    """Silence and a few other states have far more frames than they need."""
    shard, states = job
    times = np.argsort(states, kind="stable").astype(np.int32)
    times = times[np.diff(np.cumsum(1 / strides[states[times]]) // 1, prepend=0) > 0]
    selected = selected_gaussians(ubm, shard.frames()[times])
    return _Sample(times, states[times], selected.astype(np.min_scalar_type(ubm.gaussians)))


def _accumulate(model: Sgmm, stride: int, trail: Trail, job: tuple[Shard, _Sample]) -> SgmmStats:
    shard, sample = job
    times, states, selected = (own[::stride] for own in sample)
    with trail.marks(shard.ids, partial(every_lane, len(times))) as lanes:
        return model.accumulate(shard.frames()[times], states, selected, lanes)
