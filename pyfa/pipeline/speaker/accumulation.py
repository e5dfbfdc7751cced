"""Compute the statistics of a data directory's sessions."""

from functools import partial
from pathlib import Path

import numpy as np

from pyfa.io.data_dir import DataDir, invert
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.io.tables import write_lines, write_table
from pyfa.pipeline.archives import open_archive
from pyfa.pipeline.skipping import list_skipped, require_usable, split_usable
from pyfa.pipeline.speaker.ubm import Ubm
from pyfa.run.step import Step
from pyfa.speaker.scoring import session_statistics

_SHARD_FRAMES = 50_000


def write_statistics(
    step: Step, role: str, data: DataDir, features: FeatureSet, ubm: Ubm, out_dir: Path
) -> None:
    """Only the background may skip utterances. Trials name test utterances, so there each is a session."""
    if role == "background":
        usable, unusable = split_usable(data, features)
        list_skipped(step, data, unusable, len(data.utterances), out_dir / "skipped")
    else:
        usable = require_usable(data, features)
    groups = invert(
        {key: key if role == "test" else f"{data.speaker[key]} {data.session[key]}" for key in usable}
    )
    sessions = {utterances[0]: utterances for utterances in sorted(groups.values())}

    lots = features.packed_groups(sessions, _SHARD_FRAMES)
    shards = [[features.shard(sessions[key]) for key in keys] for keys in lots]
    with open_archive(step, out_dir / "stats") as archive:
        for matrices in step.executor.map(partial(_statistics, ubm), shards, "statistics"):
            for key, matrix in matrices.items():
                archive.write(key, matrix)
    write_table(step.output(out_dir / "session2utt"), sessions)
    write_table(step.output(out_dir / "session2spk"), {key: data.speaker[key] for key in sessions})
    write_lines(step.output(out_dir / "ubm_digest"), [ubm.digest])


def _statistics(ubm: Ubm, sessions: list[Shard]) -> dict[str, np.ndarray]:
    matrices = {}
    for session in sessions:
        stats = session_statistics(ubm.gmm, session.stack()[0])
        matrices[session.ids[0]] = np.column_stack([stats.counts[0], stats.first[0]])
    return matrices
