"""+sat: speaker-adaptive training. Each speaker's frames get an fMLLR transform, in training and in use."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from pyfa.asr import fmllr
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm, update
from pyfa.io.data_dir import invert
from pyfa.pipeline.asr.alignment import aligned_states
from pyfa.pipeline.asr.normalisation import Adapter, Fit, SpeakerPrior
from pyfa.pipeline.asr.training_set import TrainingSet, TranscribedShard, log_fit

_ITERATIONS_A_TRANSFORM = 2


@dataclass(frozen=True)
class _State:
    hmm: Hmm
    transforms: np.ndarray  # (speakers, D, D + 1)


def add_sat(training: TrainingSet, si: Hmm) -> Hmm:
    step, settings, size = training.step, training.step.settings, training.shard_frames
    groups, warps = (
        invert(training.speaker),
        {key: training.fits.get(key, Fit()).warp for key in training.ids},
    )
    unadapted = [training.shards(ids, size) for ids in groups.values()]
    ends = np.cumsum([0, *map(len, training.raw_features.packed_groups(groups, size))])

    def prior_of(hmm: Hmm) -> SpeakerPrior:
        return SpeakerPrior(hmm, training.language.lexicon.states_per_phone, settings["sat.prior_frames"])

    def use(transforms: np.ndarray) -> None:
        pairs = zip(groups.values(), transforms, strict=True)
        training.fits = {key: Fit(warps[key], transform) for ids, transform in pairs for key in ids}

    def advance(state: _State, iteration: int) -> _State:
        transforms = state.transforms
        if iteration % _ITERATIONS_A_TRANSFORM == 0:
            speakers = list(zip(unadapted, transforms, strict=True))
            jobs = [speakers[start:end] for start, end in pairwise(ends)]
            function = partial(_transforms, prior_of(state.hmm), training.language, settings["training.beam"])
            transforms = np.concatenate(list(step.executor.map(function, jobs, "Transforms")))
        use(transforms)
        stats = training.accumulate(state.hmm, training.shards(training.ids), "sat")
        log_fit("sat, without the Jacobian", iteration, stats.gmm)
        return _State(update(state.hmm, stats, training.floors), transforms)

    identity = np.eye(si.gmm.dimension, si.gmm.dimension + 1, dtype=np.float32)
    state = step.iterate(
        "sat", _State(si, np.stack([identity] * len(groups))), settings["sat.iterations"], advance
    )
    use(state.transforms)
    search = (settings[f"decoding.{key}"] for key in ("lm_weight", "penalty", "beam"))
    adapter = Adapter(si, prior_of(state.hmm), training.language, settings["sat.passes"], *search)
    training.normaliser = replace(training.normaliser, adapter=adapter)
    return state.hmm


def _transforms(
    prior: SpeakerPrior,
    language: Language,
    beam: float,
    speakers: list[tuple[list[TranscribedShard], np.ndarray]],
) -> np.ndarray:
    transforms = []
    for shards, transform in speakers:
        stats = prior.stats
        for block in (shard.block(language) for shard in shards):
            adapted = fmllr.apply_transform(transform, block.frames)
            states = aligned_states(prior.hmm, block._replace(frames=adapted), beam)
            stats += prior.accumulate(block.frames, adapted, states)
        transforms.append(fmllr.estimate(stats))
    return np.stack(transforms)
