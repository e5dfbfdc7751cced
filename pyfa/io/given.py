"""Speech as a Python program gives it: files, samples or frames, in the guise of a data directory."""

import hashlib
import math
import os
import uuid
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.features.spec import ARRAYS, FrontEndSpec
from pyfa.io.audio import Audio, as_audio
from pyfa.io.feature_set import Features
from pyfa.io.labels import channel_index, chosen_channel
from pyfa.io.recordings import Cut, Fault, Source, pack_sources
from pyfa.io.speech import Speech
from pyfa.io.tables import Row
from pyfa.runner import Runner
from pyfa.settings import Settings
from pyfa.words import tokens

# The front ends that have made an array in this process, by its digest. So a copy keeps its front end, and
# an array that was changed has none.
_made_by: dict[str, list[FrontEndSpec]] = {}


def frames_digest(frames: np.ndarray) -> str:
    return hashlib.sha1(np.ascontiguousarray(frames).data).hexdigest()


def note_maker(frames: np.ndarray, front_end: FrontEndSpec) -> None:
    makers = _made_by.setdefault(frames_digest(frames), [])
    if front_end not in makers:
        makers.append(front_end)


def is_single(given: Any) -> bool:
    """Whether this is one utterance, and not a list of them or a data directory."""
    if isinstance(given, str | os.PathLike):
        return not os.path.isdir(given)
    if isinstance(given, np.ndarray):
        return given.dtype.kind in "fiu" and given.ndim < 3
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], int | float | np.number):
        return True
    return isinstance(given, Audio)


def as_speech(given: Any, text: Any = None, speakers: Any = None, channel: str | None = None) -> Speech:
    channel = chosen_channel(channel)
    if isinstance(given, Speech | str | os.PathLike) and not is_single(given):
        if text is not None or speakers is not None:
            raise UserError("a data directory has its own text and speakers, so give neither beside it")
        return given if isinstance(given, Speech) else Speech(Path(given))
    if is_single(given):
        text = None if text is None else [text]
        return GivenSpeech([given], text, speakers if speakers is None else np.ravel(speakers), channel)
    if not isinstance(given, Iterable):
        raise UserError(f"expected a recording, its features or a list of them, not {given!r}")
    return GivenSpeech(list(given), text, speakers, channel)


def shaped(given: Any, results: Any) -> Any:
    """One result for one utterance, and a list for a list."""
    return results[0] if is_single(given) else results


def words_of(sentence: Any) -> list[str]:
    if sentence is None:
        raise UserError("a transcript is None. Give its words, or '' if it has none")
    is_list = isinstance(sentence, Iterable) and not isinstance(sentence, str)
    return [str(word) for word in sentence] if is_list else tokens(str(sentence))


class GivenSpeech(Speech):
    def __init__(self, items: list[Any], text: Any, speakers: Any, channel: str | None) -> None:
        if not items:
            raise UserError("the list of recordings is empty")
        super().__init__(Path("the recordings"))
        self._items, self._side = {f"{index:08}": item for index, item in enumerate(items)}, channel
        self._set("wav.scp", self._items)
        self.utterances = list(self._items)
        if text is None:
            self.text = {}
        else:
            self._set("text", (" ".join(words_of(own)) for own in self.one_each(text, "transcripts")))
        names = self.one_each(range(len(items)) if speakers is None else speakers, "speakers")
        if not all(isinstance(name, Hashable) for name in names):
            raise UserError("the speakers must be a flat list, with one name or number for each utterance")
        numbered = {name: f"{number:08}" for number, name in enumerate(dict.fromkeys(names))}
        self._names = {number: name for name, number in numbered.items()}
        self._set("utt2spk", map(numbered.__getitem__, names))
        # Without names, nobody can be matched with anyone in another list.
        anonymous = uuid.uuid4().hex if speakers is None else ""
        self.person = {number: f"{anonymous}{name}" for number, name in self._names.items()}
        self._frames = self._given_frames() if any(isinstance(item, np.ndarray) for item in items) else None

    def _set(self, name: str, values: Iterable[str]) -> None:
        self._tables[name] = {
            key: Row(key, value, self.path, 0) for key, value in zip(self._items, values, strict=True)
        }

    def has(self, name: str) -> bool:
        return bool(self._tables.get(name))

    @property
    def has_audio(self) -> bool:
        return self._frames is None

    def title(self, utterance: str) -> str:
        item = self._items[utterance]
        return str(item) if isinstance(item, str | os.PathLike) else f"item {int(utterance)}"

    def speaker_name(self, speaker: str) -> Any:
        return self._names[speaker]

    def where(self, utterance: str, name: str | None = None) -> str:
        return self.title(utterance)

    def explain(self, fault: Fault) -> str:
        title = self.title(fault.key)
        return fault.cause if fault.cause.startswith(title) else f"{title}: {fault.cause}"

    def audio_shards(self, channel: str) -> list[list[Source]]:
        side, sources = channel_index(self._side, channel), []
        for key, item in self._items.items():
            audio = item if isinstance(item, str | os.PathLike) else as_audio(item, self.title(key))
            sources.append(Source(audio, (Cut(key, key, side, 0.0, None, Path(self.title(key)).stem),)))
        return pack_sources(sources)

    def front_end(self, settings: Settings) -> FrontEndSpec:
        return self._makers[-1] if self._makers else super().front_end(settings)

    def fitting(self, front_end: FrontEndSpec) -> FrontEndSpec:
        return front_end.with_source(ARRAYS, self._frames[0].shape[1]) if self._frames else front_end

    def features(
        self, front_end: FrontEndSpec, runner: Runner, channel: str = "none", longest: float = math.inf
    ) -> Features:
        if self._frames is None:
            return super().features(front_end, runner, channel, longest)
        own = self._makers[-1] if self._makers else self.fitting(front_end)
        if front_end not in self._makers and (differences := front_end.differences(own)):
            raise UserError(
                f"the model was made with other features: {'; '.join(differences)}. Give it the audio."
            )
        features = Features(front_end)
        for key, frames in zip(self._items, self._frames, strict=True):
            if len(frames) and np.isfinite(frames).all():
                features.entries[key], features.frames[key] = frames, len(frames)
            else:
                features.unusable[key] = "non-finite features" if len(frames) else "too short: no frames"
        return features

    @cached_property
    def _makers(self) -> list[FrontEndSpec]:
        """The front ends that made all the frames."""
        each = [_made_by.get(frames_digest(frames), []) for frames in self._frames or ()]
        if not each or not all(each):
            return []
        if shared := [maker for maker in each[0] if all(maker in makers for makers in each)]:
            return shared
        raise UserError("these features were made by different front ends")

    def _given_frames(self) -> Sequence[np.ndarray]:
        width = next((item.shape[1:] for item in self._items.values() if isinstance(item, np.ndarray)), ())
        raise_faults(
            [
                f"{self.title(key)}: give every utterance as (frames, dimensions) of one width, "
                "or every one as audio: a path or (samples, rate)"
                for key, item in self._items.items()
                if not isinstance(item, np.ndarray) or item.ndim != 2 or item.shape[1:] != width
            ]
        )
        return [np.require(item, np.float32, ["C", "W", "E"]) for item in self._items.values()]
