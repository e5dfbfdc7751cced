"""Take up the features of a data directory that has feats.scp, as Kaldi makes it, and no audio."""

import logging
from collections.abc import Iterator

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.features import FeatureOptions, Unusable, VadOptions, finish, normalise
from pyfa.io.archive import Entry, parse_location, read_entries
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import pack
from pyfa.io.tables import shown
from pyfa.io.tracking import note_read
from pyfa.pipeline.inspection import archive_shapes
from pyfa.pipeline.recordings import Fault

logger = logging.getLogger(__name__)

SHARD_FRAMES = 100_000

# An utterance's features and, if vad.scp is used, its speech mask.
Stored = list[Entry]


def feature_shards(data: DataDir, options: FeatureOptions) -> tuple[list[list[Stored]], int]:
    """The shards, and the number of columns."""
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
    if width == options.cepstra:
        logger.warning(
            "%s: its %d columns are taken as static cepstra, energy first", shown(data.path), width
        )
    else:
        logger.warning(
            "%s: its %d columns are taken as finished, and only normalised", shown(data.path), width
        )
    shards = pack(frames, frames, SHARD_FRAMES)
    return [[stored[key] for key in shard] for shard in shards], width


def from_stored(
    options: FeatureOptions, vad: VadOptions, shard: list[Stored], faults: list[Fault]
) -> Iterator[tuple[str, np.ndarray | Unusable]]:
    for entries in shard:
        key = entries[0].key
        try:
            features, *mask = read_entries(entries)
            if features.shape[1:] == (options.cepstra,):
                yield key, finish(features, options, vad, *mask)
            else:
                yield key, normalise(features[mask[0] != 0] if mask else features, options)
        except Unusable as unusable:
            yield key, unusable
        except UserError as error:
            faults.append(Fault("feats.scp", key, str(error)))
