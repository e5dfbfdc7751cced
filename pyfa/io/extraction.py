"""Make features in shards. In a step each writes an archive of its own, so only places come back."""

import dataclasses
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from pyfa.errors import UserError
from pyfa.features import FeatureOptions, Unusable, VadOptions
from pyfa.features.spec import FrontEndSpec
from pyfa.io.archive import ArchiveWriter, Entry, Item
from pyfa.io.feature_set import Features
from pyfa.io.recordings import Fault, Source, read_utterances
from pyfa.io.tables import Output
from pyfa.runner import Runner
from pyfa.settings import Settings

# Given a shard and a list for faults, yields each utterance's id and a function that makes its features.
Maker = Callable[[Any, list[Fault]], Iterator[tuple[str, Callable[[], np.ndarray]]]]
# Given a shard's number, the file to write and the name that it will have.
Archives = Callable[[int], tuple[Path, Path]]


def front_end_of(settings: Settings, name: str | None = None) -> FrontEndSpec:
    """The settings `features`, with those of one of `front_ends` laid over them."""
    section = f"front_ends.{name}" if name else "features"
    keys = [key.name for key in dataclasses.fields(FeatureOptions)]
    if not (own := [key for key in keys if f"{section}.{key}" in settings.values]):
        raise UserError(f"the settings have no {section}")
    shared = {key: settings[f"features.{key}"] for key in keys if key not in own}
    if name and "cepstra" in own:
        shared["delta_deltas"] = min(shared["delta_deltas"], settings[f"{section}.cepstra"] - 1)
    try:
        options = settings.options(section, FeatureOptions, **shared)
    except UserError as error:
        hint = ". What that section lacks comes from 'features'" if name else ""
        raise UserError(f"{error}{hint}") from None
    vad = settings.options("vad", VadOptions) if options.speech_only else VadOptions(0, 0, 0)
    return FrontEndSpec.of(options, vad, settings["features.channel"])


def from_audio(
    front_end: FrontEndSpec, sources: list[Source], faults: list[Fault]
) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    for cut, samples in read_utterances(sources, front_end.options.sample_rate, faults):
        yield cut.utterance, partial(front_end.extract, samples, cut.name)


def archives_in(output: Output, folder: Path) -> Archives:
    def files(number: int) -> tuple[Path, Path]:
        path = Path(os.path.abspath(folder / f"feats.{number}.ark"))
        return output(path), path

    return files


def make_features(
    front_end: FrontEndSpec, maker: Maker, shards: list[Any], runner: Runner, archives: Archives | None = None
) -> tuple[Features, list[Fault]]:
    """Shards for `archives` wait in the runner's keeping, so that a killed step goes on from them."""
    kept = runner.kept("features") if archives else None
    jobs = []
    for number, shard in enumerate(shards, 1):
        if archives:
            file, name = archives(number)
            jobs.append(_Job(shard, kept / f"{number}.ark" if kept else file, name, bool(kept)))
        else:
            jobs.append(_Job(shard, path := runner.scratch(), path, False))
    features, faults = Features(front_end), []
    for part, found in runner.map(partial(_make_shard, front_end, maker), jobs, "features"):
        features.add(part)
        faults += found
    for number, job in enumerate(jobs, 1):
        if archives and job.file and job.is_kept and not faults:
            shutil.move(job.file, archives(number)[0])
    return features, list(dict.fromkeys(faults))


class _Job(NamedTuple):
    shard: Any
    file: Path | None  # None keeps the features in memory
    name: Path | None  # that the file will have
    is_kept: bool


def _make_shard(front_end: FrontEndSpec, maker: Maker, job: _Job) -> tuple[Features, list[Fault]]:
    made, faults = Features(front_end), list[Fault]()

    def fill(keep: Callable[[str, np.ndarray], Item]) -> None:
        for utterance, make in maker(job.shard, faults):
            try:
                frames = make()
            except Unusable as unusable:
                made.unusable[utterance] = unusable.reason
            else:
                made.entries[utterance], made.frames[utterance] = keep(utterance, frames), len(frames)

    if job.file is None or job.name is None:
        fill(lambda _, frames: frames)
        return made, faults
    index = job.file.with_suffix(".json")
    if job.is_kept and job.file.exists() and index.exists():
        offsets, made.frames, made.unusable = json.loads(index.read_bytes())
        made.entries = {key: Entry(key, str(job.name), offset) for key, offset in offsets.items()}
        return made, faults
    # A worker that was taken for lost may still be writing this shard, so each attempt has its own file.
    attempt = job.file.with_suffix(f".{uuid.uuid4().hex}")
    try:
        with ArchiveWriter(attempt, os.devnull, job.name) as archive:
            fill(archive.write)
        attempt.replace(job.file)
        if job.is_kept and not faults:
            offsets = {key: cast(Entry, entry).offset for key, entry in made.entries.items()}
            attempt.write_text(json.dumps([offsets, made.frames, made.unusable]))
            attempt.replace(index)
    finally:
        attempt.unlink(missing_ok=True)
    return made, faults
