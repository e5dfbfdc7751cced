"""The universal background model, and its training."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.io.kaldi_gmm import read_kaldi_gmm
from pyfa.io.tables import shown
from pyfa.io.tracking import note_read
from pyfa.pipeline.gmm_training import GmmOptions, train_gmm
from pyfa.pipeline.skipping import list_skipped, split_usable
from pyfa.run.step import Step
from pyfa.speaker.sampling import spread_over_speakers

UBM_FILE = "ubm.npz"
_SHARD_FRAMES = 50_000


@dataclass(frozen=True)
class Ubm:
    gmm: DiagGmm
    front_end: str  # the settings of the features that it models
    notes: tuple[str, ...]  # for the results table

    @cached_property
    def digest(self) -> str:
        """Stored with all that is derived from this UBM, so that parts of two runs are never mixed."""
        arrays = self.gmm.weights, self.gmm.means, self.gmm.variances
        return hashlib.sha1(b"".join(map(np.ndarray.tobytes, arrays)) + self.front_end.encode()).hexdigest()


def require_same_ubm(digest: str, expected: str, path: Path) -> None:
    if digest != expected:
        raise UserError(f"{shown(path)} was made with another UBM or other features. Make it again.")


def train_ubm(step: Step, data: DataDir, features: FeatureSet, out_dir: Path) -> Ubm:
    usable, unusable = split_usable(data, features)
    list_skipped(step, data, unusable, len(data.utterances), out_dir / "skipped")
    order = spread_over_speakers({utterance: data.speaker[utterance] for utterance in usable})
    totals = np.cumsum([features.frames[utterance] for utterance in order])
    chosen = sorted(order[: np.searchsorted(totals, step.settings["ubm.max_frames"]) + 1])

    options = step.settings.options("ubm", GmmOptions)
    model = train_gmm(step, _frames, features.shards(chosen, _SHARD_FRAMES), features.dim, options)
    note = (
        f"The UBM has {model.gaussians} Gaussians, not {options.gaussians}: "
        f"{totals[len(chosen) - 1]:,} frames support no more."
    )
    return Ubm(model, features.front_end, (note,) if model.gaussians < options.gaussians else ())


def import_ubm(source: Path, features: FeatureSet) -> Ubm:
    note_read(source)
    gmm = read_kaldi_gmm(source)
    if gmm.dimension != features.dim:
        raise UserError(
            f"{source} was made with other features: it has {gmm.dimension} dimensions, "
            f"and {features.path} has {features.dim}."
        )
    note = f"The UBM is the Kaldi model {source.name}, with {gmm.gaussians} Gaussians."
    return Ubm(gmm, features.front_end, (note,))


def _frames(shard: Shard) -> np.ndarray:
    return shard.stack()[0]
