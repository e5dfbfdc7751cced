"""DATA: a data directory, with features for whichever front end a model asks for."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pyfa.errors import UserError, raise_faults
from pyfa.features.spec import ARCHIVES, AUDIO, FrontEndSpec
from pyfa.io import extraction
from pyfa.io.ctm import Clock
from pyfa.io.data_dir import DataDir, Tables, select, write_data_dir
from pyfa.io.feature_set import FRONT_END_FILE, Features, FeatureSet
from pyfa.io.labels import chosen_channel
from pyfa.io.recordings import Fault, Source, audio_shards
from pyfa.io.stored_features import feature_shards, fitted_to_archives, from_stored
from pyfa.io.tables import ORIGIN_FILE, Output, read_remarks, shown, write_lines
from pyfa.io.tracking import exists
from pyfa.io.validation import source_faults
from pyfa.runner import Runner
from pyfa.settings import Settings

# Marks features that are recognition's defaults only because no task and no settings were named.
UNCHOSEN_FILE = ".unchosen"
_FEATURE_TABLES = ("feats.scp", "vad.scp", "utt2num_frames")


def in_format_1_run(folder: Path, pattern: str) -> Path | None:
    """Format 1 kept a set's tables, features and statistics apart. This finds one from another."""
    found = re.fullmatch(r"(.*)/exp/(?:feats|stats)(_\w+|)/([^+]+)(\+\w+)?", os.path.abspath(folder))
    other = found and Path(found[1], pattern.format(ending=found[2], part=found[3]))
    return other if other and other.exists() else None


class Speech(DataDir):
    def __init__(self, path: Path, base: Path | None = None) -> None:
        is_apart = not (path / "utt2spk").exists() and (path / FRONT_END_FILE).exists()
        tables = in_format_1_run(path, "data/{part}") if is_apart else None
        super().__init__(tables or path, base=base)
        self.name, self._folder = Path(os.path.abspath(path)).name, path
        self._made: dict[str, Features] = {}

    @cached_property
    def stored(self) -> Features | None:
        return FeatureSet(self._folder) if exists(self._folder / FRONT_END_FILE) else None

    @property
    def has_audio(self) -> bool:
        return self.has("wav.scp")

    @cached_property
    def original(self) -> dict[str, str]:
        """Perturbed copy -> the utterance that it was made from."""
        return {copy: row.value for copy, row in self.table("utt2source").items()}

    def front_end(self, settings: Settings) -> FrontEndSpec:
        """The one to train with: that of the stored features if someone chose it, or else the settings'."""
        if self.stored and not (self.has_audio and exists(self._folder / UNCHOSEN_FILE)):
            return self.stored.front_end
        return self.fitting(extraction.front_end_of(settings))

    def fitting(self, front_end: FrontEndSpec) -> FrontEndSpec:
        """What this front end becomes where there is only a feats.scp."""
        if self.has_audio:
            return front_end
        raise_faults(source_faults(self))
        return fitted_to_archives(self, front_end)

    def clock(self, front_end: FrontEndSpec, start: float = 0.0) -> Clock:
        if self.frame_shift:
            return Clock(self.frame_shift, 0.0, start)  # their windows are not known
        return Clock(front_end.frame_seconds, front_end.boundary_seconds, start)

    def place(self, utterance: str) -> tuple[str, float]:
        """What results call its recording, and where in that it starts."""
        segment = self.segments.get(utterance) if self.has("segments") else None
        return (segment.recording, segment.start) if segment else (self.title(utterance), 0.0)

    def features(
        self, front_end: FrontEndSpec, runner: Runner, channel: str = "none", longest: float = math.inf
    ) -> Features:
        """The stored ones if this front end would make the same. Otherwise they are made now.

        An utterance of more than `longest` seconds is then refused before it is decoded.
        """
        if self.stored and not front_end.differences(self.stored.front_end):
            return self.stored
        if front_end.signature not in self._made:
            self._require_source(front_end)
            own = replace(front_end, channel=chosen_channel(channel, front_end.channel))
            self._made[front_end.signature] = self.make_features(own, runner, longest=longest)
        return self._made[front_end.signature]

    def remember(self, features: Features) -> None:
        """Let `features` give these for their front end."""
        self._made[features.front_end.signature] = features

    def make_features(
        self,
        front_end: FrontEndSpec,
        runner: Runner,
        archives: extraction.Archives | None = None,
        longest: float = math.inf,
    ) -> Features:
        shards: list[Any]
        if front_end.source == AUDIO:
            maker = partial(extraction.from_audio, front_end)
            shards = [
                [own._replace(longest=longest) for own in shard]
                for shard in self.audio_shards(front_end.channel)
            ]
        else:
            maker, shards = partial(from_stored, front_end), feature_shards(self, front_end)
        features, faults = extraction.make_features(front_end, maker, shards, runner, archives)
        raise_faults(list(map(self.explain, faults)))
        return features

    def audio_shards(self, channel: str) -> list[list[Source]]:
        raise_faults(source_faults(self))
        return audio_shards(self, channel)

    def explain(self, fault: Fault) -> str:
        return fault.message(self)

    def title(self, utterance: str) -> str:
        """What results call an utterance."""
        return utterance

    def speaker_name(self, speaker: str) -> Any:
        return speaker

    def one_each(self, values: Iterable[Any], what: str) -> list[Any]:
        listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if len(listed) != len(self.utterances):
            raise UserError(f"there are {len(self.utterances)} utterances, but {len(listed)} {what}")
        return listed

    def _require_source(self, wanted: FrontEndSpec) -> None:
        if wanted.source == AUDIO and self.has_audio and not self.original:
            return
        own = self.stored.front_end if self.stored else self.fitting(wanted)
        if self.stored or wanted.source != ARCHIVES or self.has_audio or wanted.differences(own):
            differences = wanted.differences(own) or [f"it was trained on {wanted.source}, not on audio"]
            raise UserError(
                f"the model was made with other features than those of {shown(self._folder)}, "
                f"and they cannot be made again: {'; '.join(differences)}."
            )

    def usable(
        self, features: Features, ids: Iterable[str] | None = None
    ) -> tuple[list[str], dict[str, str]]:
        """The utterances (by default all) that have features, and the reason for each that has none."""
        wanted = self.utterances if ids is None else list(ids)
        lost = [key for key in wanted if key not in features.frames and key not in features.unusable]
        raise_faults([f"{self.where(key, 'utt2spk')} has no audio and no features" for key in lost])
        unusable = {key: features.unusable[key] for key in wanted if key in features.unusable}
        return [key for key in wanted if key in features.frames], unusable

    def write(
        self,
        output: Output,
        folder: Path,
        ids: Collection[str] | None = None,
        features: Features | None = None,
        changed: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        """Write these utterances (by default all) as DATA, with these features or the stored ones."""
        tables: Tables = self.portable_tables() | {name: dict(own) for name, own in (changed or {}).items()}
        tables = tables if ids is None else select(tables, ids)
        if features := features or self.stored:
            tables = {name: table for name, table in tables.items() if name not in _FEATURE_TABLES}
            features.write(output, folder, tables["utt2spk"])
        write_data_dir(folder, tables, output)
        origin = read_remarks(self.path / ORIGIN_FILE) or [os.path.abspath(self.path)]
        write_lines(output(folder / ORIGIN_FILE), origin)
