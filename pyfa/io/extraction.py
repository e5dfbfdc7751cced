"""Make features in shards. In a step each job writes an archive of its own, so only places come back."""

import dataclasses
import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from pyfa.errors import UserError
from pyfa.features import FeatureOptions, Unusable, VadOptions
from pyfa.features.spec import FrontEndSpec
from pyfa.io.archive import Entry
from pyfa.io.archive_jobs import ArchiveJob, Archives, archive_jobs
from pyfa.io.feature_set import Features
from pyfa.io.recordings import Fault, Source, read_utterances
from pyfa.runner import Runner
from pyfa.settings import Settings

# Given a shard and a list for faults, yields each utterance's id and a function that makes its features.
Maker = Callable[[Any, list[Fault]], Iterator[tuple[str, Callable[[], np.ndarray]]]]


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


def make_features(
    front_end: FrontEndSpec, maker: Maker, shards: list[Any], runner: Runner, archives: Archives | None = None
) -> tuple[Features, list[Fault]]:
    """Files for `archives` wait in the runner's keeping, so that a killed step goes on from them."""
    jobs = archive_jobs(shards, runner, archives)
    if kept := archives and runner.kept("features"):
        jobs = [job._replace(file=kept / f"{number}.ark") for number, job in enumerate(jobs, 1)]
    features, faults = Features(front_end), []
    for part, found in runner.map(partial(_make_archive, front_end, maker, bool(kept)), jobs, "features"):
        features.add(part)
        faults += found
    if archives and kept and not faults:
        for number, job in enumerate(jobs, 1):
            shutil.move(cast(Path, job.file), archives(number)[0])
    return features, list(dict.fromkeys(faults))


def _make_archive(
    front_end: FrontEndSpec, maker: Maker, is_kept: bool, job: ArchiveJob
) -> tuple[Features, list[Fault]]:
    made, faults = Features(front_end), list[Fault]()

    def usable() -> Iterator[tuple[str, np.ndarray]]:
        for utterance, make in chain.from_iterable(maker(shard, faults) for shard in job.shards):
            try:
                frames = make()
            except Unusable as unusable:
                made.unusable[utterance] = unusable.reason
            else:
                made.frames[utterance] = len(frames)
                yield utterance, frames

    index = job.file.with_suffix(".json") if job.file and is_kept else None
    if index and index.exists() and index.with_suffix(".ark").exists():
        offsets, made.frames, made.unusable = json.loads(index.read_bytes())
        made.entries = {key: Entry(key, str(job.name), offset) for key, offset in offsets.items()}
        return made, faults
    made.entries = job.keep(usable())
    if index and not faults:
        offsets = {key: cast(Entry, entry).offset for key, entry in made.entries.items()}
        attempt = index.with_suffix(f".{uuid.uuid4().hex}")
        attempt.write_text(json.dumps([offsets, made.frames, made.unusable]))
        attempt.replace(index)
    return made, faults
