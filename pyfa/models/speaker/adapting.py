"""Other people's recordings from one place, and trials among them for a model that has not met them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.audio_sources import AUDIO_NAME
from pyfa.io.given import GivenSpeech, as_speech
from pyfa.io.joined_audio import sessions_of
from pyfa.io.search import find_files
from pyfa.io.speech import Speech
from pyfa.speaker.calibration import Calibration, Decision
from pyfa.speaker.place import local_calibration
from pyfa.speaker.sampling import spread_over_speakers

LEAST_PEOPLE, _MOST_SESSIONS, _ROUNDS = 12, 1000, 12
_LEAST_REPEATED = 10  # people with two occasions, for their true pairs to count


def local_speech(audio: Any, speakers: Any, channel: str | None) -> Speech:
    """In a plain folder, each subfolder is one person, and so is each file beside them."""
    if not isinstance(audio, str | os.PathLike) or Path(audio, "wav.scp").exists():
        return as_speech(audio, None, speakers, channel)
    if speakers is not None:
        raise UserError("a folder's speakers are its subfolders, so give none beside it")
    if not (files := find_files([Path(audio)], AUDIO_NAME)):
        raise UserError(f"{audio}: holds no recordings")
    return GivenSpeech(
        files, None, [file.relative_to(os.path.abspath(audio)).parts[0] for file in files], channel
    )


def local_sessions(speech: Speech) -> dict[str, list[str]]:
    sessions = sessions_of(speech, speech.utterances)
    chosen = spread_over_speakers({key: speech.speaker[key] for key in sessions})[:_MOST_SESSIONS]
    return {key: sessions[key] for key in sorted(chosen)}


@dataclass(frozen=True)
class Locals:
    """Who speaks in each of some sessions, and on which occasion."""

    people: np.ndarray
    occasions: np.ndarray

    @classmethod
    def of(cls, speech: Speech, sessions: Iterable[str]) -> Self:
        keys = list(sessions)
        people = [speech.person[speech.speaker[key]] for key in keys]
        if len(set(people)) < LEAST_PEOPLE:
            raise UserError(
                f"adapting needs the speech of at least {LEAST_PEOPLE} people, and about 40 are best. These "
                f"recordings have {len(set(people))}, where each subfolder or label counts as one person."
            )
        return cls(np.array(people), np.array([speech.occasion[key] for key in keys]))

    @property
    def has_targets(self) -> bool:
        _, counts = np.unique(np.unique([self.people, self.occasions], axis=1)[0], return_counts=True)
        return int(np.count_nonzero(counts > 1)) >= _LEAST_REPEATED

    @property
    def description(self) -> str:
        ending = ", with their true pairs" if self.has_targets else ""
        return f"{len(self.people):,} sessions of {len(set(self.people)):,} people{ending}"

    def calibration(
        self,
        score: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
        slope: float,
        decision: Decision,
    ) -> Calibration:
        """score(known, models, tests) adapts to the sessions `known`, and scores those pairs of others."""
        rng, names, scores, targets = np.random.default_rng(0), np.unique(self.people), [], []
        for _ in range(_ROUNDS):
            is_tried = np.isin(self.people, rng.permutation(names)[: len(names) // 3])
            models, tests = np.flatnonzero(is_tried)[np.array(np.triu_indices(is_tried.sum(), 1))]
            is_target = self.people[models] == self.people[tests]
            is_fair = ~is_target | (self.has_targets & (self.occasions[models] != self.occasions[tests]))
            scores.append(score(np.flatnonzero(~is_tried), models[is_fair], tests[is_fair]))
            targets.append(is_target[is_fair])
        return local_calibration(np.concatenate(scores), np.concatenate(targets), slope, decision.threshold)
