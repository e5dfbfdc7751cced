"""Decode a data directory with the systems of one model set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.asr.hmm import Hmm
from pyfa.asr.models import AcousticModel
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir, invert
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.io.labels import parse_number
from pyfa.io.tables import read_table, write_lines
from pyfa.pipeline.asr.clustering import classify
from pyfa.pipeline.asr.normalisation import Fit, MappedFeatures, Normaliser
from pyfa.pipeline.asr.plan import planned
from pyfa.pipeline.asr.systems import changed_dir, front_end_of, methods_of, model_path, variant_of
from pyfa.pipeline.asr.training_set import (
    load_acoustic_model,
    load_normaliser,
    load_setup,
    map_by_class,
    refuse_long_utterances,
    shard_frames,
)
from pyfa.pipeline.skipping import split_usable
from pyfa.run.step import Step


@dataclass(frozen=True)
class Weights:
    """The settings that tuning chooses for a system."""

    lm_weight: float
    penalty: float
    smoothing: float


def default_weights(step: Step) -> Weights:
    return step.settings.options("decoding", Weights, smoothing=step.settings["stranded.smoothing"])


def write_weights(path: Path, weights: Mapping[str, Weights]) -> None:
    lines = (" ".join([system, *map(str, astuple(own))]) for system, own in weights.items())
    write_lines(path, ["system lm_weight penalty smoothing", *lines])


def read_weights(path: Path) -> dict[str, Weights]:
    weights = {}
    for system, row in read_table(path).items():
        if system == "system":
            continue
        try:
            lm_weight, penalty, smoothing = (parse_number(field, "weight") for field in row.fields)
            if min(lm_weight, smoothing) < 0:
                raise ValueError("only the penalty may be negative")
        except ValueError as error:
            raise UserError(
                f"{row.where}: expected '{system} lm_weight penalty smoothing': {error}"
            ) from None
        weights[system] = Weights(lm_weight, penalty, smoothing)
    return weights


def _decode_shard(searches: Sequence[Search], hmm: Hmm, shard: Shard) -> dict[str, list[np.ndarray]]:
    decoder = Decoder(hmm)
    return {name: [path.words for path in decoder.decode(frames, searches)] for name, frames in shard.read()}


def _fit_speakers(normaliser: Normaliser, speakers: list[Shard]) -> dict[str, Fit]:
    fits: dict[str, Fit] = {}
    for shard in speakers:
        fits |= zip(shard.ids, normaliser.fit(partial(_frames_of, shard)), strict=True)
    return fits


def _frames_of(shard: Shard) -> Iterator[np.ndarray]:
    return (frames for _, frames in shard.read())


def acoustic_scale(step: Step, model: AcousticModel) -> float:
    return float(step.settings["stranded.acoustic_scale"]) if model.mtms else 1.0


class Recogniser:
    """Decodes the utterances (by default all) that have features. `unusable` has the others' reasons."""

    def __init__(
        self,
        step: Step,
        model_dir: Path,
        data: DataDir,
        features: FeatureSet,
        ids: Sequence[str] | None = None,
    ) -> None:
        self._step, self.model_dir, self._data = step, model_dir, data
        self.systems = planned(model_dir / "train", "reported")
        self._raw = {"": features}
        for name in {*map(front_end_of, self.systems)} - {""}:
            self._raw[name] = FeatureSet(changed_dir(features.path, name))
        self.setups = {
            variant: load_setup(model_dir / variant / "train", self._raw[front_end_of(variant)])
            for variant in {"", *map(variant_of, self.systems)}
        }
        self.ids, self.unusable = list(data.utterances if ids is None else ids), dict[str, str]()
        for own in self._raw.values():
            self.ids, unusable = split_usable(data, own, self.ids)
            self.unusable |= unusable
            refuse_long_utterances(data, own, self.ids)
        self._classes: dict[int, list[int]] = {1: [0] * len(self.ids)}
        self._normalised: dict[str, FeatureSet] = {"": features}

    def load(self, system: str) -> AcousticModel:
        return load_acoustic_model(model_path(self.model_dir, system), self.setups[variant_of(system)])

    def uses_speaker_ids(self, system: str) -> bool:
        return "sat" in methods_of(system) and len({self._data.speaker[key] for key in self.ids}) < len(
            self.ids
        )

    def decode(
        self, system: str, model: AcousticModel, smoothing: float, costs: Sequence[tuple[float, float]]
    ) -> dict[str, list[np.ndarray]]:
        """Utterance -> its Path.words under each (language-model weight, penalty)."""
        graph = self.setups[variant_of(system)].language.decoding_graph
        beam = self._step.settings["decoding.beam"]
        scale = acoustic_scale(self._step, model)
        searches = [
            weighted_search(graph, scale * weight, scale * penalty, scale * beam) for weight, penalty in costs
        ]
        chosen, size = self._choose_classes(model), shard_frames(self._raw[""], self.ids)
        hmms, shards = [], []
        for index in sorted(set(chosen)):
            members = [key for key, own in zip(self.ids, chosen, strict=True) if own == index]
            hmms.append(model.hmm(index, smoothing, scale))
            shards.append(self._features_for(variant_of(system)).shards(members, size))
        results = map_by_class(self._step, partial(_decode_shard, searches), hmms, shards, system)
        return {key: words for result in results for key, words in result.items()}

    def _features_for(self, variant: str) -> FeatureSet:
        """Warps and transforms are estimated once for all the systems of a variant."""
        if variant not in self._normalised:
            normaliser = load_normaliser(self.model_dir / variant / "train")
            features = self._raw[front_end_of(variant)]
            fits = self._fit(normaliser, features, variant) if normaliser.warper or normaliser.adapter else {}
            self._normalised[variant] = MappedFeatures(features, normaliser, fits)
        return self._normalised[variant]

    def _fit(self, normaliser: Normaliser, features: FeatureSet, label: str) -> dict[str, Fit]:
        groups = invert({key: self._data.speaker[key] if normaliser.adapter else key for key in self.ids})
        lots = features.packed_groups(groups, shard_frames(features, self.ids) / 2)
        jobs = [[features.shard(groups[name]) for name in names] for names in lots]
        results = self._step.executor.map(partial(_fit_speakers, normaliser), jobs, label)
        return {key: fit for result in results for key, fit in result.items()}

    def _choose_classes(self, model: AcousticModel) -> list[int]:
        """The first pass. Only the oracle systems, whose classes are named for groups, read labels."""
        if model.groups:
            return [self._group_index(key, model.groups) for key in self.ids]
        if model.classes not in self._classes:
            folder = self.model_dir / "classes"
            self._classes[model.classes] = classify(
                self._step, folder, model.classes, self._raw[""], self.ids
            )
        return self._classes[model.classes]

    def _group_index(self, utterance: str, groups: tuple[str, ...]) -> int:
        for group in self._data.groups[self._data.speaker[utterance]]:
            if group in groups:
                return groups.index(group)
        raise UserError(
            f"{self._data.where(utterance, 'utt2spk')}: its speaker is not labelled {' or '.join(groups)}"
        )
