"""A trained back end: statistics, session factors, compensated frames, enrolment and scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm, posterior_average
from pyfa.io.archive import Item, keep_arrays, read_shape
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Features, Shard
from pyfa.io.given import shaped
from pyfa.io.sessions import Sessions, each_alone, given_vectors, read_statistics
from pyfa.io.speech import Speech
from pyfa.models.skipping import check_skipped, require_usable, warn_of_skipped
from pyfa.models.speaker import pairs as pair_scoring
from pyfa.models.speaker.cohorts import LEAST_COHORT_SPEAKERS, normalised_scores
from pyfa.models.speaker.scorer import (
    Pairs,
    Scorer,
    Source,
    Speakers,
    as_source,
    people_of,
    speech_of,
    utterances_of,
)
from pyfa.models.speaker.svms import enrol_svms
from pyfa.speaker import svm
from pyfa.speaker.method import Method
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.subspace import Subspace
from pyfa.speaker.system import FRAME_SCORINGS, SCORINGS, Backend, Ubm

SHARD_FRAMES = 50_000
VECTOR_SHARD_SESSIONS = 64

Keep = Callable[[Iterable[tuple[str, np.ndarray]]], Mapping[str, Item]]


def _statistics(ubm: DiagGmm, sessions: list[Shard]) -> list[tuple[str, np.ndarray]]:
    each = ((own.ids[0], session_statistics(ubm, own.frames())) for own in sessions)
    return [(key, np.column_stack([stats.counts[0], stats.first[0]])) for key, stats in each]


class SpeakerModel(Scorer):
    backend_: Backend

    @staticmethod
    def of(backend: Backend, scoring: str | None = None, **settings: Any) -> "SpeakerModel":
        own = SpeakerModel(**settings)
        own.backend_ = backend
        return own.scored_by(scoring) if scoring else own

    def scored_by(self, scoring: str) -> "SpeakerModel":
        """The same model, with the scoring "hybrid", "model_domain", "linear" or "cosine"."""
        if scoring not in SCORINGS or (scoring == "plda") != (self.backend_.scoring == "plda"):
            raise UserError(
                f"this model cannot be scored by '{scoring}'. A PLDA has its own; the others are {', '.join(SCORINGS[:4])}."
            )
        own = SpeakerModel.of(replace(self.backend_, scoring=scoring), **self._shared())
        own._options = self.options
        return own

    @property
    def digest(self) -> str:
        return self.backend_.digest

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

    @property
    def method(self) -> Method:
        backend = self.backend_
        subspace = backend.subspace or Subspace(
            np.zeros((*(backend.ubm.gmm.means.shape if backend.ubm else (0, 0)), 0), np.float32)
        )
        iterations = self.settings["enroll.iterations"] if subspace.rank else 1
        return Method(
            subspace, backend.plda, self.settings["enroll.relevance"], iterations, backend.scoring == "cosine"
        )

    def facts(self, name: str) -> dict[str, Any]:
        has_curve = self.objectives_ and not self.backend_.impostors
        return {"scoring": self.backend_.scoring} | (
            {"objectives": [name, self.objectives_]} if has_curve else {}
        )

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        if self.backend_.ubm is None and isinstance(given, np.ndarray | list):
            return given_vectors(np.atleast_2d(given), speakers)
        return as_source(given, speakers, channel)

    def features(self, speech: Speech) -> Features:
        return speech.features(self.ubm_.front_end, self.runner, self.settings["features.channel"])

    def statistics(
        self, audio: Any, speakers: Any = None, *, role: str = "enroll", keep: Keep | None = None
    ) -> Sessions:
        """Each session's statistics, which any method here takes in place of its audio.

        Only the role "background" may skip utterances. In the role "test", each utterance is a session.
        """
        source = self.source(audio, speakers)
        if isinstance(source, Sessions) and not keep and self._fits(source, role):
            return source
        speech, features, ids = speech_of(source), self.features(speech_of(source)), utterances_of(source)
        usable, skipped = (
            speech.usable(features, ids)
            if role == "background"
            else (require_usable(speech, features, ids), {})
        )
        check_skipped(self.settings, speech, skipped, len(ids))
        warn_of_skipped(speech, skipped)
        groups = invert(
            {key: key if role == "test" else f"{speech.speaker[key]} {speech.session[key]}" for key in usable}
        )
        sessions = {utterances[0]: utterances for utterances in sorted(groups.values())}
        shards = [
            [features.shard(sessions[key]) for key in keys]
            for keys in features.packed_groups(sessions, SHARD_FRAMES)
        ]
        matrices = (
            own
            for part in self.runner.map(partial(_statistics, self.gmm_), shards, "statistics")
            for own in part
        )
        entries = keep(matrices) if keep else keep_arrays(matrices, self.runner.scratch())
        return Sessions(
            speech,
            entries,
            {key: speech.speaker[key] for key in sessions},
            sessions,
            self.ubm_.digest,
            skipped,
        )

    def _fits(self, sessions: Sessions, role: str) -> bool:
        """Whether stored sessions serve as they are. If not, they are made again from their speech."""
        if not sessions.ubm_digest:
            if (plda := self.backend_.plda) is None or sessions.shape != plda.mean.shape:
                raise UserError(
                    f"{sessions.speech.path}: this model takes no vectors of {sessions.shape[0]} values"
                )
            return True
        if sessions.ubm_digest != self.ubm_.digest:
            if not (sessions.speech.has_audio or sessions.speech.stored):
                raise UserError(
                    f"{sessions.speech.path} was made with another UBM or other features. Make it again."
                )
            return False
        return role != "test" or all(len(sessions.utterances[key]) == 1 for key in sessions.speaker)

    def each_session(
        self, function: Callable[[Any], np.ndarray], sessions: Sessions, label: str
    ) -> Iterator[np.ndarray]:
        """The rows that function(statistics) gives, for each session in turn."""
        shards = sessions.shards(each_alone(sessions.speaker), VECTOR_SHARD_SESSIONS)
        return (
            row
            for rows in self.runner.map(lambda own: function(read_statistics(own.entries)), shards, label)
            for row in rows
        )

    def session_factors(self, audio: Any) -> np.ndarray:
        """(utterances, R): each one's x, estimated without knowing its speaker. For i-vectors, the i-vector."""
        return shaped(
            audio,
            np.array(
                list(self.each_session(self.method.vectors, self.statistics(audio, role="test"), "factors"))
            ),
        )

    def compensate(self, audio: Any) -> Any:
        """Each utterance's frames, less their session's share: o_t - Σ_g γ_g(t) U_g x."""
        scorer, subspace, gmm = FrameScorer(self.gmm_, 1), self.method.subspace, self.gmm_
        return self._each_utterance(
            audio, lambda own: scorer.compensate(own, subspace, session_statistics(gmm, own))
        )

    def posteriors(self, audio: Any) -> Any:
        """(T, G) for each utterance: each frame's probability of each Gaussian of the UBM."""
        return self._each_utterance(
            audio, partial(posterior_average, self.gmm_, values=np.eye(self.gmm_.gaussians))
        )

    def _each_utterance(self, audio: Any, function: Callable[[np.ndarray], np.ndarray]) -> Any:
        features = self.features(speech := speech_of(as_source(audio)))
        shards = features.shards(require_usable(speech, features))
        parts = self.runner.map(lambda shard: list(map(function, shard.arrays())), shards, "utterances")
        return shaped(audio, [own for part in parts for own in part])

    def speaker_vectors(
        self, source: Source, without: Iterable[Source] = ()
    ) -> Iterator[tuple[str, np.ndarray]]:
        sessions = self.statistics(source)
        return self.vectors_of(
            sessions, sessions.by_speaker(), lambda: set().union(*map(people_of, (sessions, *without)))
        )

    def vectors_of(
        self, sessions: Sessions, groups: dict[str, list[str]], masked: Callable[[], set[str]]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """One model for each group of sessions. Only an SVM asks who is masked."""
        backend, method = self.backend_, self.method
        if backend.scoring == "plda" and not backend.plda:
            raise UserError(
                "i-vectors need a PLDA to enrol with. Train it on them, with train_plda.py or pyfa.PLDA"
            )
        if backend.scoring == "svm":
            if not backend.impostors:
                raise UserError("this model has no impostors for an SVM. train_svm.py and pyfa.SVM add them")
            vectors = partial(self.supervectors, backend.impostors.directions)
            yield from enrol_svms(self, backend.impostors, vectors, sessions, groups, masked())
            return
        shards = sessions.shards(groups, VECTOR_SHARD_SESSIONS)
        models = self.runner.map(
            lambda own: method.models(read_statistics(own.entries), own.sizes), shards, "models"
        )
        for shard, rows in zip(shards, models, strict=True):
            yield from zip(shard.speakers, rows, strict=True)

    @property
    def test_vectors(self) -> Callable[[Any], np.ndarray]:
        """From statistics to the rows that speakers' vectors are multiplied by."""
        method = self.method
        if self.backend_.scoring != "svm":
            return method.tests
        return partial(
            svm.supervectors, method.subspace, weights=self.gmm_.weights, relevance=method.relevance
        )

    def supervectors(self, directions: np.ndarray, sessions: Sessions) -> np.ndarray:
        """An SVM's rows (H, G D), with these directions projected out."""
        make = self.test_vectors
        rows = self.each_session(
            lambda stats: svm.project_out(directions, make(stats)), sessions, "supervectors"
        )
        return np.fromiter(rows, np.dtype((np.float32, directions.shape[1:])), len(sessions.speaker))

    def tests(self, sessions: Sessions, ids: Sequence[str]) -> list[pair_scoring.Test]:
        if self.backend_.scoring not in FRAME_SCORINGS:
            return [pair_scoring.Test(sessions.entries[key], None, 0) for key in ids]
        features, each = self.features(sessions.speech), [sessions.utterances[key] for key in ids]
        return [
            pair_scoring.Test(
                sessions.entries[key], features.shard(own), sum(map(features.frames.__getitem__, own))
            )
            for key, own in zip(ids, each, strict=True)
        ]

    def plain_scores(
        self,
        models: Sequence[Item],
        tests: Sequence[pair_scoring.Test],
        model_index: np.ndarray,
        test_index: np.ndarray,
    ) -> np.ndarray:
        scorer: pair_scoring.ByFrames | pair_scoring.ByVectors = pair_scoring.ByVectors(self.test_vectors)
        if self.backend_.scoring in FRAME_SCORINGS:
            frames = FrameScorer(self.gmm_, self.settings["scoring.top_gaussians"])
            score = frames.hybrid if self.backend_.scoring == "hybrid" else frames.model_domain
            scorer = pair_scoring.ByFrames(score, self.method.subspace)
        return pair_scoring.score_pairs(self.runner, scorer, models, tests, model_index, test_index)

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        models, sessions = [speakers[name] for name in pairs.models], self.statistics(tests, role="test")
        if read_shape(models[0]) != (self.backend_.vector_size,):
            raise UserError("the speakers' vectors are not of this model's size. Enrol them with it.")
        prepared = self.tests(sessions, pairs.tests)
        if not kinds:
            return {"": self.plain_scores(models, prepared, pairs.model_index, pairs.test_index)}
        masked = speakers.people | sessions.people
        members = self.statistics(cohort, role="background").without(masked)
        if len(members.people) < LEAST_COHORT_SPEAKERS:
            raise UserError(
                f"a cohort needs {LEAST_COHORT_SPEAKERS} speakers who are neither enrolled nor tested"
            )
        enrolled = keep_arrays(
            self.vectors_of(members, each_alone(members.speaker), lambda: masked), self.runner.scratch()
        )
        score = partial(
            self.plain_scores,
            [*models, *enrolled.values()],
            prepared + self.tests(members, list(members.speaker)),
        )
        sexes = [speakers.sex.get(name, "") for name in pairs.models]
        return normalised_scores(score, pairs, sexes, members, kinds, self.settings)

    def _stored(self) -> Backend:
        return self.backend_
