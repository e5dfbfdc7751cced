"""Features in archives or in memory, and the shards that workers read from them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from pyfa.features.spec import FrontEndSpec
from pyfa.io.archive import Entry, Item, read_entries, read_scp
from pyfa.io.tables import Output, read_table, read_text, write_lines, write_table
from pyfa.runner import Runner

FRONT_END_FILE = "front_end.json"
_HELD_BYTES = 300_000_000  # five hours of the usual frames

Key = TypeVar("Key")
Change = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Shard:
    """In a step it holds places in archives, and no data, so it is cheap to send to a worker."""

    ids: Sequence[str]
    entries: Sequence[Item]
    changes: Sequence[Sequence[Change]]  # that each utterance's frames go through as they are read

    def arrays(self) -> Iterator[np.ndarray]:
        for frames, changes in zip(read_entries(self.entries), self.changes, strict=True):
            for change in changes:
                frames = change(frames)
            yield frames

    def read(self) -> Iterator[tuple[str, np.ndarray]]:
        """(id, float32 array) for each entry, in order."""
        return zip(self.ids, self.arrays(), strict=True)

    def stack(self) -> tuple[np.ndarray, np.ndarray]:
        """All frames (T, D), and bounds (U + 1,): utterance u is frames[bounds[u] : bounds[u + 1]]."""
        arrays = list(self.arrays())
        return np.concatenate(arrays or [np.zeros((0, 0))]), np.cumsum([0, *map(len, arrays)])

    def frames(self) -> np.ndarray:
        return self.stack()[0]


def pack(size: Mapping[Key, float], ids: Iterable[Key], limit: float) -> list[list[Key]]:
    """Join consecutive ids into shards of about `limit` in size."""
    shards: list[list[Key]] = []
    filled = limit
    for key in ids:
        if filled >= limit:
            shards.append([])
            filled = 0
        shards[-1].append(key)
        filled += size[key]
    return shards


@dataclass
class Features:
    """Every utterance is in `frames`, or in `unusable` with the reason."""

    front_end: FrontEndSpec
    entries: dict[str, Item] = field(default_factory=dict)
    frames: dict[str, int] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)
    changes: dict[str, tuple[Change, ...]] = field(default_factory=dict)

    def add(self, other: "Features") -> None:
        self.entries |= other.entries
        self.frames |= other.frames
        self.unusable |= other.unusable

    def changed(self, changes: Mapping[str, Change]) -> "Features":
        """The same, with one more change to each of these utterances."""
        every = self.changes | {key: (*self.changes.get(key, ()), own) for key, own in changes.items()}
        return Features(self.front_end, self.entries, self.frames, self.unusable, every)

    @property
    def ids(self) -> list[str]:
        return list(self.entries)

    @property
    def dim(self) -> int:
        return self.front_end.dim

    def shard(self, ids: Sequence[str]) -> Shard:
        return Shard(ids, [self.entries[key] for key in ids], [self.changes.get(key, ()) for key in ids])

    def shard_frames(self, ids: Sequence[str]) -> int:
        """Enough shards to share among jobs, each large enough to outweigh the adding of its statistics."""
        return int(np.clip(sum(map(self.frames.__getitem__, ids)) / 16, 8_000, 64_000))

    def shards(self, ids: Sequence[str], frames: int | None = None) -> list[Shard]:
        """These utterances in order, in shards of about this many frames."""
        return [self.shard(own) for own in pack(self.frames, ids, frames or self.shard_frames(ids))]

    def held(self, ids: Sequence[str], runner: Runner) -> "Features":
        """The same, with the first of these utterances in memory and their changes made, for many passes."""
        sizes = np.cumsum([4 * self.dim * self.frames[key] for key in ids])
        ids = ids[: int(np.searchsorted(sizes, _HELD_BYTES))] if runner.executor.is_local else []
        arrays = chain.from_iterable(
            runner.map(lambda shard: list(shard.arrays()), self.shards(ids), "Reading")
        )
        entries, changes = (
            self.entries | dict(zip(ids, arrays, strict=True)),
            self.changes | dict.fromkeys(ids, ()),
        )
        return Features(self.front_end, entries, self.frames, self.unusable, changes)

    def packed_groups(self, groups: Mapping[str, Sequence[str]], frames: float) -> list[list[str]]:
        """The names of groups, such as speakers with their utterances, in lots of about this many frames."""
        sizes = {name: sum(self.frames[key] for key in ids) for name, ids in groups.items()}
        return pack(sizes, groups, frames)

    def write(self, output: Output, folder: Path, ids: Iterable[str]) -> None:
        """List these utterances, whose features must be in archives. Those are not copied."""
        places = {key: entry.location for key in ids if isinstance(entry := self.entries.get(key), Entry)}
        write_table(output(folder / "feats.scp"), places)
        write_table(output(folder / "utt2num_frames"), {key: self.frames[key] for key in places})
        write_table(
            output(folder / "unusable"), {key: self.unusable[key] for key in ids if key not in places}
        )
        values = self.front_end.values | {"features.channel": self.front_end.channel}
        write_lines(output(folder / FRONT_END_FILE), [json.dumps(values, indent=1, sort_keys=True)])


class FeatureSet(Features):
    """Those of a folder that make_features.py wrote."""

    def __init__(self, path: Path) -> None:
        values = json.loads(read_text(path / FRONT_END_FILE))
        super().__init__(
            FrontEndSpec(values, values.pop("features.channel", "none")),
            dict(read_scp(path / "feats.scp")),
            {key: int(row.value) for key, row in read_table(path / "utt2num_frames").items()},
            {key: row.value for key, row in read_table(path / "unusable").items()},
        )
