"""A training set as prepare_training.py leaves it, and passes of Baum-Welch over it."""

import itertools
import json
import logging
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from pyfa import gmm
from pyfa.asr.baum_welch import Block, Pruning, accumulate
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm, HmmStats
from pyfa.asr.models import AcousticModel
from pyfa.errors import UserError, raise_faults
from pyfa.gmm import Floors, GmmStats
from pyfa.io.archive import read_entries
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet, Shard, read_scp
from pyfa.io.models import load_model, save_model
from pyfa.io.tables import read_table, shown, write_lines, write_table
from pyfa.io.tracking import exists
from pyfa.pipeline.archives import open_archive
from pyfa.pipeline.asr.normalisation import Fit, MappedFeatures, Normaliser
from pyfa.pipeline.asr.plan import planned
from pyfa.pipeline.asr.systems import changed_dir
from pyfa.pipeline.skipping import require_usable
from pyfa.report.table import read_remarks
from pyfa.run.step import Step

logger = logging.getLogger(__name__)

MAX_FRAMES = 30_000  # in one utterance: five minutes at the usual shift
NORMALISER_FILE = "normaliser.npz"

Item = TypeVar("Item")
Model = TypeVar("Model")
Total = TypeVar("Total")


@dataclass(frozen=True)
class Setup:
    """What every model of a training set shares."""

    language: Language
    mean: np.ndarray  # (D,), of all training frames
    variance: np.ndarray  # (D,)
    gaussians: int
    front_end: str
    frame_seconds: float


class TranscribedShard(NamedTuple):
    features: Shard
    words: list[list[int]]

    def block(self, language: Language) -> Block:
        frames, bounds = self.features.stack() if self.words else (np.zeros((0, 0)), np.zeros(1, int))
        return Block(self.features.ids, frames, bounds, *language.transcript_graphs(self.words))


def load_setup(train_dir: Path, features: FeatureSet) -> Setup:
    setup = load_model(train_dir / "setup.npz", Setup)
    features.require_front_end(setup.front_end, train_dir / "setup.npz")
    return setup


def load_acoustic_model(path: Path, setup: Setup) -> AcousticModel:
    model = load_model(path, AcousticModel)
    if (len(model.loops), model.means.shape[-1]) != (setup.language.lexicon.state_count, len(setup.mean)):
        raise UserError(f"{shown(path)} was made with another lexicon or other features")
    return model


def shard_frames(features: FeatureSet, ids: Sequence[str]) -> int:
    """Enough shards to share among jobs, each large enough to outweigh the adding of its statistics."""
    return int(np.clip(sum(map(features.frames.__getitem__, ids)) / 16, 8_000, 64_000))


def make_setup(step: Step, features: FeatureSet, ids: list[str], language: Language, gaussians: int) -> Setup:
    shards = features.shards(ids, shard_frames(features, ids))
    stats = step.executor.sum(partial(_moments, features.dim), shards, "Mean and variance")
    mean, variance = stats.mean_and_variance()
    frame_seconds = json.loads(features.front_end)["features.frame_shift_ms"] / 1000
    return Setup(language, mean, variance, gaussians, features.front_end, frame_seconds)


def _moments(dimension: int, shard: Shard) -> GmmStats:
    return gmm.accumulate(gmm.DiagGmm.single(dimension), shard.stack()[0])


def evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def refuse_long_utterances(data: DataDir, features: FeatureSet, ids: Sequence[str]) -> None:
    raise_faults(
        [
            f"{data.where(key)} has {features.frames[key]:,} frames, and recognition takes at most "
            f"{MAX_FRAMES:,}. Cut it with a `segments` file."
            for key in ids
            if features.frames[key] > MAX_FRAMES
        ]
    )


def log_fit(label: str, iteration: int, stats: GmmStats) -> None:
    per_frame = stats.log_likelihood / max(stats.frames, 1)
    logger.info("%s, iteration %d: log-likelihood %.4f a frame", label, iteration + 1, per_frame)


def _with_own_model(
    function: Callable[[Model, Item], Total], models: Sequence[Model], job: tuple[int, Item]
) -> Total:
    return function(models[job[0]], job[1])


def map_by_class(
    step: Step,
    function: Callable[[Model, Item], Total],
    models: Sequence[Model],
    shards: Sequence[Sequence[Item]],
    label: str,
) -> Iterator[Total]:
    """Yield function(model, shard) for each class's model and shards. A cluster gets the models only once."""
    jobs = [(index, shard) for index, own in enumerate(shards) for shard in own]
    return step.executor.map(partial(_with_own_model, function, models), jobs, label)


def sum_by_class(results: Iterator[Total], shards: Sequence[Sized]) -> Iterator[Total]:
    """Add up the results of `map_by_class` for each class, which must have a shard at least."""
    for own in shards:
        yield reduce(operator.add, itertools.islice(results, len(own)))


def _accumulate_shard(language: Language, pruning: Pruning, hmm: Hmm, shard: TranscribedShard) -> HmmStats:
    return accumulate(hmm, shard.block(language), pruning)


def load_normaliser(train_dir: Path) -> Normaliser:
    """That of a variant's training set. The paper's own systems have one that changes nothing."""
    path = train_dir / NORMALISER_FILE
    return load_model(path, Normaliser) if exists(path) else Normaliser()


class TrainingSet:
    """Reads the arguments of `training_parser`, and the one named `out_dir`.

    The set of a variant may also have another front end, copies of the utterances, and a normaliser with
    each utterance's fit.
    """

    def __init__(self, step: Step) -> None:
        self.step, self.data = step, DataDir(step.args.train_dir)
        folder = self.data.path
        self.front_end, self.copies = (
            "".join(read_remarks(folder / "front_end")),
            read_remarks(folder / "copies"),
        )
        self.raw_features = FeatureSet(self.feat_dir())
        for kind in self.copies:
            self.raw_features.add(FeatureSet(self.feat_dir(kind)))
        self.setup = load_setup(folder, self.raw_features)
        self.ids = require_usable(self.data, self.raw_features)
        self.text, self.speaker = dict(self.data.text), dict(self.data.speaker)
        self.normaliser = load_normaliser(folder)
        self.fits = _read_fits(folder, self.normaliser, self.speaker)

    def feat_dir(self, copies: str = "") -> Path:
        return changed_dir(self.step.args.feat_dir, self.front_end, copies)

    @property
    def language(self) -> Language:
        return self.setup.language

    @property
    def features(self) -> FeatureSet:
        return MappedFeatures(self.raw_features, self.normaliser, self.fits)

    @property
    def shard_frames(self) -> int:
        return shard_frames(self.raw_features, self.ids)

    def write(self, folder: Path) -> None:
        """As the training set of a variant."""
        output = self.step.output
        save_model(output(folder / "setup.npz"), self.setup)
        save_model(output(folder / NORMALISER_FILE), self.normaliser)
        write_lines(output(folder / "front_end"), filter(None, [self.front_end]))
        write_lines(output(folder / "copies"), self.copies)
        write_table(output(folder / "text"), self.text)
        write_table(output(folder / "utt2spk"), self.speaker)
        if warper := self.normaliser.warper:
            write_table(
                output(folder / "utt2warp"), {key: warper.factors[self.fits[key].warp] for key in self.ids}
            )
        if self.normaliser.adapter:
            transforms = {self.speaker[key]: fit.transform for key, fit in self.fits.items()}
            with open_archive(self.step, folder / "transforms") as writer:
                for speaker in sorted(transforms):
                    writer.write(speaker, np.asarray(transforms[speaker]))

    @property
    def floors(self) -> Floors:
        settings = self.step.settings
        variance = settings["hmm.variance_floor"] * self.setup.variance
        return Floors(variance, settings["hmm.weight_floor"], settings["hmm.min_count"])

    def planned(self, name: str) -> list[str]:
        return planned(self.data.path, name)

    def load(self, path: Path) -> AcousticModel:
        return load_acoustic_model(path, self.setup)

    def save(self, system: str, model: AcousticModel) -> None:
        save_model(self.step.output(self.step.args.out_dir / f"{system}.npz"), model)

    def in_group(self, group: str) -> list[str]:
        return [key for key in self.ids if group in self.data.groups[self.data.speaker[key]]]

    def shards(self, ids: Sequence[str], frames: int | None = None) -> list[TranscribedShard]:
        """With no utterances there is one empty shard, whose statistics are zero."""
        word_ids, text = self.language.lexicon.word_ids, self.text
        return [
            TranscribedShard(shard, [[word_ids[word] for word in text[key]] for key in shard.ids])
            for shard in self.features.shards(ids, frames or self.shard_frames) or [Shard(())]
        ]

    def accumulate_by_class(
        self, hmms: Sequence[Hmm], shards: Sequence[Sequence[TranscribedShard]], label: str
    ) -> Iterator[HmmStats]:
        """One E step of each model over its own shards."""
        function = partial(_accumulate_shard, self.language, self.step.settings.options("training", Pruning))
        for stats in sum_by_class(map_by_class(self.step, function, hmms, shards, label), shards):
            reason = "is too long to align. Cut it with a `segments` file, or check its transcript."
            raise_faults([f"utterance '{key}' {reason}" for key in stats.failed])
            yield stats

    def accumulate(self, hmm: Hmm, shards: Sequence[TranscribedShard], label: str) -> HmmStats:
        (stats,) = self.accumulate_by_class([hmm], [shards], label)
        return stats


def _read_fits(folder: Path, normaliser: Normaliser, speaker: Mapping[str, str]) -> dict[str, Fit]:
    warps: dict[str, int] = {}
    transforms: dict[str, np.ndarray] = {}
    if normaliser.warper:
        factors = normaliser.warper.factors.tolist()
        warps = {key: factors.index(float(row.value)) for key, row in read_table(folder / "utt2warp").items()}
    if normaliser.adapter:
        entries = read_scp(folder / "transforms.scp")
        transforms = dict(zip(entries, read_entries(entries.values()), strict=True))
    return {
        key: Fit(warps.get(key, 0), transforms.get(speaker[key])) for key in speaker if warps or transforms
    }
