"""A folder of features, as make_features.py writes it, and the shards that workers read from it."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Entry, parse_location, read_entries
from pyfa.io.tables import read_table, read_text, shown, write_lines, write_table
from pyfa.io.tracking import note_read


@dataclass(frozen=True)
class Shard:
    """Places in archives, and no data: cheap to send to a worker."""

    entries: tuple[Entry, ...]

    @property
    def ids(self) -> list[str]:
        return [entry.key for entry in self.entries]

    def read(self) -> Iterator[tuple[str, np.ndarray]]:
        """(id, float32 array) for each entry, in order."""
        return zip(self.ids, read_entries(self.entries), strict=True)

    def stack(self) -> tuple[np.ndarray, np.ndarray]:
        """All frames (T, D), and bounds (U + 1,): utterance u is frames[bounds[u] : bounds[u + 1]]."""
        arrays = [frames for _, frames in self.read()]
        return np.concatenate(arrays), np.cumsum([0, *map(len, arrays)])


def read_scp(path: Path) -> dict[str, Entry]:
    """Id -> its place in an archive. The running step depends on the archives too."""
    entries = {}
    for key, row in read_table(path).items():
        try:
            entries[key] = parse_location(key, row.value)
        except UserError as error:
            raise UserError(f"{row.where}: '{key}': {error}") from None
    for archive in sorted({entry.path for entry in entries.values()}):
        note_read(archive)
    return entries


def pack(size: Mapping[str, float], ids: Iterable[str], limit: float) -> list[list[str]]:
    """Join consecutive ids into shards of about `limit` in size."""
    shards: list[list[str]] = []
    filled = limit
    for key in ids:
        if filled >= limit:
            shards.append([])
            filled = 0
        shards[-1].append(key)
        filled += size[key]
    return shards


class FeatureSet:
    """Every utterance of the data directory is in `frames` or in `unusable`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = read_scp(path / "feats.scp")
        self.frames = {key: int(row.value) for key, row in read_table(path / "utt2num_frames").items()}
        self.unusable = {key: row.value for key, row in read_table(path / "unusable").items()}
        # JSON of the settings that shaped the features. Store it in a model, for `require_front_end`.
        self.front_end = json.dumps(json.loads(read_text(path / "front_end.json")), sort_keys=True)

    def add(self, other: "FeatureSet") -> None:
        """Take in the utterances of another folder, which must have been made alike."""
        self.require_front_end(other.front_end, other.path)
        self.entries, self.frames = self.entries | other.entries, self.frames | other.frames

    @property
    def ids(self) -> list[str]:
        return list(self.entries)

    @property
    def dim(self) -> int:
        return int(json.loads(self.front_end)["dim"])

    def shard(self, ids: Iterable[str]) -> Shard:
        return Shard(tuple(self.entries[key] for key in ids))

    def shards(self, ids: Iterable[str], frames: int) -> list[Shard]:
        """These utterances in order, in shards of about this many frames."""
        return [self.shard(own) for own in pack(self.frames, ids, frames)]

    def packed_groups(self, groups: Mapping[str, Sequence[str]], frames: float) -> list[list[str]]:
        """The names of groups, such as speakers with their utterances, in lots of about this many frames."""
        sizes = {name: sum(self.frames[key] for key in ids) for name, ids in groups.items()}
        return pack(sizes, groups, frames)

    def write_part(self, output: Callable[[Path], Path], ids: Collection[str], folder: Path) -> None:
        """List these utterances as a set of their own. The archives are not copied."""
        write_table(output(folder / "feats.scp"), {key: self.entries[key].location for key in ids})
        write_table(output(folder / "utt2num_frames"), {key: self.frames[key] for key in ids})
        write_lines(output(folder / "unusable"), [])
        write_lines(output(folder / "front_end.json"), [self.front_end])

    def require_front_end(self, front_end: str, model_path: Path) -> None:
        """Refuse a model that was made with other features."""
        theirs, ours = json.loads(front_end), json.loads(self.front_end)
        differences = [
            f"{key} is {theirs.get(key)} there and {ours.get(key)} here"
            for key in sorted(theirs.keys() | ours.keys())
            if theirs.get(key) != ours.get(key)
        ]
        if differences:
            raise UserError(
                f"{shown(model_path)} was made with other features than those of {shown(self.path)}: "
                f"{'; '.join(differences)}. Make both with the same settings."
            )
