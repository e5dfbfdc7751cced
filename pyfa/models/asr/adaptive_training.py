"""Train a model on frames that each speaker's own fMLLR transform has changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.hmm import Hmm, update
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Adapter, Aligner, SpeakerPrior, transformed
from pyfa.asr.system import AcousticSystem
from pyfa.gmm import DiagGmm, PackedStats, ml_update
from pyfa.gmm.update import resize
from pyfa.io.feature_set import Shard
from pyfa.models.asr import normalising
from pyfa.models.asr.hmms import Refinement, growth_schedule, has_already
from pyfa.models.asr.trail import Trail
from pyfa.models.asr.training_set import TrainingSet, log_fit

_ITERATIONS_A_TRANSFORM = 2
_SINGLE_GAUSSIAN_PASSES, _LARGEST_TARGET = 3, 4


@dataclass(frozen=True)
class _Adapted:
    hmm: Hmm
    transforms: np.ndarray  # (speakers, D, D + 1)


class SAT(Refinement):
    """Speaker-adaptive training: each speaker's frames get an fMLLR transform, in training and in use."""

    SECTIONS = ("sat", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        return super()._obstacle(start) or has_already(start.normaliser, "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        speakers = normalising.speakers_of(training)
        aligners = {name: normalising.by_transcript(training, ids) for name, ids in speakers.items()}
        unadapted = training.features

        def prior_of(hmm: Hmm) -> SpeakerPrior:
            return SpeakerPrior(hmm, start.states_per_phone, self.settings["sat.prior_frames"])

        def advance(state: _Adapted, iteration: int, trail: Trail) -> _Adapted:
            hmm, transforms = state.hmm, state.transforms
            if iteration % _ITERATIONS_A_TRANSFORM == bool(start.tying):
                prior = prior_of(hmm)
                pairs = zip(speakers, transforms, strict=True)
                estimates = {name: partial(_improved, prior, aligners[name], old) for name, old in pairs}
                improved = normalising.for_each_speaker(estimates, speakers, unadapted, self.runner)
                transforms = np.stack(improved)
            training.features = normalising.adapted(unadapted, speakers, transforms)
            stats = training.accumulate(hmm, training.shards(), "SAT, without the Jacobian", iteration, trail)
            return _Adapted(update(hmm, stats, training.floors(start.variance)), transforms)

        si = start.hmm()
        identity = np.eye(si.gmm.dimension, si.gmm.dimension + 1, dtype=np.float32)
        state = _Adapted(si, np.stack([identity] * len(speakers)))
        iterations = self.settings["sat.iterations"]
        if start.tying:
            state = _regrown(training, speakers, state, prior_of, start.variance)
            iterations -= iterations // 2
        state = training.iterate("SAT", state, iterations, advance)
        names = map(training.speech.speaker_name, speakers)
        self.transforms_ = dict(zip(names, state.transforms, strict=True))
        digests = normalising.speech_digests(training, speakers)
        adapter = Adapter(si, prior_of(state.hmm), digests, state.transforms)
        normaliser = replace(start.normaliser, adapter=adapter)
        return replace(start, model=AcousticModel.of(state.hmm), normaliser=normaliser)


def _improved(prior: SpeakerPrior, align: Aligner, transform: np.ndarray) -> np.ndarray:
    return prior.estimate(align(prior.hmm, transform))


def _regrown(
    training: TrainingSet,
    speakers: normalising.Speakers,
    start: _Adapted,
    prior_of: Callable[[Hmm], SpeakerPrior],
    variance: np.ndarray,
) -> _Adapted:
    """Grow the mixtures anew on `start`'s alignments, and find the transforms while the mixtures are small.

    Large ones have learnt each training speaker, and would leave the transforms little to do.
    """
    runner, unadapted, floors = training.runner, training.features, training.floors(variance)
    alignments, states = training.aligned(start.hmm), dict[str, np.ndarray]()
    for shard, own in alignments:
        ends = np.cumsum([training.raw.frames[key] for key in shard.ids])
        states |= zip(shard.ids, np.split(own, ends[:-1]), strict=True)
    shares = start.hmm.gmm.sizes
    sizes = growth_schedule(int(shares.max()), _SINGLE_GAUSSIAN_PASSES, 2, 2)

    def estimate(prior: SpeakerPrior, ids: Sequence[str], transform: np.ndarray) -> Callable[[], np.ndarray]:
        return partial(_on_alignment, prior, unadapted.shard(ids), [states[key] for key in ids], transform)

    def advance(state: _Adapted, iteration: int) -> _Adapted:
        transforms, size = state.transforms, sizes[iteration]
        if iteration and (size == 1 or (size <= _LARGEST_TARGET and size > sizes[iteration - 1])):
            prior, pairs = prior_of(state.hmm), zip(speakers.items(), transforms, strict=True)
            estimates = {name: estimate(prior, ids, old) for (name, ids), old in pairs}
            transforms = np.stack(normalising.for_each_speaker(estimates, speakers, unadapted, runner))
        features = normalising.adapted(unadapted, speakers, transforms)
        jobs = [(features.shard(shard.ids), own) for shard, own in alignments]
        gmm = resize(state.hmm.gmm, np.minimum(shares, size), np.random.default_rng(iteration))
        stats = runner.sum(
            partial(_accumulate, gmm, training.settings["training.min_posterior"]), jobs, "Growing"
        ).unpacked()
        log_fit(f"SAT, up to {size} Gaussians, without the Jacobian", iteration, stats)
        return _Adapted(replace(state.hmm, gmm=ml_update(gmm, stats, floors)), transforms)

    shape = len(shares), 1, len(variance)
    flat = DiagGmm(np.ones(shape[:2]), np.zeros(shape), np.broadcast_to(variance, shape).copy())
    return runner.iterate("Regrowing", replace(start, hmm=replace(start.hmm, gmm=flat)), len(sizes), advance)


def _on_alignment(
    prior: SpeakerPrior, shard: Shard, states: list[np.ndarray], transform: np.ndarray
) -> np.ndarray:
    pairs = zip(shard.arrays(), states, strict=True)
    return prior.estimate((frames, transformed(transform, frames), own) for frames, own in pairs)


def _accumulate(gmm: DiagGmm, min_posterior: float, job: tuple[Shard, np.ndarray]) -> PackedStats:
    return accumulate_aligned(gmm, job[0].frames(), job[1], min_posterior)
