"""Take up the features of a data directory that has feats.scp, as Kaldi makes it, and no audio."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pyfa import features
from pyfa.errors import UserError, raise_faults
from pyfa.features.spec import ARCHIVES, FrontEndSpec
from pyfa.io.archive import Entry, parse_location, read_entries, read_shape
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import pack
from pyfa.io.recordings import Fault
from pyfa.io.tables import shown
from pyfa.io.tracking import note_read

logger = logging.getLogger(__name__)

SHARD_FRAMES = 100_000

# An utterance's features and, if vad.scp is used, its speech mask.
Stored = list[Entry]


def fitted_to_archives(data: DataDir, front_end: FrontEndSpec) -> FrontEndSpec:
    shapes, faults = archive_shapes(data, "feats.scp")
    raise_faults(faults)
    width = max(shape[-1] for shape in shapes.values())
    are_statics = width == front_end.options.cepstra
    return front_end.with_source(ARCHIVES, front_end.options.dim if are_statics else width)


def feature_shards(data: DataDir, front_end: FrontEndSpec) -> list[list[Stored]]:
    options = front_end.options
    names = ["feats.scp", "vad.scp"] if options.speech_only and data.has("vad.scp") else ["feats.scp"]
    stored: dict[str, Stored] = {key: [] for key in data.table("feats.scp")}
    for name in names:
        for key, location in data.archive_locations(name).items():
            stored.setdefault(key, []).append(parse_location(key, location))
            note_read(stored[key][-1].path)
    shapes, faults = archive_shapes(data, "feats.scp")
    raise_faults(faults)
    frames = {key: shape[0] for key, shape in shapes.items()}
    if "vad.scp" in names:
        masks, faults = archive_shapes(data, "vad.scp")
        raise_faults(faults)
        raise_faults(
            [
                f"{data.where(key, 'vad.scp')}: needs a value for each of its {count} frames"
                for key, count in frames.items()
                if masks.get(key) != (count,)
            ]
        )

    width = max(shape[-1] for shape in shapes.values())
    taken = "static cepstra, energy first" if width == options.cepstra else "finished, and only normalised"
    logger.warning("%s: its %d columns are taken as %s", shown(data.path), width, taken)
    return [[stored[key] for key in shard] for shard in pack(frames, frames, SHARD_FRAMES)]


def from_stored(
    front_end: FrontEndSpec, shard: list[Stored], faults: list[Fault]
) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    options = front_end.options
    for entries in shard:
        key = entries[0].key
        try:
            frames, *mask = read_entries(entries)
        except UserError as error:
            faults.append(Fault("feats.scp", key, str(error)))
            continue
        if frames.shape[1:] == (options.cepstra,):
            yield key, partial(features.finish, frames, options, front_end.vad, *mask)
        else:
            yield key, partial(features.normalise, frames[mask[0] != 0] if mask else frames, options)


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
