"""Train models that transform their frames: VTLN, LDA with MLLT, and fMLLR. They apply in this order."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.alignment import aligned_states
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.hmm import Hmm, update
from pyfa.asr.lda import Projection, ScatterStats, accumulate_scatter, discriminants, splice
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Adapter, Aligner, Normaliser, SpeakerPrior
from pyfa.asr.system import AcousticSystem
from pyfa.asr.vtln import Warper
from pyfa.errors import UserError
from pyfa.features.spec import AUDIO
from pyfa.features.warping import warp_matrix
from pyfa.gmm import DiagGmm, GmmStats, ml_update, split
from pyfa.io.data_dir import evenly_spaced
from pyfa.io.feature_set import Shard
from pyfa.models.asr import normalising
from pyfa.models.asr.clustering import frame_choice
from pyfa.models.asr.hmms import Refinement, growth_schedule, re_estimate
from pyfa.models.asr.training_set import TrainingSet, log_fit

# The warper's GMM is small, so a sample is enough.
_SAMPLE_UTTERANCES, _SAMPLE_FRAMES = 1000, 300
_FRAMES_A_GAUSSIAN = 100
_MLLT_FRAMES = 200_000  # at most, evenly spread
_MLLT_PRIOR_FRAMES = 200.0
_ITERATIONS_A_TRANSFORM = 2

_Aligned = tuple[Shard, np.ndarray]


def _has(normaliser: Normaliser, *methods: str) -> str:
    own = {"VTLN": normaliser.warper, "LDA": normaliser.projection, "fMLLR": normaliser.adapter}
    return next((f"has {name} already" for name in methods if own[name]), "")


class VTLN(Refinement):
    """Warps each utterance toward one vocal-tract length, with no transcript."""

    SECTIONS = ("vtln", "variants", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        unknown = "was trained on features that pyfa did not make from audio" * (
            start.front_end.source != AUDIO
        )
        return super()._obstacle(start) or _has(start.normaliser, "VTLN", "LDA", "fMLLR") or unknown

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        choice = frame_choice(self.settings, start.front_end)
        normaliser = Normaliser(warper := self._train_warper(training, choice), choice)
        warps = normalising.choose_warps(normaliser, training.raw, training.ids, self.runner)
        self.warps_ = {
            training.speech.title(key): float(warper.factors[index]) for key, index in warps.items()
        }
        training.features = normalising.unadapted(normaliser, training.raw, training.ids, warps)
        sizes = [start.model.weights.shape[-1]] * self.settings["variants.iterations"]
        return re_estimate(training, replace(start, normaliser=normaliser), sizes)

    def _train_warper(self, training: TrainingSet, choice: FrameChoice) -> Warper:
        """Warps are chosen again as the GMM grows: a large one would learn every length and need no warp."""
        factors = sorted({1.0, *self.settings["vtln.warps"]})
        try:
            matrices = np.array(
                [warp_matrix(training.raw.front_end.options, own) for own in factors], np.float32
            )
        except ValueError as error:
            raise UserError(f"VTLN cannot be used on these features: {error}") from None
        shards = training.raw.shards(evenly_spaced(training.ids, _SAMPLE_UTTERANCES), 8_000)
        parts = self.runner.map(
            lambda own: [choice.choose(f)[:_SAMPLE_FRAMES].copy() for f in own.arrays()], shards, "Speech"
        )
        sample = [own for part in parts for own in part]

        warper = Warper(np.array(factors), matrices, DiagGmm.single(matrices.shape[1]))
        warper = warper.refitted(sample, warps := [factors.index(1.0)] * len(sample), 1)
        final = max(1, min(self.settings["vtln.gaussians"], sum(map(len, sample)) // _FRAMES_A_GAUSSIAN))
        for size in [*(2**power for power in range(1, (final - 1).bit_length())), final, final]:
            warper = warper.refitted(sample, warps, size)
            warps = list(self.runner.threads.map(warper.choose, sample, "Warps"))
        return warper


@dataclass(frozen=True)
class _Growth:
    gmm: DiagGmm
    projection: Projection
    variance: np.ndarray  # of all frames


class LDA(Refinement):
    """Replaces the deltas by spliced frames, projected by LDA and rotated to suit diagonal Gaussians (MLLT)."""

    SECTIONS = ("lda", "variants", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return super()._obstacle(start) or _has(start.normaliser, "LDA", "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        """The mixtures grow again from one Gaussian, on the base model's alignments."""
        settings, shards, si, language = self.settings, training.shards(), start.hmm(), training.language
        beam, kind = settings["training.beam"], np.min_scalar_type(len(si.loops))
        states = self.runner.map(
            lambda own: aligned_states(si, own.block(language), beam).astype(kind), shards, "Aligning"
        )
        jobs = list(zip((own.features for own in shards), states, strict=True))
        statics = start.front_end.options.static_dim if start.front_end.source == AUDIO else si.gmm.dimension
        scatter = self.runner.sum(
            partial(_scatter, (statics, settings["lda.context"]), len(si.loops)), jobs, "Scatter"
        )
        matrix = discriminants(scatter, settings["lda.dimensions"]).astype(np.float32)
        sizes, dimension = growth_schedule(si.gmm.gaussians, 2, 2, 3), len(matrix)
        stride = max(1, int(scatter.counts.sum()) // _MLLT_FRAMES)

        def advance(state: _Growth, iteration: int) -> _Growth:
            gmm, projection = (
                split(state.gmm, sizes[iteration], np.random.default_rng(iteration)),
                state.projection,
            )
            rotates = iteration % 2 == 1 and iteration < len(sizes) - 1
            function = partial(
                _accumulate, gmm, projection, settings["training.min_posterior"], stride * rotates
            )
            results = self.runner.map(function, jobs, "LDA")
            stats, residuals = next(results)
            for more in results:
                stats, residuals = stats + more[0], residuals + more[1]
            log_fit(f"LDA, {sizes[iteration]} Gaussians", iteration, stats)
            variance = stats.mean_and_variance()[1]
            gmm = ml_update(gmm, stats, training.floors(variance))
            if rotates:
                prior = fmllr.expected_stats(DiagGmm.single(dimension), _MLLT_PRIOR_FRAMES)
                rotation = fmllr.estimate(residuals + prior)[:, :-1]
                gmm = DiagGmm(gmm.weights, gmm.means @ rotation.T, gmm.variances @ (rotation**2).T)
                projection = replace(projection, matrix=rotation @ projection.matrix)
            return _Growth(gmm, projection, variance)

        shape = len(si.loops), 1, dimension
        flat = DiagGmm(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))
        first = _Growth(flat, Projection(statics, settings["lda.context"], matrix), np.ones(dimension))
        grown = self.runner.iterate("Growing", first, len(sizes), advance)
        training.features = training.features.changed(dict.fromkeys(training.ids, grown.projection.apply))
        normaliser, model = (
            replace(start.normaliser, projection=grown.projection),
            AcousticModel.of(Hmm(grown.gmm, si.loops)),
        )
        system = replace(start, model=model, variance=grown.variance, normaliser=normaliser)
        return re_estimate(training, system, sizes[-1:] * settings["variants.iterations"])


def _scatter(splicing: tuple[int, int], states: int, job: _Aligned) -> ScatterStats:
    return accumulate_scatter(
        np.vstack([splice(frames, *splicing) for frames in job[0].arrays()]), job[1], states
    )


def _accumulate(
    gmm: DiagGmm, projection: Projection, min_posterior: float, stride: int, job: _Aligned
) -> tuple[GmmStats, fmllr.FmllrStats]:
    """MLLT is fMLLR of the frames' distances from their means. A stride of 0 leaves its statistics empty."""
    frames, states = np.vstack([projection.apply(own) for own in job[0].arrays()]), job[1]
    some = slice(None, None, stride) if stride else slice(0)
    means, variances = fmllr.best_gaussians(gmm, frames[some], states[some])
    residuals = fmllr.accumulate(frames[some] - means, np.zeros_like(means), variances)
    return accumulate_aligned(gmm, frames, states, min_posterior), residuals


@dataclass(frozen=True)
class _Adapted:
    hmm: Hmm
    transforms: np.ndarray  # (speakers, D, D + 1)


class SAT(Refinement):
    """Speaker-adaptive training: each speaker's frames get an fMLLR transform, in training and in use."""

    SECTIONS = ("sat", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return super()._obstacle(start) or _has(start.normaliser, "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        speakers, unadapted, si = normalising.speakers_of(training), training.features, start.hmm()
        aligners = {name: normalising.by_transcript(training, ids) for name, ids in speakers.items()}
        prior_of = partial(
            SpeakerPrior, silent_states=start.states_per_phone, frames=self.settings["sat.prior_frames"]
        )

        def advance(state: _Adapted, iteration: int) -> _Adapted:
            hmm, transforms = state.hmm, state.transforms
            if iteration % _ITERATIONS_A_TRANSFORM == 0:
                prior, pairs = prior_of(hmm), zip(speakers, transforms, strict=True)
                estimates = {name: partial(_improved, prior, aligners[name], own) for name, own in pairs}
                transforms = np.stack(
                    normalising.for_each_speaker(estimates, speakers, unadapted, self.runner)
                )
            training.features = normalising.adapted(unadapted, speakers, transforms)
            stats = training.accumulate(hmm, training.shards(), "SAT, without the Jacobian", iteration)
            return _Adapted(update(hmm, stats, training.floors(start.variance)), transforms)

        identities = np.stack(
            [np.eye(si.gmm.dimension, si.gmm.dimension + 1, dtype=np.float32)] * len(speakers)
        )
        state = self.runner.iterate("SAT", _Adapted(si, identities), self.settings["sat.iterations"], advance)
        self.transforms_ = dict(
            zip(map(training.speech.speaker_name, speakers), state.transforms, strict=True)
        )
        adapter = Adapter(
            si, prior_of(state.hmm), normalising.speech_digests(training, speakers), state.transforms
        )
        return replace(
            start, model=AcousticModel.of(state.hmm), normaliser=replace(start.normaliser, adapter=adapter)
        )


def _improved(prior: SpeakerPrior, align: Aligner, transform: np.ndarray) -> np.ndarray:
    return prior.estimate(align(prior.hmm, transform))
