"""Read all of a data directory's audio or features, to find what its tables cannot show."""

import os
from collections import Counter, deque
from functools import partial

from pyfa.errors import UserError
from pyfa.io.archive import parse_location, read_shape
from pyfa.io.data_dir import DataDir
from pyfa.pipeline.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.run.executor import Executor
from pyfa.run.settings import Settings


def content_faults(data: DataDir, settings: Settings, executor: Executor) -> list[str]:
    """Files that are missing are left to the check of the tables."""
    if not data.has("wav.scp"):
        return archive_shapes(data, "feats.scp")[1] + archive_shapes(data, "vad.scp")[1]
    shards = audio_shards(data, settings["features.channel"])
    found = executor.map(partial(_audio_faults, settings["features.sample_rate"]), shards, "audio")
    return [fault.message(data) for faults in found for fault in faults]


def _audio_faults(rate: int, sources: list[Source]) -> list[Fault]:
    faults: list[Fault] = []
    present = [source for source in sources if source.audio.endswith("|") or os.path.isfile(source.audio)]
    deque(read_utterances(present, rate, faults), maxlen=0)
    return list(dict.fromkeys(faults))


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
