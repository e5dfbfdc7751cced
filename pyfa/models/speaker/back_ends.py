"""The back ends that tell speakers apart by others of the background: PLDA, and SVMs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.sessions import Sessions, read_statistics
from pyfa.models.speaker.cohorts import LEAST_COHORT_SPEAKERS, choose_impostors
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.subspaces import Extension
from pyfa.models.speaker.svms import gram_of, in_order
from pyfa.speaker import svm
from pyfa.speaker.plda import train_plda
from pyfa.speaker.subspace import greatest_rank
from pyfa.speaker.system import Backend, Impostors


class PLDA(Extension):
    """Scores an extractor's i-vectors or, with none, the vectors of another toolkit."""

    SECTIONS = ("ivector", "cohort")

    def __init__(self, extractor: SpeakerModel | None = None, **settings: Any) -> None:
        super().__init__(extractor or SpeakerModel.of(Backend(None)), **settings)

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        sessions = self.base.source(audio, speakers)
        if not isinstance(sessions, Sessions) or sessions.ubm_digest:
            sessions = self._background(sessions, None)
        if self.base.backend_.ubm and not self.base.backend_.subspace:
            raise UserError("PLDA needs an i-vector extractor, not a UBM alone")
        groups, vectors = sessions.by_speaker(), self.base.method.vectors
        if not LEAST_COHORT_SPEAKERS <= len(groups) < len(sessions.speaker):
            raise UserError(
                f"{sessions.speech.path}: PLDA needs three speakers or more, some with several sessions"
            )
        shards = sessions.shards(groups)
        rows = np.vstack(
            list(self.runner.map(lambda own: vectors(read_statistics(own.entries)), shards, "vectors"))
        )
        plda = train_plda(
            rows, np.concatenate([own.sizes for own in shards]), self.settings["ivector.lda_dimensions"]
        )
        self.backend_ = replace(self.base.backend_, scoring="plda", plda=plda)
        return self


class SVM(Extension):
    """A linear SVM a speaker, on the base model's supervectors. With `nap`, session directions are projected out."""

    SECTIONS = ("svm", "subspace", *SpeakerModel.SECTIONS)

    def __init__(self, base: SpeakerModel, nap: bool = False, **settings: Any) -> None:
        super().__init__(base, **settings)
        self.nap = nap

    def fit(self, audio: Any, speakers: Any = None, cohort: Sessions | None = None) -> Self:
        """Keep background sessions as impostors, but none of a cohort that is drawn from them."""
        background = self._background(audio, speakers)
        self.backend_ = self.base.scored_by("svm").backend_
        directions = np.zeros((0, self.gmm_.means.size), np.float32)
        if self.nap:
            directions = self._nuisance_directions(background, directions)
        impostors = choose_impostors(background, cohort, self.settings)
        if not impostors.speaker:
            raise UserError(f"{background.speech.path}: the cohort leaves no session to serve as an impostor")
        vectors, people = (
            self.supervectors(directions, impostors),
            tuple(map(impostors.person, impostors.speaker)),
        )
        self.backend_ = replace(
            self.backend_, impostors=Impostors(vectors, gram_of(vectors, self.runner), people, directions)
        )
        return self

    def _nuisance_directions(self, background: Sessions, none: np.ndarray) -> np.ndarray:
        speakers = background.by_speaker()
        rank = min(
            self.settings["subspace.rank"],
            greatest_rank(len(background.speaker), len(speakers), none.shape[1]),
        )
        if not rank:
            raise UserError(f"{background.speech.path}: NAP needs speakers who have several sessions")
        groups = list(_repeated(list(speakers.values()), self.settings["svm.impostors"]))
        vectors = self.supervectors(none, in_order(background, [key for own in groups for key in own]))
        svm.centre_speakers(vectors, np.array(list(map(len, groups))))
        return svm.nuisance_directions(vectors, gram_of(vectors, self.runner), rank)


def _repeated(speakers: Sequence[list[str]], limit: int) -> Iterator[list[str]]:
    """Speakers with several sessions, in a random but fixed order, until they have `limit` sessions."""
    repeated = [sessions for sessions in speakers if len(sessions) > 1]
    for index in np.random.default_rng(0).permutation(len(repeated)):
        if limit > 0:
            yield (chosen := repeated[index][: max(limit, 2)])
            limit -= len(chosen)
