"""Read all of a data directory's audio or features, to find what its tables cannot show."""

import logging
import os
from collections import Counter
from functools import partial

from pyfa.errors import UserError
from pyfa.io.archive import parse_location, read_shape
from pyfa.io.data_dir import DataDir
from pyfa.pipeline.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.run.executor import Executor
from pyfa.run.settings import Settings

logger = logging.getLogger(__name__)


def content_faults(data: DataDir, settings: Settings, executor: Executor) -> list[str]:
    """Files that are missing are left to the check of the tables."""
    if not data.has("wav.scp"):
        return archive_shapes(data, "feats.scp")[1] + archive_shapes(data, "vad.scp")[1]
    shards = audio_shards(data, settings["features.channel"])
    least = settings["features.frame_length_ms"] / 1000
    faults: list[str] = []
    for found, empty in executor.map(
        partial(_inspect, settings["features.sample_rate"], least), shards, "audio"
    ):
        faults += [fault.message(data) for fault in found]
        for utterance in empty:
            logger.warning(
                "%s is silent or too short: training skips it, and a test fails on it", data.where(utterance)
            )
    return faults


def _inspect(rate: int, least_seconds: float, sources: list[Source]) -> tuple[list[Fault], list[str]]:
    """The faults, and the utterances that will have no features."""
    faults: list[Fault] = []
    present = [source for source in sources if source.audio.endswith("|") or os.path.isfile(source.audio)]
    empty = [
        utterance
        for utterance, samples in read_utterances(present, rate, faults)
        if len(samples) < least_seconds * rate or samples.min() == samples.max()
    ]
    return list(dict.fromkeys(faults)), empty


def archive_shapes(data: DataDir, name: str) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """The shape of each entry of feats.scp or vad.scp, and the faults: cut, stale, or of another width."""
    shapes, faults = {}, []
    for key, location in data.archive_locations(name).items():
        try:
            entry = parse_location(key, location)
            if os.path.isfile(entry.path):
                shapes[key] = read_shape(entry)
        except UserError as error:
            faults.append(f"{data.where(key, name)}: {error}")
    widths = Counter(shape[1] for shape in shapes.values() if len(shape) == 2 and shape[0])
    width = widths.most_common(1)[0][0] if widths else "some"
    expected, kind = ((width,), f"a matrix of {width} columns") if name == "feats.scp" else ((), "a vector")
    faults += [
        f"{data.where(key, name)}: has the shape {shape}, where {kind} is expected"
        for key, shape in shapes.items()
        if shape[0] and shape[1:] != expected
    ]
    return shapes, faults
