"""Calibrated log-likelihood ratios: from the scores of one model or several, and from recordings."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.given import is_single
from pyfa.io.sessions import each_alone, read_vectors
from pyfa.metrics.detection import DetCurve, calibration_metrics
from pyfa.models.estimator import Estimator
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.scorer import Pairs, Scorer, Source, Speakers
from pyfa.speaker.calibration import Decision, fit_calibration
from pyfa.speaker.method import vector_scores
from pyfa.speaker.normalisation import adaptive_normalise
from pyfa.speaker.system import FRAME_SCORINGS, ExportedVerifier, Fusion, Member

_MEMBER_KEYS = "enroll.relevance", "enroll.iterations", "scoring.top_gaussians", "cohort.adaptive_sessions"


class Calibrator(Estimator):
    """Logistic regression from one system's scores, or several systems', to log-likelihood ratios."""

    TASK, SECTIONS = "speaker", ("decision",)
    fusion_: Fusion

    def fit(self, scores: Any, is_target: Any, folds: Any = None) -> Self:
        """`scores` has the shape of `is_target`, or is a list of such arrays, one a system.

        `figures_` are Cllr, actDCF, minDCF and EER. With `folds`, each is then calibrated on the others.
        """
        is_target = np.asarray(is_target, bool).ravel()
        if is_target.all() or not is_target.any() or np.size(scores) % len(is_target):
            raise UserError("calibration needs both target and non-target trials, and a score for each")
        columns, threshold = (
            np.reshape(scores, (-1, len(is_target))).T,
            self.settings.options("decision", Decision).threshold,
        )
        whole, folds = fit_calibration(columns, is_target, threshold), np.ravel(0 if folds is None else folds)
        ratios = whole.apply(columns)
        for own in (folds == fold for fold in np.unique(folds) if len(np.unique(folds)) > 1):
            ratios[own] = fit_calibration(columns[~own], is_target[~own], threshold).apply(columns[own])
        (cost, cllr), curve = calibration_metrics(ratios, is_target), DetCurve.of(ratios, is_target)
        self.fusion_, self.figures_ = (
            Fusion(("",) * columns.shape[1], whole),
            (cllr, cost, curve.min_dcf, curve.eer),
        )
        return self

    def transform(self, scores: Any) -> np.ndarray:
        is_fused = len(self.fusion_.names) > 1
        return self.fusion_.calibration.apply(np.stack(scores if is_fused else [scores], axis=-1))

    def _stored(self) -> Fusion:
        return self.fusion_


class Verifier(Scorer):
    """Models, each with a cohort if it takes adaptive S-norm, and the calibration of their scores."""

    SECTIONS = (*Scorer.SECTIONS, "decision")

    def __init__(self, stored: ExportedVerifier, **settings: Any) -> None:
        super().__init__(**settings)
        self.stored = stored

    @classmethod
    def of(
        cls,
        models: Sequence[SpeakerModel],
        fusion: Calibrator | Fusion,
        cohorts: Sequence[Any] = (),
        trained_on: str = "",
    ) -> Self:
        """The models come in the order of the scores that were calibrated, and share the first one's settings."""
        fusion, members = fusion.fusion_ if isinstance(fusion, Calibrator) else fusion, []
        if len(models) != len(fusion.names):
            raise UserError(f"the calibration is of {len(fusion.names)} systems, not {len(models)}")
        for model, cohort in zip(models, cohorts or [None] * len(models), strict=True):
            if model.backend_.scoring == "svm" or (
                cohort is not None and model.backend_.scoring in FRAME_SCORINGS
            ):
                raise UserError("one file cannot hold an SVM, nor a cohort that is scored by its frames")
            members.append(
                Member(model.backend_, *(() if cohort is None else _cohort_vectors(model, cohort)))
            )
        settings = models[0].settings
        own = cls(
            ExportedVerifier(trained_on, tuple(members), fusion, settings.options("decision", Decision)),
            **models[0]._shared(),
        )
        own._options = {key: settings[key] for key in _MEMBER_KEYS}
        return own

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

    @property
    def digest(self) -> str:
        return hashlib.sha1(
            " ".join(member.backend.digest for member in self.stored.members).encode()
        ).hexdigest()

    def score(self, enrolment: Any, test: Any, channel: str | None = None) -> float:
        """The log-likelihood ratio that the test's speaker is the enrolled one. Each recording is a session."""
        if not (sessions := [enrolment] if is_single(enrolment) else list(enrolment)):
            raise UserError("enrolment needs at least one recording")
        return self.score_trials(
            self.enroll(sessions, [0] * len(sessions), channel), [test], channel=channel
        ).item()

    def speaker_vectors(
        self, source: Source, without: Iterable[Source] = ()
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The models' vectors, end to end."""
        for parts in zip(*(model.speaker_vectors(source) for model in self.models), strict=True):
            yield parts[0][0], np.concatenate([vector for _, vector in parts])

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        if kinds:
            raise UserError("an exported model has its own cohort, and takes no other normalisation")
        ends = np.cumsum([member.backend.vector_size for member in self.stored.members])
        whole = read_vectors([speakers[name] for name in pairs.models])
        if whole.shape[1] != ends[-1]:
            raise UserError("the speakers' vectors are not of this model's size. Enrol them with it.")
        parts = zip(self.models, self.stored.members, np.split(whole, ends[:-1], axis=1), strict=True)
        scores = [self._member_scores(*own, tests, pairs) for own in parts]
        return {"": self.stored.fusion.calibration.apply(np.stack(scores, axis=-1))}

    def _member_scores(
        self, model: SpeakerModel, member: Member, vectors: np.ndarray, tests: Source, pairs: Pairs
    ) -> np.ndarray:
        sessions, cohort = model.statistics(tests, role="test"), member.cohort_models
        plain = model.plain_scores(list(vectors), model.tests(sessions, pairs.tests), *pairs[2:])
        if cohort is None:
            return plain
        make, chosen = model.test_vectors, sessions.only(pairs.tests)
        of_tests = np.array(
            list(model.each_session(lambda stats: vector_scores(cohort, make(stats)), chosen, "cohort"))
        )
        of_models = vector_scores(vectors, cohort if member.cohort_tests is None else member.cohort_tests)
        return adaptive_normalise(
            plain, *pairs[2:], of_models.T, of_tests.T, self.settings["cohort.adaptive_sessions"]
        )

    def _stored(self) -> ExportedVerifier:
        return self.stored


def _cohort_vectors(model: SpeakerModel, cohort: Any) -> tuple[np.ndarray, np.ndarray | None]:
    sessions = model.statistics(cohort, role="background")
    models = np.array([vector for _, vector in model.vectors_of(sessions, each_alone(sessions.speaker), set)])
    is_cosine = model.backend_.scoring == "cosine"
    return models, None if is_cosine else np.array(
        list(model.each_session(model.test_vectors, sessions, "cohort"))
    )
