"""A trained back end: statistics, session factors, compensated frames, enrolment and scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm, posterior_average
from pyfa.io.archive import Item, keep_arrays
from pyfa.io.archive_jobs import Archives
from pyfa.io.enrolled import Speakers
from pyfa.io.feature_set import Features
from pyfa.io.given import shaped
from pyfa.io.sessions import (
    Sessions,
    Source,
    as_source,
    each_alone,
    given_vectors,
    read_statistics,
    speech_of,
    utterances_of,
)
from pyfa.io.speech import Speech
from pyfa.models.skipping import require_usable
from pyfa.models.speaker.cohorts import has_enough_speakers, normalised_scores
from pyfa.models.speaker.pairs import ByFrames, ByVectors, Pairs, Test, score_pairs
from pyfa.models.speaker.scorer import Scorer
from pyfa.models.speaker.statistics import accumulate, can_reuse
from pyfa.models.speaker.svms import enrol_svms
from pyfa.speaker import svm
from pyfa.speaker.method import Method
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.subspace import Subspace
from pyfa.speaker.system import FRAME_SCORINGS, SUBSPACE_SCORINGS, VECTOR_SCORINGS, Backend, Ubm

VECTOR_SHARD_SESSIONS = 64


class SpeakerModel(Scorer):
    backend_: Backend

    @staticmethod
    def of(backend: Backend, **settings: Any) -> "SpeakerModel":
        model = SpeakerModel(**settings)
        model.backend_ = backend
        return model

    def scored_by(self, scoring: str) -> "SpeakerModel":
        """The same model, with the scoring "hybrid", "model_domain", "linear" or "cosine"."""
        own = self.backend_.scoring
        allowed = (*SUBSPACE_SCORINGS, "svm") if own in SUBSPACE_SCORINGS else (own,)
        if scoring not in allowed:
            raise UserError(f"this model cannot be scored by '{scoring}', only by {', '.join(allowed)}")
        model = SpeakerModel.of(replace(self.backend_, scoring=scoring), **self._shared())
        model._options = self.options
        return model

    @property
    def ubm_(self) -> Ubm:
        if self.backend_.ubm is None:
            raise UserError("this model has no UBM, so it takes vectors and not speech")
        return self.backend_.ubm

    @property
    def gmm_(self) -> DiagGmm:
        """The UBM's weights, means and variances."""
        return self.ubm_.gmm

    @property
    def subspace_(self) -> np.ndarray:
        """U, (G, D, R), in the UBM's standard deviations."""
        return self.method.subspace.basis

    @property
    def objectives_(self) -> tuple[float, ...]:
        return self.backend_.objectives

    def statistics(
        self, audio: Any, speakers: Any = None, *, role: str = "enroll", archives: Archives | None = None
    ) -> Sessions:
        """Each session's statistics, which any method here takes in place of its audio.

        Only the role "background" may skip utterances. In the role "test", each utterance is a session.
        """
        source = self.source(audio, speakers)
        if isinstance(source, Sessions) and not source.ubm_digest:
            plda = self.backend_.plda
            if plda is None or source.shape != plda.mean.shape:
                raise UserError(
                    f"{source.speech.path}: this model takes no vectors of {source.shape[0]} values"
                )
            return source
        if isinstance(source, Sessions) and can_reuse(source, self.ubm_, role):
            return source
        return accumulate(self, self.ubm_, source, role, archives)

    def session_factors(self, audio: Any) -> np.ndarray:
        """(utterances, R): each one's x, estimated without knowing its speaker; or its i-vector."""
        return shaped(audio, np.array(list(self.extract("factors", audio))))

    def supervectors(self, audio: Any) -> np.ndarray:
        """(utterances, G D): the means m + D y of each one enrolled alone."""
        return shaped(audio, np.array(list(self.extract("supervectors", audio))))

    def compensate(self, audio: Any) -> Any:
        """Each utterance's frames, less their session's share: o_t - Σ_g γ_g(t) U_g x."""
        return shaped(audio, list(self.extract("compensated", audio)))

    def posteriors(self, audio: Any) -> Any:
        """(T, G) for each utterance: each frame's probability of each Gaussian of the UBM."""
        one_hot = np.eye(self.gmm_.gaussians)
        return shaped(
            audio, list(self._each_utterance(audio, partial(posterior_average, self.gmm_, values=one_hot)))
        )

    # What follows serves the steps and the other estimators.

    def extract(self, kind: str, audio: Any) -> Iterator[np.ndarray]:
        """Each utterance's "factors", "supervectors" or "compensated" frames, as they are made."""
        gmm, method = self.gmm_, replace(self.method, plda=None, by_cosine=False)
        if kind != "supervectors" and not method.subspace.rank:
            raise UserError(
                "this model has no subspace. Train one with train_subspace.py or pyfa.FactorAnalysis"
            )
        if kind != "factors" and self.backend_.scoring in VECTOR_SCORINGS:
            raise UserError("an i-vector extractor's subspace holds the voice too, so it gives only factors")
        scorer = FrameScorer(gmm, top=1)

        def compensated(frames: np.ndarray) -> np.ndarray:
            return scorer.compensate(frames, method.subspace, session_statistics(gmm, frames))

        def means(stats: Any) -> np.ndarray:
            offsets = method.models(stats, np.ones(len(stats), int))
            return (gmm.means.ravel() + np.sqrt(gmm.variances).ravel() * offsets).astype(np.float32)

        if kind == "compensated":
            return self._each_utterance(audio, compensated)
        return self._each_session(
            method.vectors if kind == "factors" else means, self.statistics(audio, role="test")
        )

    @property
    def digest(self) -> str:
        return self.backend_.digest

    @property
    def vector_size(self) -> int:
        return self.backend_.vector_size

    @property
    def method(self) -> Method:
        backend = self.backend_
        shape = backend.ubm.gmm.means.shape if backend.ubm else (0, 0)
        subspace = backend.subspace or Subspace(np.zeros((*shape, 0), np.float32))
        iterations = self.settings["enroll.iterations"] if subspace.rank else 1
        by_cosine = backend.scoring in ("cosine", "vector_cosine")
        return Method(subspace, backend.plda, self.settings["enroll.relevance"], iterations, by_cosine)

    @property
    def test_vectors(self) -> Callable[[Any], np.ndarray]:
        """From statistics to the rows that speakers' vectors are multiplied by."""
        method = self.method
        if self.backend_.scoring != "svm":
            return method.tests
        weights = self.gmm_.weights
        return partial(svm.supervectors, method.subspace, weights=weights, relevance=method.relevance)

    def facts(self, name: str) -> dict[str, Any]:
        facts: dict[str, Any] = {"scoring": self.backend_.scoring}
        if self.objectives_ and not self.backend_.impostors:
            facts["objectives"] = [name, self.objectives_]
        return facts

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        if self.backend_.ubm is None and isinstance(given, np.ndarray | list | tuple):
            return given_vectors(given, speakers)
        return as_source(given, speakers, channel)

    def session_rows(self, function: Callable[[Any], np.ndarray], sessions: Sessions) -> np.ndarray:
        """The row that function(statistics) gives for each session. They are filled in, to spare memory."""
        rows = self._each_session(function, sessions)
        first = next(rows)
        return np.fromiter(chain([first], rows), np.dtype((first.dtype, first.shape)), len(sessions.speaker))

    def svm_rows(self, directions: np.ndarray, sessions: Sessions) -> np.ndarray:
        """An SVM's rows (H, G D), with these directions projected out."""
        make = self.test_vectors
        rows = self.session_rows(lambda stats: svm.project_out(directions, make(stats)), sessions)
        return rows.astype(np.float32, copy=False)

    def speaker_vectors(self, source: Source, masked: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        sessions = self.statistics(source)
        return self.vectors_of(sessions, sessions.by_speaker(), masked)

    def vectors_of(
        self, sessions: Sessions, groups: dict[str, list[str]], masked: set[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """One model for each group of sessions. No SVM is trained against a masked speaker."""
        backend, method = self.backend_, self.method
        if backend.scoring == "plda" and not backend.plda:
            raise UserError("i-vectors need a PLDA to enrol with. Train one with train_plda.py or pyfa.PLDA")
        if backend.scoring == "svm":
            if not backend.impostors:
                raise UserError("this model has no impostors for an SVM. train_svm.py and pyfa.SVM add them")
            supervectors = partial(self.svm_rows, backend.impostors.directions)
            yield from enrol_svms(self, backend.impostors, supervectors, sessions, groups, masked)
            return
        shards = sessions.shards(groups, VECTOR_SHARD_SESSIONS)
        parts = self.runner.map(
            lambda s: method.models(read_statistics(s.entries), s.sizes), shards, "models"
        )
        for shard, rows in zip(shards, parts, strict=True):
            yield from zip(shard.speakers, rows, strict=True)

    def tests(self, sessions: Sessions, ids: Sequence[str]) -> list[Test]:
        if self.backend_.scoring not in FRAME_SCORINGS:
            return [Test(sessions.entries[key], None, 0) for key in ids]
        features, tests = self._features(sessions.speech), []
        for key in ids:
            utterances = sessions.utterances[key]
            frames = sum(features.frames[utterance] for utterance in utterances)
            tests.append(Test(sessions.entries[key], features.shard(utterances), frames))
        return tests

    def plain_scores(
        self, models: Sequence[Item], tests: Sequence[Test], model_index: np.ndarray, test_index: np.ndarray
    ) -> np.ndarray:
        scorer: ByFrames | ByVectors = ByVectors(self.test_vectors)
        if self.backend_.scoring in FRAME_SCORINGS:
            frames = FrameScorer(self.gmm_, self.settings["scoring.top_gaussians"])
            score = frames.hybrid if self.backend_.scoring == "hybrid" else frames.model_domain
            scorer = ByFrames(score, self.method.subspace)
        return score_pairs(self.runner, scorer, models, tests, model_index, test_index)

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        sessions = self.statistics(tests, role="test")
        models = [speakers[name] for name in pairs.models]
        prepared = self.tests(sessions, pairs.tests)
        if not kinds:
            return {"": self.plain_scores(models, prepared, pairs.model_index, pairs.test_index)}

        masked = {*speakers.person.values(), *sessions.people}
        cohort = self.statistics(cohort, role="background").without(masked)
        if not has_enough_speakers(cohort):
            raise UserError("a cohort needs three speakers who are neither enrolled nor tested")
        cohort_models = self.vectors_of(cohort, each_alone(cohort.speaker), masked)
        models += keep_arrays(cohort_models, self.runner.scratch()).values()
        prepared += self.tests(cohort, list(cohort.speaker))
        score = partial(self.plain_scores, models, prepared)
        return normalised_scores(score, pairs, speakers.sex, cohort, kinds, self.settings)

    def _features(self, speech: Speech) -> Features:
        return speech.features(self.ubm_.front_end, self.runner, self.settings["features.channel"])

    def _each_utterance(
        self, audio: Any, function: Callable[[np.ndarray], np.ndarray]
    ) -> Iterator[np.ndarray]:
        source = as_source(audio)
        speech = speech_of(source)
        features = self._features(speech)
        shards = features.shards(require_usable(speech, features, utterances_of(source)))
        parts = self.runner.map(lambda shard: list(map(function, shard.arrays())), shards, "utterances")
        return chain.from_iterable(parts)

    def _each_session(
        self, function: Callable[[Any], np.ndarray], sessions: Sessions
    ) -> Iterator[np.ndarray]:
        shards = sessions.shards(each_alone(sessions.speaker), VECTOR_SHARD_SESSIONS)
        parts = self.runner.map(lambda shard: function(read_statistics(shard.entries)), shards, "sessions")
        return chain.from_iterable(parts)

    def _stored(self) -> Backend:
        return self.backend_
