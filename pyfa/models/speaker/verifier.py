"""A verifier that fuses and calibrates the scores of some back ends."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Item, keep_arrays
from pyfa.io.enrolled import Speakers
from pyfa.io.sessions import Sessions, Source, each_alone, read_vectors
from pyfa.io.speech import Speech
from pyfa.models.speaker.adapting import Locals, local_sessions
from pyfa.models.speaker.calibrator import Calibrator
from pyfa.models.speaker.deciding import Decider, Verdict
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.pairs import Pairs
from pyfa.speaker.calibration import Calibration, Decision
from pyfa.speaker.method import vector_scores
from pyfa.speaker.normalisation import adaptive_normalise
from pyfa.speaker.system import FRAME_SCORINGS, ExportedVerifier, Fusion, Member

_BLOCK_SPEAKERS = 512
_ADAPTED = "recordings of a new place: "
_NOT_ROBUST = "this model takes a shared room or noise for one voice. train_verifier.py makes a safer one"
_MEMBER_KEYS = "enroll.relevance", "enroll.iterations", "scoring.top_gaussians", "cohort.adaptive_sessions"


class Verifier(Decider):
    """Models, each with a cohort if it takes adaptive S-norm, and the calibration of their scores."""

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
    def adapted_on(self) -> str:
        return self.stored.fusion.trained_on.partition(_ADAPTED)[2]

    @property
    def models(self) -> list[SpeakerModel]:
        return [SpeakerModel.of(member.backend, **self._shared()) for member in self.stored.members]

    def _among(self, speech: Speech, pairs: Pairs) -> np.ndarray:
        scores = []
        for model, member in zip(self.models, self.stored.members, strict=True):
            sessions = model.statistics(speech, role="test")
            vectors = keep_arrays(
                model.vectors_of(sessions, each_alone(pairs.models), set()), self.runner.scratch()
            )
            scores.append(_member_scores(model, member, list(vectors.values()), sessions, pairs))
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

    def _ratios(self, vectors: Sequence[Item], tests: Source, pairs: Pairs) -> np.ndarray:
        boundaries = np.cumsum([model.vector_size for model in self.models])[:-1]
        own = np.split(read_vectors(vectors), boundaries, axis=1)
        parts = zip(self.models, self.stored.members, map(list, own), strict=True)
        scores = [_member_scores(*part, part[0].statistics(tests, role="test"), pairs) for part in parts]
        return self.stored.fusion.calibration.apply(np.stack(scores, axis=-1))

    def _likeliest(self, speakers: Speakers, tests: Speech) -> Iterator[tuple[int, Verdict]]:
        for ratios in self.score_trials(speakers, tests).T:
            is_doubtful = ratios.max() > self.threshold and not self.adapted_on
            yield ratios.argmax(), Verdict(ratios.max().item(), [_NOT_ROBUST] * bool(is_doubtful))

    def _adapted(self, speech: Speech) -> Self:
        """The local sessions join each cohort. The calibration only falls, since it holds for any speech."""
        if self.adapted_on:
            raise UserError("this model is adapted already. Adapt the one that it came from.")
        models, fusion = self.models, self.stored.fusion
        each = [model.statistics(speech, role="background") for model in models]
        keys = [key for key in local_sessions(speech) if all(key in own.speaker for own in each)]
        local, each = Locals.of(speech, keys), [own.in_order(keys) for own in each]
        rows = list(map(_cohort_rows, models, each))

        def joined(member: Member, own: tuple[np.ndarray, np.ndarray], known: Any) -> Member:
            old = member.cohort_models, member.cohort_tests
            new = (
                None if one is None else np.vstack([one, other[known]])
                for one, other in zip(old, own, strict=True)
            )
            return Member(member.backend, *new)

        def score(known: np.ndarray, *indices: np.ndarray) -> np.ndarray:
            tried, places = np.unique(indices, return_inverse=True)
            pairs = Pairs(list(tried), [keys[index] for index in tried], *places.reshape(2, -1))
            scores = [
                _member_scores(model, joined(member, own, known), list(own[0][tried]), sessions, pairs)
                for model, member, own, sessions in zip(models, self.stored.members, rows, each, strict=True)
            ]
            return fusion.calibration.apply(np.stack(scores, axis=-1))

        change = local.calibration(score, 1.0, self.decision)
        slope, old = min(float(change.weights[0]), 1), fusion.calibration
        crossing = max(self.threshold, (self.threshold - change.offset) / float(change.weights[0]))
        offset = self.threshold - slope * crossing
        moved = Fusion(
            fusion.names,
            Calibration(slope * old.weights, slope * old.offset + offset),
            _ADAPTED + local.description,
        )
        members = tuple(joined(*own, slice(None)) for own in zip(self.stored.members, rows, strict=True))
        return type(self)(replace(self.stored, members=members, fusion=moved), **self._shared())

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
    models, tests = _cohort_rows(model, model.statistics(cohort, role="background"))
    return Member(model.backend_, models, None if scoring == "cosine" else tests)


def _cohort_rows(model: SpeakerModel, sessions: Sessions) -> tuple[np.ndarray, np.ndarray]:
    """Each session as a model, and as a test."""
    models = np.array(
        [vector for _, vector in model.vectors_of(sessions, each_alone(sessions.speaker), set())]
    )
    is_alike = model.backend_.scoring == "cosine"
    return models, models if is_alike else model.session_rows(model.test_vectors, sessions)


def _member_scores(
    model: SpeakerModel, member: Member, vectors: Sequence[Item], sessions: Sessions, pairs: Pairs
) -> np.ndarray:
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
