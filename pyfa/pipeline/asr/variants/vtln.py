"""+vtln: warp each utterance toward one vocal-tract length."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyfa.asr.hmm import Hmm
from pyfa.asr.vtln import Warper
from pyfa.errors import UserError
from pyfa.features.warping import warp_matrix
from pyfa.gmm import DiagGmm
from pyfa.io.feature_set import Shard
from pyfa.pipeline.asr.frame_choice import FrameChoice
from pyfa.pipeline.asr.normalisation import Fit, Normaliser
from pyfa.pipeline.asr.training import re_estimate
from pyfa.pipeline.asr.training_set import TrainingSet, evenly_spaced
from pyfa.pipeline.front_end import FrontEnd

# The warper's GMM is small, so a sample is enough.
_SAMPLE_UTTERANCES, _SAMPLE_FRAMES = 1000, 300
_FRAMES_A_GAUSSIAN = 100


def add_vtln(training: TrainingSet, si: Hmm) -> Hmm:
    step, features, choice = (
        training.step,
        training.raw_features,
        FrameChoice.from_settings(training.step.settings),
    )
    training.normaliser = replace(training.normaliser, warper=_train_warper(training, choice), choice=choice)
    shards = features.shards(training.ids, training.shard_frames)
    warps = (
        warp
        for own in step.executor.map(partial(_warps, training.normaliser), shards, "Warps")
        for warp in own
    )
    training.fits = {key: Fit(warp) for key, warp in zip(training.ids, warps, strict=True)}
    return re_estimate(
        training, "vtln", training.ids, si, [si.gmm.gaussians] * step.settings["variants.iterations"]
    )


def _train_warper(training: TrainingSet, choice: FrameChoice) -> Warper:
    """Warps are chosen again as the GMM grows: a large one would learn every length and need no warp."""
    step, front_end = training.step, FrontEnd.from_signature(training.setup.front_end)
    if front_end is None:
        raise UserError("+vtln needs features that make_features.py made from audio")
    factors = sorted({1.0, *step.settings["vtln.warps"]})
    matrices = np.array([warp_matrix(front_end.options, factor) for factor in factors], np.float32)
    shards = training.raw_features.shards(evenly_spaced(training.ids, _SAMPLE_UTTERANCES), 8_000)
    sample = [own for part in step.executor.map(partial(_sample, choice), shards, "Speech") for own in part]

    warper = Warper(np.array(factors), matrices, DiagGmm.single(matrices.shape[1]))
    warper = warper.refitted(sample, warps := [factors.index(1.0)] * len(sample), 1)
    final = max(1, min(step.settings["vtln.gaussians"], sum(map(len, sample)) // _FRAMES_A_GAUSSIAN))
    for size in [*(2**power for power in range(1, (final - 1).bit_length())), final, final]:
        warper = warper.refitted(sample, warps, size)
        warps = list(step.threads.map(warper.choose, sample, "Warps"))
    return warper


def _sample(choice: FrameChoice, shard: Shard) -> list[np.ndarray]:
    return [choice.choose(frames)[:_SAMPLE_FRAMES].copy() for _, frames in shard.read()]


def _warps(normaliser: Normaliser, shard: Shard) -> list[int]:
    return [normaliser.warp(frames) for _, frames in shard.read()]
