"""Train the one-pass systems: the speaker-independent baseline, and stranded models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyfa.asr.hmm import Hmm, flat_start, update
from pyfa.asr.models import AcousticModel
from pyfa.asr.stranded import MtmCounts
from pyfa.gmm import split
from pyfa.pipeline.asr.training_set import TrainingSet, log_fit


def growth_schedule(gaussians: int, first: int, between: int, last: int) -> list[int]:
    """The Gaussians a state in each iteration: one at first, then doubling, then the full number."""
    sizes = [1] * first
    for doublings in range(1, (gaussians - 1).bit_length()):
        sizes += [2**doublings] * between
    return sizes + [gaussians] * last


def train_from_flat_start(training: TrainingSet, system: str, ids: Sequence[str]) -> AcousticModel:
    settings, setup = training.step.settings, training.setup
    counts = (settings[f"hmm.{name}_iterations"] for name in ("flat", "split", "final"))
    lexicon = setup.language.lexicon
    is_quiet = settings["hmm.quiet_silence"] and settings["features.keep_energy"]
    quiet = lexicon.silence_states if is_quiet else []
    start = flat_start(lexicon.state_count, setup.mean, setup.variance, quiet)
    return AcousticModel.of(
        re_estimate(training, system, ids, start, growth_schedule(setup.gaussians, *counts))
    )


def re_estimate(
    training: TrainingSet, label: str, ids: Sequence[str], start: Hmm, sizes: Sequence[int]
) -> Hmm:
    """An iteration of Baum-Welch for each of these numbers of Gaussians a state."""
    shards = training.shards(ids)

    def advance(hmm: Hmm, iteration: int) -> Hmm:
        hmm = replace(hmm, gmm=split(hmm.gmm, sizes[iteration], np.random.default_rng(iteration)))
        stats = training.accumulate(hmm, shards, label)
        log_fit(f"{label}, {sizes[iteration]} Gaussians", iteration, stats.gmm)
        return update(hmm, stats, training.floors)

    return training.step.iterate(label, start, len(sizes), advance)


def train_stranded(training: TrainingSet, system: str, start: Hmm, mtms: MtmCounts) -> AcousticModel:
    """Re-estimate everything, from the Gaussians and loops of `start` and from these MTMs."""
    settings, shards = training.step.settings, training.shards(training.ids)

    def advance(model: AcousticModel, iteration: int) -> AcousticModel:
        hmm = model.hmm(0, settings["stranded.smoothing"], settings["stranded.acoustic_scale"])
        stats = training.accumulate(hmm, shards, system)
        log_fit(system, iteration, stats.gmm)
        return AcousticModel.of(update(hmm, stats, training.floors), replace(mtms, counts=stats.mtms))

    return training.step.iterate(
        system, AcousticModel.of(start, mtms), settings["stranded.iterations"], advance
    )
