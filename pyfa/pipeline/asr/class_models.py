"""Train the systems that have a model for each class: adapted models and class-weight models."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from pyfa.asr.adaptation import mllr, regression_tree
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.classes import select, stack
from pyfa.asr.hmm import Hmm, update_loops
from pyfa.asr.models import AcousticModel, collapse, concatenate_classes, update_class_weights
from pyfa.gmm import DiagGmm, GmmStats, map_update, ml_update, split
from pyfa.io.archive import Entry
from pyfa.io.feature_set import Shard
from pyfa.pipeline.asr.training import growth_schedule
from pyfa.pipeline.asr.training_set import TrainingSet, log_fit, map_by_class, sum_by_class

Members = Sequence[Sequence[str]]  # the utterances of each class


def adapt(training: TrainingSet, system: str, si: Hmm, members: Members) -> AcousticModel:
    """MLLR of the means, then MAP of everything from the moved model. A class with no data keeps `si`."""
    settings, shards = training.step.settings, [training.shards(ids) for ids in members]
    tree = regression_tree(
        si.gmm, training.language.lexicon.silence_states, settings["adaptation.tree_depth"]
    )
    updates = [
        partial(mllr, tree=tree, min_frames=settings["adaptation.min_frames"]),
        partial(map_update, relevance=settings["adaptation.relevance"], floors=training.floors),
    ]

    def advance(gmms: DiagGmm, iteration: int) -> DiagGmm:
        hmms = [Hmm(select(gmms, index), si.loops) for index in range(len(members))]
        stats = [own.gmm for own in training.accumulate_by_class(hmms, shards, system)]
        update = updates[iteration]
        return stack(
            list(training.step.threads.map(lambda z: update(hmms[z].gmm, stats[z]), range(len(hmms)), system))
        )

    gmms = training.step.iterate(system, stack([si.gmm] * len(members)), len(updates), advance)
    return AcousticModel(gmms.weights, gmms.means, gmms.variances, si.loops)


def train_class_weights(
    training: TrainingSet, system: str, si: Hmm, alignments: Mapping[str, Entry], members: Members
) -> AcousticModel:
    settings, shards = training.step.settings, [training.shards(ids) for ids in members]
    prior = concatenate_classes(_train_small_models(training, system, si, alignments, members))

    def advance(model: AcousticModel, iteration: int) -> AcousticModel:
        hmms = [model.hmm(index) for index in range(model.classes)]
        stats = list(training.accumulate_by_class(hmms, shards, system))
        pooled, counts = reduce(operator.add, stats), np.stack([own.gmm.counts for own in stats])
        log_fit(system, iteration, pooled.gmm)
        relevance = settings["adaptation.relevance"]
        model = update_class_weights(model, prior, counts, pooled.gmm, relevance, training.floors)
        return replace(model, loops=update_loops(model.loops, pooled.moves))

    start = replace(AcousticModel.of(Hmm(prior, si.loops)), weights=np.stack([prior.weights] * len(members)))
    return training.step.iterate(system, start, settings["class_weights.iterations"], advance)


def _accumulate_aligned(min_posterior: float, gmm: DiagGmm, shards: tuple[Shard, Shard]) -> GmmStats:
    if not shards[0].entries:
        return accumulate_aligned(gmm, np.zeros((0, gmm.dimension)), np.zeros(0), min_posterior)
    (frames, _), (states, _) = (shard.stack() for shard in shards)
    return accumulate_aligned(gmm, frames, states, min_posterior)


def _train_small_models(
    training: TrainingSet, system: str, si: Hmm, alignments: Mapping[str, Entry], members: Members
) -> DiagGmm:
    """(Z, S, M / Z). All follow si's alignments, so a state means the same in each.

    They start from si's own mean and variance, which is where a state that a class never saw stays.
    """
    settings = training.step.settings
    between = settings["hmm.split_iterations"]
    sizes = growth_schedule(si.gmm.gaussians // len(members), 1, between, between)
    function = partial(_accumulate_aligned, settings["training.min_posterior"])
    shards = [
        [(s.features, Shard(tuple(alignments[key] for key in s.features.ids))) for s in training.shards(ids)]
        for ids in members
    ]

    def advance(gmms: DiagGmm, iteration: int) -> DiagGmm:
        gmms = split(gmms, sizes[iteration], np.random.default_rng(iteration))
        models = [select(gmms, index) for index in range(len(members))]
        totals = sum_by_class(map_by_class(training.step, function, models, shards, system), shards)
        return stack(
            [ml_update(gmm, stats, training.floors) for gmm, stats in zip(models, totals, strict=True)]
        )

    count = len(sizes) if sizes[-1] > 1 else 1  # one Gaussian on fixed alignments needs one pass
    return training.step.iterate(
        f"{system} by class", stack([collapse(si.gmm)] * len(members)), count, advance
    )
