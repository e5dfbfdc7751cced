"""+lda: spliced frames in place of deltas, projected by LDA and rotated to suit diagonal Gaussians (MLLT)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.lda import Projection, ScatterStats, accumulate_scatter, discriminants, splice
from pyfa.gmm import DiagGmm, GmmStats, ml_update, split
from pyfa.io.feature_set import Shard
from pyfa.pipeline.asr.alignment import aligned_states
from pyfa.pipeline.asr.training import growth_schedule, re_estimate
from pyfa.pipeline.asr.training_set import TrainingSet, TranscribedShard, log_fit
from pyfa.pipeline.front_end import FrontEnd

_MLLT_FRAMES = 200_000  # at most, evenly spread
_MLLT_PRIOR_FRAMES = 200.0

_Aligned = tuple[Shard, np.ndarray]


@dataclass(frozen=True)
class _Growth:
    gmm: DiagGmm
    projection: Projection
    mean: np.ndarray  # of all frames
    variance: np.ndarray


def add_lda(training: TrainingSet, si: Hmm) -> Hmm:
    """The mixtures grow again from one Gaussian, on the alignments of `si`."""
    step, settings, shards = training.step, training.step.settings, training.shards(training.ids)
    align = partial(_align, si, training.language, settings["training.beam"])
    jobs = list(
        zip((own.features for own in shards), step.executor.map(align, shards, "Aligning"), strict=True)
    )
    front_end = FrontEnd.from_signature(training.setup.front_end)
    splicing = front_end.options.static_dim if front_end else si.gmm.dimension, settings["lda.context"]
    scatter = step.executor.sum(partial(_scatter, splicing, len(si.loops)), jobs, "Scatter")
    matrix = discriminants(scatter, settings["lda.dimensions"]).astype(np.float32)
    sizes, dimension = growth_schedule(si.gmm.gaussians, 2, 2, 3), len(matrix)
    stride = max(1, int(scatter.counts.sum()) // _MLLT_FRAMES)

    def advance(state: _Growth, iteration: int) -> _Growth:
        gmm, projection = (
            split(state.gmm, sizes[iteration], np.random.default_rng(iteration)),
            state.projection,
        )
        rotates = iteration % 2 == 1 and iteration < len(sizes) - 1
        function = partial(_accumulate, gmm, projection, settings["training.min_posterior"], stride * rotates)
        results = step.executor.map(function, jobs, "lda")
        stats, residuals = next(results)
        for more in results:
            stats, residuals = stats + more[0], residuals + more[1]
        log_fit(f"lda, {sizes[iteration]} Gaussians", iteration, stats)
        mean, variance = stats.mean_and_variance()
        gmm = ml_update(
            gmm, stats, replace(training.floors, variance=settings["hmm.variance_floor"] * variance)
        )
        if rotates:
            prior = fmllr.expected_stats(DiagGmm.single(dimension), _MLLT_PRIOR_FRAMES)
            rotation = fmllr.estimate(residuals + prior)[:, :-1]
            gmm = DiagGmm(gmm.weights, gmm.means @ rotation.T, gmm.variances @ (rotation**2).T)
            projection = replace(projection, matrix=rotation @ projection.matrix)
        return _Growth(gmm, projection, mean, variance)

    shape = len(si.loops), 1, dimension
    flat = DiagGmm(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))
    start = _Growth(flat, Projection(*splicing, matrix), flat.means[0, 0], flat.variances[0, 0])
    grown = step.iterate("growing", start, len(sizes), advance)
    training.normaliser = replace(training.normaliser, projection=grown.projection)
    training.setup = replace(training.setup, mean=grown.mean, variance=grown.variance)
    return re_estimate(
        training, "lda", training.ids, Hmm(grown.gmm, si.loops), sizes[-1:] * settings["variants.iterations"]
    )


def _align(hmm: Hmm, language: Language, beam: float, shard: TranscribedShard) -> np.ndarray:
    return aligned_states(hmm, shard.block(language), beam).astype(np.min_scalar_type(len(hmm.loops)))


def _scatter(splicing: tuple[int, int], states: int, job: _Aligned) -> ScatterStats:
    return accumulate_scatter(
        np.vstack([splice(frames, *splicing) for _, frames in job[0].read()]), job[1], states
    )


def _accumulate(
    gmm: DiagGmm, projection: Projection, min_posterior: float, stride: int, job: _Aligned
) -> tuple[GmmStats, fmllr.FmllrStats]:
    """MLLT is fMLLR of the frames' distances from their means. A stride of 0 leaves its statistics empty."""
    frames, states = np.vstack([projection.apply(own) for _, own in job[0].read()]), job[1]
    some = slice(None, None, stride) if stride else slice(0)
    means, variances = fmllr.best_gaussians(gmm, frames[some], states[some])
    residuals = fmllr.accumulate(frames[some] - means, np.zeros_like(means), variances)
    return accumulate_aligned(gmm, frames, states, min_posterior), residuals
