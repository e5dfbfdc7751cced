"""What every exported verifier does with its calibrated ratios: verify, identify, and adapt to a place."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Item, read_entries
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
    reasons: list[str]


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
        if not is_single(test):
            raise UserError("score takes one test recording. For several, use enroll and score_trials")
        match = self.identify([self.voiceprint(enrolment, channel)], test, channel)
        return Verdict(match.ratio, match.reasons)

    def voiceprint(self, audio: Any, channel: str | None = None) -> np.ndarray:
        """One speaker's vector, from one recording or several."""
        sessions = (
            list(audio)
            if isinstance(audio, Iterable) and not (is_single(audio) or isinstance(audio, str))
            else [audio]
        )
        if not sessions or audio is None:
            raise UserError("enrolment needs at least one recording")
        (vector,) = read_entries(self.enroll(sessions, [0] * len(sessions), channel).values())
        return vector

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
        speakers: Any,
        tests: Any,
        channel: str | None = None,
        decision: Decision | None = None,
    ) -> Any:
        """A Match for each test. The speakers share the prior, so the threshold rises with them."""
        enrolled = self._own(speakers)
        threshold, names = (decision or self.decision).threshold + math.log(len(enrolled)), list(enrolled)
        best = self._likeliest(enrolled, as_speech(tests, channel=channel))
        return shaped(tests, [Match(names[at], ratio, ratio > threshold, why) for at, (ratio, why) in best])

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

    def _likeliest(self, speakers: Speakers, tests: Speech) -> Iterator[tuple[int, Verdict]]:
        """For each test, the index of the speaker with the highest ratio."""
        raise NotImplementedError

    def _ratios(self, vectors: Sequence[Item], tests: Source, pairs: Pairs) -> np.ndarray:
        raise NotImplementedError

    def _among(self, speech: Speech, pairs: Pairs) -> np.ndarray:
        """Of pairs whose models are utterances too."""
        raise NotImplementedError

    def _adapted(self, speech: Speech) -> Self:
        raise NotImplementedError
