"""A whole verification system in one file: from two recordings to a log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyfa.errors import UserError
from pyfa.features import Unusable
from pyfa.gmm import DiagGmm
from pyfa.pipeline.listener import AudioFile, Listener, listed
from pyfa.speaker.calibration import Calibration, Decision
from pyfa.speaker.method import Method, vector_scores
from pyfa.speaker.normalisation import adaptive_normalise
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.statistics import SessionStats


@dataclass(frozen=True)
class Cohort:
    models: np.ndarray
    tests: np.ndarray | None  # None where they equal the models
    top: int


@dataclass(frozen=True)
class Member:
    """One row of the recipe's table."""

    row: str
    listener: Listener
    ubm: DiagGmm
    scoring: str
    top_gaussians: int
    method: Method
    cohort: Cohort | None  # for adaptive S-norm

    def score(self, enrolment: Sequence[AudioFile], test: AudioFile, channel: str | None) -> float:
        sessions = [session_statistics(self.ubm, self._hear(file, channel)) for file in enrolment]
        enrolled = SessionStats(
            np.vstack([own.counts for own in sessions]), np.vstack([own.first for own in sessions])
        )
        model, first = self.method.models(enrolled, np.array([len(enrolled)])), np.zeros(1, int)
        frames = self._hear(test, channel)
        stats = session_statistics(self.ubm, frames)
        if self.scoring in ("hybrid", "model_domain"):
            scorer = FrameScorer(self.ubm, self.top_gaussians)
            score = scorer.hybrid if self.scoring == "hybrid" else scorer.model_domain
            return score(frames, model.reshape(stats.first.shape), first, self.method.subspace, stats).item()
        vector, cohort = self.method.tests(stats), self.cohort
        plain = vector_scores(model, vector)[0].astype(np.float64)
        if cohort is None:
            return plain.item()
        of_model = vector_scores(model, cohort.models if cohort.tests is None else cohort.tests)
        of_test = vector_scores(cohort.models, vector)
        return adaptive_normalise(plain, first, first, of_model.T, of_test.T, cohort.top).item()

    def _hear(self, file: AudioFile, channel: str | None) -> np.ndarray:
        try:
            return self.listener.features(file, channel)
        except Unusable as unusable:
            raise UserError(f"{file}: {unusable.reason}") from None


@dataclass(frozen=True)
class Verifier:
    system: str
    trained_on: str
    members: tuple[Member, ...]
    calibration: Calibration
    decision: Decision

    @property
    def threshold(self) -> float:
        """Accept a trial whose score exceeds this."""
        return self.decision.threshold

    def score(
        self, enrolment: AudioFile | Sequence[AudioFile], test: AudioFile, channel: str | None = None
    ) -> float:
        """The log-likelihood ratio that the test's speaker is the enrolled one. Each file is a session."""
        if not (files := listed(enrolment)):
            raise UserError("enrolment needs at least one recording")
        scores = np.array([member.score(files, test, channel) for member in self.members])
        return float(self.calibration.apply(scores))
