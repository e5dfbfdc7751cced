"""The exported verifier: from recordings to calibrated log-likelihood ratios."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Item, keep_arrays
from pyfa.io.enrolled import Speakers
from pyfa.io.given import as_speech, is_single
from pyfa.io.sessions import Source, each_alone, read_vectors
from pyfa.models.speaker.calibrator import Calibrator
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.pairs import Pairs
from pyfa.models.speaker.scorer import Scorer
from pyfa.speaker.calibration import Decision
from pyfa.speaker.method import vector_scores
from pyfa.speaker.normalisation import adaptive_normalise
from pyfa.speaker.system import FRAME_SCORINGS, ExportedVerifier, Fusion, Member

_BLOCK_SPEAKERS = 512
_MEMBER_KEYS = "enroll.relevance", "enroll.iterations", "scoring.top_gaussians", "cohort.adaptive_sessions"


class Verifier(Scorer):
    """Models, each with a cohort if it takes adaptive S-norm, and the calibration of their scores."""

    SECTIONS = (*Scorer.SECTIONS, "decision")

    def __init__(self, stored: ExportedVerifier, **settings: Any) -> None:
        super().__init__(**settings)
        self.stored = stored

    @classmethod
    def calibrated(
        cls,
        models: Sequence[SpeakerModel],
        enrolment: Any,
        speakers: Any,
        tests: Any,
        is_target: Any,
        cohort: Any = None,
    ) -> Self:
        """Score these trials with each model, and fuse and calibrate. A cohort brings adaptive S-norm.

        `is_target` is (speakers, tests), with the speakers in the order in which they first come.
        """
        if not isinstance(models, Sequence) or not models:
            raise UserError("a verifier takes a list of models")
        norm = None if cohort is None else "as"
        scores = [own.score_trials(own.enroll(enrolment, speakers), tests, cohort, norm) for own in models]
        calibrator = Calibrator(**models[0]._shared()).fit(scores, is_target)
        return cls.of(models, calibrator, [cohort] * len(models))

    @classmethod
    def of(
        cls,
        models: Sequence[SpeakerModel],
        fusion: Calibrator | Fusion,
        cohorts: Sequence[Any] = (),
        trained_on: str = "",
    ) -> Self:
        """The models come in the order in which their scores were calibrated. A cohort may be None."""
        if not isinstance(models, Sequence) or not models or len(cohorts) not in (0, len(models)):
            raise UserError("a verifier takes a list of models and, if any, a list with a cohort for each")
        first = models[0]
        decider = fusion if isinstance(fusion, Calibrator) else first
        decision = decider.settings.options("decision", Decision)
        fusion = fusion.fusion_ if isinstance(fusion, Calibrator) else fusion
        if len(models) != len(fusion.names):
            raise UserError(f"the calibration is of {len(fusion.names)} systems, not {len(models)}")
        options = {key: first.settings[key] for key in _MEMBER_KEYS}
        for key, value in options.items():
            if any(model.settings[key] != value for model in models):
                raise UserError(f"the models of one verifier must agree on the setting {key}")
        members = tuple(map(_member, models, cohorts or [None] * len(models)))
        verifier = cls(ExportedVerifier(trained_on, members, fusion, decision), **first._shared())
        verifier._options = options
        return verifier

    @property
    def decision(self) -> Decision:
        return self.stored.decision

    @property
    def threshold(self) -> float:
        """Accept a trial whose score exceeds this."""
        return self.decision.threshold

    @property
    def models(self) -> list[SpeakerModel]:
        return [SpeakerModel.of(member.backend, **self._shared()) for member in self.stored.members]

    def score(self, enrolment: Any, test: Any, channel: str | None = None) -> float:
        """The log-likelihood ratio that the test is of the enrolled speaker. Each recording is a session."""
        sessions = [enrolment] if is_single(enrolment) else list(enrolment)
        if not sessions:
            raise UserError("enrolment needs at least one recording")
        if not is_single(test):
            raise UserError("score takes one test recording. For several, use enroll and score_trials")
        speaker = self.enroll(sessions, [0] * len(sessions), channel)
        return self.score_trials(speaker, [test], channel=channel).item()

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
        trials = Pairs(ids[enrolled].tolist(), ids[tested].tolist(), model_index, test_index)
        scores = []
        for model, member in zip(self.models, self.stored.members, strict=True):
            sessions = model.statistics(speech, role="test")
            vectors = keep_arrays(
                model.vectors_of(sessions, each_alone(trials.models), set()), self.runner.scratch()
            )
            scores.append(_member_scores(model, member, list(vectors.values()), sessions, trials))
        return self.stored.fusion.calibration.apply(np.stack(scores, axis=-1))

    @property
    def digest(self) -> str:
        return hashlib.sha1(" ".join(model.digest for model in self.models).encode()).hexdigest()

    @property
    def vector_size(self) -> int:
        return sum(model.vector_size for model in self.models)

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        return self.models[0].source(given, speakers, channel)

    def speaker_vectors(self, source: Source, masked: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        """The models' vectors, end to end."""
        for parts in zip(*(model.speaker_vectors(source, masked) for model in self.models), strict=True):
            names, vectors = zip(*parts, strict=True)
            yield names[0], np.concatenate(vectors)

    def scored_by(self, scoring: str) -> Scorer:
        raise UserError("an exported model is calibrated for its own scoring, and takes no other")

    def facts(self, name: str) -> dict[str, Any]:
        return {"is_calibrated": True}

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        if kinds:
            raise UserError("an exported model has its own cohort, and takes no other normalisation")
        boundaries = np.cumsum([model.vector_size for model in self.models])[:-1]
        vectors = np.split(read_vectors([speakers[name] for name in pairs.models]), boundaries, axis=1)
        parts = zip(self.models, self.stored.members, map(list, vectors), strict=True)
        scores = [_member_scores(*part, tests, pairs) for part in parts]
        return {"": self.stored.fusion.calibration.apply(np.stack(scores, axis=-1))}

    def _stored(self) -> ExportedVerifier:
        return self.stored


def _member(model: SpeakerModel, cohort: Any) -> Member:
    scoring = model.backend_.scoring
    if scoring == "svm" or (cohort is not None and scoring in FRAME_SCORINGS):
        raise UserError(
            "one file cannot hold an SVM, nor a cohort that is scored by its frames. "
            "With a cohort, use the scoring 'linear' or 'cosine', or a PLDA."
        )
    if cohort is None:
        return Member(model.backend_)
    sessions = model.statistics(cohort, role="background")
    models = [vector for _, vector in model.vectors_of(sessions, each_alone(sessions.speaker), set())]
    tests = None if scoring == "cosine" else model.session_rows(model.test_vectors, sessions)
    return Member(model.backend_, np.array(models), tests)


def _member_scores(
    model: SpeakerModel, member: Member, vectors: Sequence[Item], tests: Source, pairs: Pairs
) -> np.ndarray:
    sessions = model.statistics(tests, role="test")
    indices = pairs.model_index, pairs.test_index
    plain = model.plain_scores(vectors, model.tests(sessions, pairs.tests), *indices)
    cohort, make = member.cohort_models, model.test_vectors
    if cohort is None:
        return plain
    tested = sessions.in_order(pairs.tests)
    of_tests = model.session_rows(lambda stats: vector_scores(cohort, make(stats)), tested)
    impostors = cohort if member.cohort_tests is None else member.cohort_tests
    blocks = (vectors[start : start + _BLOCK_SPEAKERS] for start in range(0, len(vectors), _BLOCK_SPEAKERS))
    of_models = np.hstack([vector_scores(read_vectors(block), impostors) for block in blocks])
    top = model.settings["cohort.adaptive_sessions"]
    return adaptive_normalise(plain, *indices, of_models.T, of_tests.T, top)
