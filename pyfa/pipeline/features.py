"""Make a data directory's features. Each shard writes an archive of its own, so only places come back."""

import logging
import os
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import raise_faults
from pyfa.features import FeatureOptions, Unusable
from pyfa.io.archive import ArchiveWriter
from pyfa.io.data_dir import DataDir
from pyfa.io.tables import write_lines, write_table
from pyfa.pipeline.front_end import FrontEnd
from pyfa.pipeline.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.pipeline.stored_features import feature_shards, from_stored
from pyfa.run.step import Step

logger = logging.getLogger(__name__)

# Given a shard's sources and a list for faults, yields each utterance's features or why it has none.
Maker = Callable[[Any, list[Fault]], Iterator[tuple[str, np.ndarray | Unusable]]]


class _Job(NamedTuple):
    sources: Any
    temporary: Path
    final: Path


@dataclass
class _Made:
    locations: dict[str, str] = field(default_factory=dict)
    frames: dict[str, int] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)


def make_features(step: Step, data: DataDir, out_dir: Path, options: FeatureOptions) -> None:
    front_end = FrontEnd.from_settings(step.settings, options)
    if data.has("wav.scp"):
        shards = audio_shards(data, step.settings["features.channel"])
        write_feature_set(step, data, out_dir, partial(_from_audio, front_end), shards, front_end.signature())
    else:
        stored, width = feature_shards(data, options)
        maker = partial(from_stored, options, front_end.vad)
        write_feature_set(step, data, out_dir, maker, stored, front_end.signature(stored_width=width))


def _from_audio(
    front_end: FrontEnd, sources: list[Source], faults: list[Fault]
) -> Iterator[tuple[str, np.ndarray | Unusable]]:
    for utterance, samples in read_utterances(sources, front_end.options.sample_rate, faults):
        try:
            yield utterance, front_end.features(samples, utterance)
        except Unusable as unusable:
            yield utterance, unusable


def write_feature_set(
    step: Step, data: DataDir, out_dir: Path, maker: Maker, shards: list[Any], signature: str
) -> Collection[str]:
    """Run the maker on each shard, and write what FeatureSet reads. Return the ids that have features."""
    archives = [Path(os.path.abspath(out_dir / f"feats.{index + 1}.ark")) for index in range(len(shards))]
    jobs = [_Job(shard, step.output(path), path) for shard, path in zip(shards, archives, strict=True)]
    made = _Made()
    for part in step.executor.map(partial(_write_shard, maker), jobs, "features"):
        made.locations |= part.locations
        made.frames |= part.frames
        made.unusable |= part.unusable
        made.faults += part.faults
    raise_faults([fault.message(data) for fault in dict.fromkeys(made.faults)])

    write_table(step.output(out_dir / "feats.scp"), made.locations)
    write_table(step.output(out_dir / "utt2num_frames"), made.frames)
    write_table(step.output(out_dir / "unusable"), made.unusable)
    write_lines(step.output(out_dir / "front_end.json"), [signature])
    logger.info("%d utterances, %d frames", len(made.frames), sum(made.frames.values()))
    for utterance, reason in sorted(made.unusable.items()):
        logger.info("No features for %s: %s", data.where(utterance), reason)
    return made.frames.keys()


def _write_shard(maker: Maker, job: _Job) -> _Made:
    made = _Made()
    # A worker that was taken for lost may still be writing this shard, so each attempt has its own file.
    attempt = job.temporary.with_suffix(f".{uuid.uuid4().hex}")
    try:
        with ArchiveWriter(attempt, os.devnull, job.final) as archive:
            for utterance, features in maker(job.sources, made.faults):
                if isinstance(features, Unusable):
                    made.unusable[utterance] = features.reason
                else:
                    made.locations[utterance] = archive.write(utterance, features).location
                    made.frames[utterance] = len(features)
        attempt.replace(job.temporary)
    finally:
        attempt.unlink(missing_ok=True)
    return made
