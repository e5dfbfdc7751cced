"""From speech to voiceprints, in jobs of whole speakers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.features import Unusable
from pyfa.features.spec import FrontEndSpec
from pyfa.io.data_dir import invert
from pyfa.io.joined_audio import AudioIndex, SessionAudio, sessions_of
from pyfa.io.labels import chosen_channel
from pyfa.io.recordings import Fault
from pyfa.io.sessions import each_alone
from pyfa.io.speech import Speech
from pyfa.models.estimator import Estimator
from pyfa.models.skipping import refuse_unusable
from pyfa.speaker.hearing import Ear, Session, analyse
from pyfa.speaker.voiceprints import Space

Groups = Mapping[str, Sequence[str]]


class Work(NamedTuple):
    front_ends: Sequence[FrontEndSpec]
    finish: Callable[[list[list[Session]]], Iterable[Any]]  # gives a result for each group of sessions


class Listener:
    """Reads sessions' audio for an estimator, and gathers what is wrong with them."""

    def __init__(self, owner: Estimator, speech: Speech, sessions: Groups, channel: str) -> None:
        if not speech.has_audio or speech.original:
            raise UserError(f"{speech.path}: this verifier needs recordings, and takes no features")
        self._runner, self._speech = owner.runner, speech
        self.audio = AudioIndex(speech, sessions, chosen_channel(owner.settings["features.channel"], channel))
        self.unusable: dict[str, str] = {}

    def results(self, work: Work, jobs: Sequence[Groups], label: str) -> Iterator[tuple[str, Any]]:
        """Each group's result. A file that cannot be read is an error, once all have been tried."""
        faults: list[Fault] = []
        with_audio = [(own, self.audio.of(key for keys in own.values() for key in keys)) for own in jobs]
        for results, unusable, found in self._runner.map(partial(_run, work), with_audio, label):
            self.unusable |= unusable
            faults += found
            yield from results.items()
        raise_faults(list(map(self._speech.explain, dict.fromkeys(faults))))

    def prints(self, ear: Ear, space: Space, groups: Groups) -> Iterator[tuple[str, np.ndarray]]:
        """A row for each group of sessions, unless one of those is `unusable`."""
        jobs = [{name: groups[name] for name in names} for names in self.audio.packed(groups)]
        return self.results(Work(ear.front_ends, partial(_rows, ear, space)), jobs, "voiceprints")


def enrolled_prints(
    owner: Estimator, ear: Ear, space: Space, speech: Speech, ids: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    """A row for each speaker of these utterances."""
    sessions = sessions_of(speech, ids)
    return _all_prints(
        owner, ear, space, speech, sessions, invert({key: speech.speaker[key] for key in sessions})
    )


def tested_prints(
    owner: Estimator, ear: Ear, space: Space, speech: Speech, ids: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    return _all_prints(owner, ear, space, speech, each_alone(ids), each_alone(ids))


def _all_prints(
    owner: Estimator, ear: Ear, space: Space, speech: Speech, sessions: Groups, groups: Groups
) -> Iterator[tuple[str, np.ndarray]]:
    listener = Listener(owner, speech, sessions, ear.front_ends[0].channel)
    yield from listener.prints(ear, space, groups)
    refuse_unusable(speech, listener.unusable)


def _rows(ear: Ear, space: Space, groups: Sequence[Sequence[Session]]) -> np.ndarray:
    return space.rows(list(map(ear.hear, groups)))


def _run(work: Work, job: tuple[Groups, SessionAudio]) -> tuple[dict[str, Any], dict[str, str], list[Fault]]:
    groups, audio = job
    sessions, unusable, faults = {}, {}, list[Fault]()
    for key, joined in audio.read(work.front_ends[0].options.sample_rate, faults).items():
        try:
            sessions[key] = analyse(work.front_ends, joined.samples, joined.name)
        except Unusable as error:
            unusable[key] = error.reason
    whole = {
        name: [sessions[key] for key in keys] for name, keys in groups.items() if set(keys) <= sessions.keys()
    }
    return dict(zip(whole, work.finish(list(whole.values())), strict=True)), unusable, faults
