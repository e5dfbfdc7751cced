"""What every exported verifier does with its calibrated ratios: verify, identify, and adapt to a place."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Item
from pyfa.io.enrolled import Speakers
from pyfa.io.given import as_speech, is_single, shaped
from pyfa.io.sessions import Source
from pyfa.io.speech import Speech
from pyfa.models.speaker.adapting import local_speech
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.pairs import Pairs
from pyfa.models.speaker.scorer import Scorer
from pyfa.speaker.calibration import Decision


class Verdict(NamedTuple):
    ratio: float
    reasons: list[str]  # why the evidence is weak, if it is


class Match(NamedTuple):
    name: Any  # of the likeliest enrolled speaker
    ratio: float
    is_accepted: bool


class Decider(Scorer):
    SECTIONS = (*Scorer.SECTIONS, "decision")

    @property
    def threshold(self) -> float:
        """Accept a trial whose score exceeds this."""
        return self.decision.threshold

    def score(self, enrolment: Any, test: Any, channel: str | None = None) -> float:
        """The log-likelihood ratio that the test is of the enrolled speaker. Each recording is a session."""
        return self.verdict(enrolment, test, channel).ratio

    def verdict(self, enrolment: Any, test: Any, channel: str | None = None) -> Verdict:
        """The same ratio, with the reasons to doubt it."""
        sessions = [enrolment] if is_single(enrolment) else list(enrolment)
        if not sessions:
            raise UserError("enrolment needs at least one recording")
        if not is_single(test):
            raise UserError("score takes one test recording. For several, use enroll and score_trials")
        return self._verdict(
            self.enroll(sessions, [0] * len(sessions), channel), as_speech(test, channel=channel)
        )

    def score_list(self, pairs: Iterable[tuple[Any, Any]], channel: str | None = None) -> np.ndarray:
        """The ratio of each (enrolment, test) pair of files. Each file is processed once."""
        places: dict[Path, int] = {}
        try:
            indices = np.array(
                [[places.setdefault(Path(file), len(places)) for file in pair] for pair in pairs]
            )
        except (TypeError, ValueError):
            indices = np.zeros(0)
        if indices.shape[1:] != (2,):
            raise UserError("score_list takes a list of (enrolment, test) pairs of paths")
        speech = as_speech(list(places), channel=channel)
        (enrolled, model_index), (tested, test_index) = (
            np.unique(own, return_inverse=True) for own in indices.T
        )
        ids = np.array(speech.utterances)
        return self._among(
            speech, Pairs(ids[enrolled].tolist(), ids[tested].tolist(), model_index, test_index)
        )

    def identify(
        self,
        speakers: Mapping[Any, Any],
        tests: Any,
        channel: str | None = None,
        decision: Decision | None = None,
    ) -> Any:
        """A Match for each test. The speakers share the prior, so the threshold rises with them."""
        if not len(speakers):
            raise UserError("nobody is enrolled")
        ratios = self.score_trials(speakers, tests, channel=channel)
        threshold, names = (decision or self.decision).threshold + math.log(len(ratios)), list(speakers)
        best = zip(ratios.argmax(axis=0), ratios.max(axis=0).tolist(), strict=True)
        return shaped(tests, [Match(names[index], ratio, ratio > threshold) for index, ratio in best])

    def adapt(self, audio: Any, speakers: Any = None, channel: str | None = None) -> Self:
        """A copy that is fitted to the place of these recordings: a list, a folder or a data directory."""
        adapted = self._adapted(local_speech(audio, speakers, channel))
        adapted._options = self.options
        return adapted

    def scored_by(self, scoring: str) -> Scorer:
        raise UserError("an exported model is calibrated for its own scoring, and takes no other")

    def facts(self, name: str) -> dict[str, Any]:
        return {"is_calibrated": True}

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        if kinds:
            raise UserError("an exported model has its own cohort, and takes no other normalisation")
        return {"": self._ratios([speakers[name] for name in pairs.models], tests, pairs)}

    @property
    def decision(self) -> Decision:
        raise NotImplementedError

    @property
    def adapted_on(self) -> str:
        """In words. It is empty unless the model comes from `adapt`."""
        raise NotImplementedError

    @property
    def models(self) -> list[SpeakerModel]:
        """The back ends that it is built on."""
        raise NotImplementedError

    def _verdict(self, speaker: Speakers, test: Speech) -> Verdict:
        return Verdict(self.score_trials(speaker, test).item(), [])

    def _ratios(self, vectors: Sequence[Item], tests: Source, pairs: Pairs) -> np.ndarray:
        raise NotImplementedError

    def _among(self, speech: Speech, pairs: Pairs) -> np.ndarray:
        """Of pairs whose models are utterances too."""
        raise NotImplementedError

    def _adapted(self, speech: Speech) -> Self:
        raise NotImplementedError
