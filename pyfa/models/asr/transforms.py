"""Train models that transform their frames: VTLN, and then LDA with MLLT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.hmm import Hmm
from pyfa.asr.lda import Projection, ScatterStats, accumulate_scatter, discriminants, splice
from pyfa.asr.lexicon import PLAIN_PHONES
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Normaliser
from pyfa.asr.system import AcousticSystem
from pyfa.asr.vtln import Warper
from pyfa.errors import UserError
from pyfa.features.spec import AUDIO
from pyfa.features.warping import warp_matrix
from pyfa.gmm import DiagGmm, ml_update, split
from pyfa.gmm.update import resize
from pyfa.io.data_dir import evenly_spaced
from pyfa.io.feature_set import Shard
from pyfa.models.asr import normalising
from pyfa.models.asr.clustering import frame_choice
from pyfa.models.asr.hmms import Refinement, growth_schedule, has_already, re_estimate
from pyfa.models.asr.training_set import TrainingSet, log_fit
from pyfa.models.asr.triphones import tie_states
from pyfa.runner import Sums

# The warper's GMM is small, so a sample is enough.
_SAMPLE_UTTERANCES, _SAMPLE_FRAMES = 1000, 300
_FRAMES_A_GAUSSIAN = 100
_MLLT_FRAMES = 200_000  # at most, evenly spread
_MLLT_PRIOR_FRAMES = 200.0

_Aligned = tuple[Shard, np.ndarray]


class VTLN(Refinement):
    """Warps each utterance toward one vocal-tract length, with no transcript."""

    SECTIONS = ("vtln", "variants", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        if start.front_end.source != AUDIO:
            return "was trained on features that pyfa did not make from audio"
        return super()._obstacle(start) or has_already(start.normaliser, "VTLN", "LDA", "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        choice = frame_choice(self.settings, start.front_end)
        warper = self._train_warper(training, choice)
        normaliser, warps = normalising.choose_warps(
            Normaliser(warper, choice), training.raw, training.ids, self.runner
        )
        self.warps_ = {training.speech.title(key): float(warper.factors[warps[key]]) for key in warps}
        training.hold(normalising.unadapted(normaliser, training.raw, training.ids, warps))
        sizes = [start.model.gaussians] * self.settings["variants.iterations"]
        return re_estimate(training, replace(start, normaliser=normaliser), sizes)

    def _train_warper(self, training: TrainingSet, choice: FrameChoice) -> Warper:
        """Warps are chosen again as the GMM grows: a large one would learn every length and need no warp."""
        factors = sorted({1.0, *self.settings["vtln.warps"]})
        options = training.raw.front_end.options
        try:
            matrices = np.array([warp_matrix(options, factor) for factor in factors], np.float32)
        except ValueError as error:
            raise UserError(f"VTLN cannot be used on these features: {error}") from None
        shards = training.raw.shards(evenly_spaced(training.ids, _SAMPLE_UTTERANCES), 8_000)
        parts = self.runner.map(partial(_first_speech, choice), shards, "Speech")
        sample = [own for part in parts for own in part]

        warper = Warper(np.array(factors), matrices, DiagGmm.single(matrices.shape[1]))
        warps = [factors.index(1.0)] * len(sample)
        warper = warper.refitted(sample, warps, 1)
        final = max(1, min(self.settings["vtln.gaussians"], sum(map(len, sample)) // _FRAMES_A_GAUSSIAN))
        for size in [*(2**power for power in range(1, (final - 1).bit_length())), final, final]:
            warper = warper.refitted(sample, warps, size)
            warps = list(self.runner.threads.map(warper.choose, sample, "Warps"))
        return warper


def _first_speech(choice: FrameChoice, shard: Shard) -> list[np.ndarray]:
    return [choice.choose(frames)[:_SAMPLE_FRAMES].copy() for frames in shard.arrays()]


@dataclass(frozen=True)
class _Growth:
    gmm: DiagGmm
    projection: Projection
    variance: np.ndarray  # of all frames


class LDA(Refinement):
    """Replaces the deltas by spliced frames, projected by LDA and rotated by MLLT."""

    SECTIONS = ("lda", "variants", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return super()._obstacle(start) or has_already(start.normaliser, "LDA", "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        si = start.hmm()
        jobs = training.aligned(si)
        statics = start.front_end.options.static_dim if start.front_end.source == AUDIO else si.gmm.dimension
        context = self.settings["lda.context"]
        counted = np.ones(len(si.loops), bool)
        if tying := start.tying:  # among thousands of classes, silence would only blur what they share
            counted = ~np.isin(start.phones, PLAIN_PHONES)[tying.roots // tying.states_per_phone]
        scatter = self.runner.sum(partial(_scatter, statics, context, counted), jobs, "Scatter")
        matrix = discriminants(scatter, self.settings["lda.dimensions"]).astype(np.float32)
        grown = self._grow(training, jobs, Projection(statics, context, matrix), si.gmm)

        del jobs  # with the frames that they hold
        training.hold(training.features.changed(dict.fromkeys(training.ids, grown.projection.apply)))
        normaliser = replace(start.normaliser, projection=grown.projection)
        model = AcousticModel.of(Hmm(grown.gmm, si.loops))
        system = replace(start, model=model, variance=grown.variance, normaliser=normaliser)
        system = tie_states(training, system) if system.tying else system
        iterations = self.settings["tri.iterations" if system.tying else "variants.iterations"]
        return re_estimate(training, system, [system.model.gaussians] * iterations)

    def _grow(
        self, training: TrainingSet, jobs: Sequence[_Aligned], lda: Projection, like: DiagGmm
    ) -> _Growth:
        """Grow mixtures of the size of `like` on fixed alignments, with MLLT after every second pass."""
        sizes = growth_schedule(like.gaussians, 2, 2, 3)
        stride = max(1, sum(len(states) for _, states in jobs) // _MLLT_FRAMES)
        min_posterior = self.settings["training.min_posterior"]

        def advance(state: _Growth, iteration: int) -> _Growth:
            size, rng = sizes[iteration], np.random.default_rng(iteration)
            if training.language.tying:
                gmm = resize(state.gmm, np.minimum(like.sizes, size), rng)
            else:
                gmm = split(state.gmm, size, rng)
            rotates = iteration % 2 == 1 and iteration < len(sizes) - 1
            function = partial(_accumulate, gmm, state.projection, min_posterior, stride if rotates else 0)
            packed, residuals = self.runner.sum(function, jobs, "LDA")
            stats = packed.unpacked()
            log_fit(f"LDA, {sizes[iteration]} Gaussians", iteration, stats)
            _, variance = stats.mean_and_variance()
            grown = _Growth(ml_update(gmm, stats, training.floors(variance)), state.projection, variance)
            return _rotated(grown, residuals) if rotates else grown

        shape = len(like.weights), 1, len(lda.matrix)
        flat = DiagGmm(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))
        return self.runner.iterate("Growing", _Growth(flat, lda, np.ones(shape[2])), len(sizes), advance)


def _scatter(statics: int, context: int, counted: np.ndarray, job: _Aligned) -> ScatterStats:
    shard, states = job
    spliced = np.vstack([splice(frames, statics, context) for frames in shard.arrays()])
    kept = slice(None) if counted.all() else counted[states]
    return accumulate_scatter(spliced[kept], states[kept], len(counted))


def _rotated(state: _Growth, residuals: fmllr.FmllrStats) -> _Growth:
    gmm, projection = state.gmm, state.projection
    prior = fmllr.expected_stats(DiagGmm.single(gmm.dimension), _MLLT_PRIOR_FRAMES)
    rotation = fmllr.estimate(residuals + prior)[:, :-1]
    gmm = DiagGmm(gmm.weights, gmm.means @ rotation.T, gmm.variances @ (rotation**2).T)
    return _Growth(gmm, replace(projection, matrix=rotation @ projection.matrix), state.variance)


def _accumulate(
    gmm: DiagGmm, projection: Projection, min_posterior: float, stride: int, job: _Aligned
) -> Sums:
    """MLLT is fMLLR of the frames' distances from their means. A stride of 0 leaves its statistics empty."""
    shard, states = job
    frames = np.vstack([projection.apply(own) for own in shard.arrays()])
    some = slice(None, None, stride) if stride else slice(0)
    chosen = fmllr.best_gaussians(gmm, frames[some], states[some])
    distances = frames[some] - gmm.means.reshape(-1, gmm.dimension)[chosen]
    residuals = fmllr.accumulate(distances, chosen, np.zeros(gmm.means.shape), gmm.variances)
    return Sums([accumulate_aligned(gmm, frames, states, min_posterior), residuals])
