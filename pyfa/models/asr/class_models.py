"""Train the models that differ by class: adapted models, and class weights on shared Gaussians."""

import logging
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from pyfa.asr.adaptation import mllr, regression_tree
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.classes import select, stack
from pyfa.asr.hmm import Hmm, update_loops
from pyfa.asr.models import AcousticModel, collapse, concatenate_classes, update_class_weights
from pyfa.asr.system import AcousticSystem
from pyfa.errors import UserError
from pyfa.gmm import DiagGmm, Floors, PackedStats, map_update, ml_update, split
from pyfa.io.archive import Item, keep_arrays, read_entries, read_scp, read_shapes
from pyfa.io.feature_set import Shard
from pyfa.models.asr.hmms import Refinement, growth_schedule
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.speaker_classes import SpeakerClasses
from pyfa.models.asr.trail import Trail
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, log_fit, sum_by_class
from pyfa.models.estimator import PathLike
from pyfa.models.skipping import refuse

logger = logging.getLogger(__name__)

_Shards = Sequence[Sequence[TranscribedShard]]  # of each class


class _ByClass(Refinement):
    def __init__(self, base: Recogniser, classes: SpeakerClasses, **settings: Any) -> None:
        super().__init__(base, **settings)
        if not (isinstance(classes, SpeakerClasses) and hasattr(classes, "classes_")):
            raise UserError(f"{type(self).__name__} needs SpeakerClasses that are fitted or loaded")
        self.classes = classes

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        shards = [training.shards(ids) for ids in self.classes.members(training)]
        model = self._train_classes(training, start.hmm(), shards, training.floors(start.variance))
        return replace(start, model=model, classes=self.classes.classes_)

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        raise NotImplementedError


class ClassAdapted(_ByClass):
    """For each class, MLLR of the means and then MAP of everything. An empty class keeps the base model."""

    SECTIONS = ("adaptation", "training", "decoding")

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        silence = training.language.lexicon.silence_states
        tree = regression_tree(si.gmm, silence, self.settings["adaptation.tree_depth"])
        updates = [
            partial(mllr, tree=tree, min_frames=self.settings["adaptation.min_frames"]),
            partial(map_update, relevance=self.settings["adaptation.relevance"], floors=floors),
        ]

        def advance(gmms: DiagGmm, iteration: int, trail: Trail) -> DiagGmm:
            classes, update = range(len(shards)), updates[iteration]
            hmms = [Hmm(select(gmms, z), si.loops) for z in classes]
            stats = list(training.accumulate_by_class(hmms, shards, "Adapting", trail))
            updated = self.runner.threads.map(
                lambda z: update(hmms[z].gmm, stats[z].gmm), classes, "Updating"
            )
            return stack(list(updated))

        gmms = training.iterate("MLLR and MAP", stack([si.gmm] * len(shards)), len(updates), advance)
        return AcousticModel(gmms.weights, gmms.means, gmms.variances, si.loops)


class ClassWeights(_ByClass):
    """Classes share their Gaussians, each of which is begun from one class, and have weights of their own."""

    SECTIONS = ("class_weights", "adaptation", "training", "decoding")

    def __init__(
        self, base: Recogniser, classes: SpeakerClasses, ali: PathLike | None = None, **settings: Any
    ) -> None:
        """`ali` is a folder from align.py with the base model's alignments. Without it they are made."""
        super().__init__(base, classes, **settings)
        self.ali = ali

    def _train_classes(
        self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors
    ) -> AcousticModel:
        prior = concatenate_classes(self._small_models(training, si, shards, floors))
        relevance = self.settings["adaptation.relevance"]

        def advance(model: AcousticModel, iteration: int, trail: Trail) -> AcousticModel:
            hmms = [model.hmm(z) for z in range(model.classes)]
            stats = list(training.accumulate_by_class(hmms, shards, "Weights", trail))
            pooled = reduce(operator.add, stats)
            log_fit("Class weights", iteration, pooled.gmm)
            counts = np.stack([own.gmm.counts for own in stats])
            model = update_class_weights(model, prior, counts, pooled.gmm, relevance, floors)
            return replace(model, loops=update_loops(model.loops, pooled.moves))

        weights = np.stack([prior.weights] * len(shards))
        start = AcousticModel(weights, prior.means[None], prior.variances[None], si.loops)
        return training.iterate("Class weights", start, self.settings["class_weights.iterations"], advance)

    def _small_models(self, training: TrainingSet, si: Hmm, shards: _Shards, floors: Floors) -> DiagGmm:
        """(Z, S, M / Z). All follow si's alignments, so a state means the same in each.

        They start from si's own mean and variance, which is where a state that a class never saw stays.
        """
        states = self._states(training)
        between = self.settings["hmm.split_iterations"]
        usual = int(si.gmm.sizes.sum()) // len(si.loops)
        sizes = growth_schedule(max(1, usual // len(shards)), 1, between, between)
        if (total := sizes[-1] * len(shards)) != usual and not training.language.tying:
            logger.warning("%d classes share evenly, so a state has %d Gaussians", len(shards), total)
        function = partial(_accumulate_aligned, self.settings["training.min_posterior"])
        jobs = [[(s.features, [states[key] for key in s.features.ids]) for s in own] for own in shards]

        def advance(gmms: DiagGmm, iteration: int) -> DiagGmm:
            gmms = split(gmms, sizes[iteration], np.random.default_rng(iteration))
            models = [select(gmms, index) for index in range(len(shards))]
            totals = sum_by_class(self.runner, function, models, jobs, "Small models")
            return stack(
                [ml_update(gmm, stats.unpacked(), floors) for gmm, stats in zip(models, totals, strict=True)]
            )

        count = len(sizes) if sizes[-1] > 1 else 1  # one Gaussian on fixed alignments needs one pass
        return self.runner.iterate("Small models", stack([collapse(si.gmm)] * len(shards)), count, advance)

    def _states(self, training: TrainingSet) -> Mapping[str, Item]:
        if self.ali is None:
            aligned = ((key, alignment.states) for key, alignment in self.base.alignments(training))
            return keep_arrays(aligned, self.runner.scratch())
        states = read_scp(Path(self.ali, "states.scp"))
        shapes = dict(zip(states, read_shapes(states.values()), strict=True))
        wrong = [key for key in training.ids if shapes.get(key) != (training.raw.frames[key],)]
        refuse(training.speech, dict.fromkeys(wrong, f"the alignments in {self.ali} are not of its frames"))
        return states


def _accumulate_aligned(min_posterior: float, gmm: DiagGmm, job: tuple[Shard, list[Item]]) -> PackedStats:
    states = np.concatenate([np.zeros(0), *read_entries(job[1])])
    return accumulate_aligned(gmm, job[0].frames().reshape(-1, gmm.dimension), states, min_posterior)
