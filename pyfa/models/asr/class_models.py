"""Train the models that differ by class: adapted models, and class weights on shared Gaussians."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pyfa.asr.adaptation import mllr, regression_tree
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.classes import select, stack
from pyfa.asr.hmm import Hmm, update_loops
from pyfa.asr.models import AcousticModel, collapse, concatenate_classes, update_class_weights
from pyfa.asr.system import AcousticSystem
from pyfa.errors import raise_faults
from pyfa.gmm import DiagGmm, Floors, GmmStats, map_update, ml_update, split
from pyfa.io.archive import Item, keep_arrays, read_entries, read_shapes
from pyfa.io.feature_set import Shard
from pyfa.models.asr.hmms import Refinement, growth_schedule
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.speaker_classes import SpeakerClasses
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, log_fit, sum_by_class

_Shards = Sequence[Sequence[TranscribedShard]]  # of each class


class _ByClass(Refinement):
    def __init__(self, base: Recogniser, classes: SpeakerClasses, **settings: Any) -> None:
        super().__init__(base, **settings)
        self.classes = classes

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        members = self.classes.members(training.speech, training.raw.frames, training.ids)
        model = self._train_classes(
            training, start.hmm(), list(map(training.shards, members)), training.floors(start.variance)
        )
        return replace(start, model=model, classes=self.classes.classes_)

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        raise NotImplementedError


class ClassAdapted(_ByClass):
    """For each class, MLLR of the means and then MAP of everything. A class with no data keeps the base model."""

    SECTIONS = ("adaptation", "training", "decoding")

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        settings, classes = self.settings, range(len(shards))
        tree = regression_tree(
            si.gmm, training.language.lexicon.silence_states, settings["adaptation.tree_depth"]
        )
        updates = [
            partial(mllr, tree=tree, min_frames=settings["adaptation.min_frames"]),
            partial(map_update, relevance=settings["adaptation.relevance"], floors=floors),
        ]

        def advance(gmms: DiagGmm, iteration: int) -> DiagGmm:
            hmms = [Hmm(select(gmms, index), si.loops) for index in classes]
            stats = [own.gmm for own in training.accumulate_by_class(hmms, shards, "Adapting")]
            return stack(
                list(
                    self.runner.threads.map(
                        lambda z: updates[iteration](hmms[z].gmm, stats[z]), classes, "Updating"
                    )
                )
            )

        gmms = self.runner.iterate("MLLR and MAP", stack([si.gmm] * len(shards)), len(updates), advance)
        return AcousticModel(gmms.weights, gmms.means, gmms.variances, si.loops)


class ClassWeights(_ByClass):
    """Classes share their Gaussians, each of which is begun from one class, and have weights of their own."""

    SECTIONS = ("class_weights", "adaptation", "training", "decoding")
    states: Mapping[str, Item] | None = None  # the base model's alignments, if they are at hand

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        prior, relevance = (
            concatenate_classes(self._small_models(training, si, shards, floors)),
            self.settings["adaptation.relevance"],
        )

        def advance(model: AcousticModel, iteration: int) -> AcousticModel:
            stats = list(
                training.accumulate_by_class([model.hmm(z) for z in range(model.classes)], shards, "Weights")
            )
            pooled, counts = reduce(operator.add, stats), np.stack([own.gmm.counts for own in stats])
            log_fit("Class weights", iteration, pooled.gmm)
            model = update_class_weights(model, prior, counts, pooled.gmm, relevance, floors)
            return replace(model, loops=update_loops(model.loops, pooled.moves))

        start = replace(
            AcousticModel.of(Hmm(prior, si.loops)), weights=np.stack([prior.weights] * len(shards))
        )
        return self.runner.iterate("Class weights", start, self.settings["class_weights.iterations"], advance)

    def _small_models(self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors) -> DiagGmm:
        """(Z, S, M / Z). All follow si's alignments, so a state means the same in each.

        They start from si's own mean and variance, which is where a state that a class never saw stays.
        """
        between, states = self.settings["hmm.split_iterations"], self._alignments(training)
        sizes = growth_schedule(max(1, si.gmm.gaussians // len(shards)), 1, between, between)
        function = partial(_accumulate_aligned, self.settings["training.min_posterior"])
        jobs = [[(s.features, [states[key] for key in s.features.ids]) for s in own] for own in shards]

        def advance(gmms: DiagGmm, iteration: int) -> DiagGmm:
            gmms = split(gmms, sizes[iteration], np.random.default_rng(iteration))
            models = [select(gmms, index) for index in range(len(shards))]
            totals = sum_by_class(self.runner, function, models, jobs, "Small models")
            return stack([ml_update(gmm, stats, floors) for gmm, stats in zip(models, totals, strict=True)])

        count = len(sizes) if sizes[-1] > 1 else 1  # one Gaussian on fixed alignments needs one pass
        return self.runner.iterate("Small models", stack([collapse(si.gmm)] * len(shards)), count, advance)

    def _alignments(self, training: TrainingSet) -> Mapping[str, Item]:
        if self.states is None:
            return keep_arrays(
                ((key, own.states) for key, own in self.base.alignments(training)), self.runner.scratch()
            )
        shapes = dict(zip(self.states, read_shapes(self.states.values()), strict=True))
        wrong = [key for key in training.ids if shapes.get(key) != (training.raw.frames[key],)]
        raise_faults(
            [f"{training.speech.where(key)}: the alignments are not of these frames" for key in wrong]
        )
        return self.states


def _accumulate_aligned(min_posterior: float, gmm: DiagGmm, job: tuple[Shard, list[Item]]) -> GmmStats:
    states = np.concatenate([np.zeros(0), *read_entries(job[1])])
    return accumulate_aligned(gmm, job[0].frames().reshape(-1, gmm.dimension), states, min_posterior)
