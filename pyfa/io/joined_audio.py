"""Audio by the session: a speaker's utterances of one recording, end to end."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import pack
from pyfa.io.recordings import SHARD_BYTES, Cut, Fault, Source, read_utterances, weight_of
from pyfa.io.speech import Speech


class Joined(NamedTuple):
    name: str  # seeds any dither
    samples: np.ndarray


class SessionAudio(NamedTuple):
    """Some sessions, each under the id of its first utterance. It holds places, and is cheap to send."""

    sessions: dict[str, Sequence[str]]
    sources: list[Source]

    def read(self, rate: int, faults: list[Fault]) -> dict[str, Joined]:
        """Leaves out a session if any part of it cannot be read."""
        parts = {
            cut.utterance: Joined(cut.name, own) for cut, own in read_utterances(self.sources, rate, faults)
        }
        return {
            key: Joined(parts[key].name, np.concatenate([parts[own].samples for own in utterances]))
            for key, utterances in self.sessions.items()
            if all(own in parts for own in utterances)
        }


def sessions_of(speech: Speech, ids: Iterable[str]) -> dict[str, list[str]]:
    """Each session's utterances, under the id of the first."""
    together = invert({key: f"{speech.speaker[key]} {speech.session[key]}" for key in ids})
    return {own[0]: own for own in sorted(together.values())}


class AudioIndex:
    def __init__(self, speech: Speech, sessions: Mapping[str, Sequence[str]], channel: str) -> None:
        self._sessions = sessions
        sources = [source for shard in speech.audio_shards(channel) for source in shard]
        self._places = {cut.utterance: (source, cut) for source in sources for cut in source.cuts}
        lost = [key for utterances in sessions.values() for key in utterances if key not in self._places]
        raise_faults([f"{speech.where(key, 'utt2spk')} has no audio" for key in lost])

    def of(self, keys: Iterable[str]) -> SessionAudio:
        """A file that several of these sessions share is decoded once."""
        sessions, cuts = {key: self._sessions[key] for key in keys}, dict[int, tuple[Source, list[Cut]]]()
        for source, cut in (self._places[own] for utterances in sessions.values() for own in utterances):
            cuts.setdefault(id(source), (source, []))[1].append(cut)
        return SessionAudio(sessions, [Source(source.audio, tuple(own)) for source, own in cuts.values()])

    def packed(self, groups: Mapping[str, Sequence[str]]) -> list[list[str]]:
        """The names of groups of sessions, in lots that are worth a job each."""
        sizes = {
            name: sum(
                weight_of(source.audio) / len(source.cuts)
                for source, _ in (self._places[own] for key in keys for own in self._sessions[key])
            )
            for name, keys in groups.items()
        }
        return pack(sizes, groups, SHARD_BYTES)
