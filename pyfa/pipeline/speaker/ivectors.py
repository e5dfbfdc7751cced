"""Train the i-vector extractor, and PLDA on the background's i-vectors."""

from functools import partial
from pathlib import Path

import numpy as np

from pyfa.io.models import save_model
from pyfa.pipeline.speaker.sessions import SHARD_SESSIONS, SessionSet, SpeakerShard, read_statistics
from pyfa.pipeline.speaker.subspace import train_subspace
from pyfa.run.step import Step
from pyfa.speaker.plda import train_plda
from pyfa.speaker.subspace import Subspace

PLDA_FILE = "plda.npz"


def train_ivectors(step: Step, background: SessionSet, rank: int, out_dir: Path) -> None:
    extractor = train_subspace(step, background, rank, "total", out_dir)
    shards = background.shards(background.by_speaker(), SHARD_SESSIONS)
    ivectors = np.vstack(list(step.executor.map(partial(_ivectors, extractor), shards, "i-vectors")))
    sizes = np.concatenate([shard.sizes for shard in shards])
    save_model(
        step.output(out_dir / PLDA_FILE), train_plda(ivectors, sizes, step.settings["ivector.lda_dimensions"])
    )


def _ivectors(extractor: Subspace, shard: SpeakerShard) -> np.ndarray:
    return extractor.factors(read_statistics(shard.entries))
