"""The back ends that tell speakers apart by others of the background: PLDA, and SVMs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.sessions import Sessions, read_statistics
from pyfa.models.speaker.cohorts import choose_impostors
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.subspaces import Extension
from pyfa.models.speaker.svms import gram_of
from pyfa.speaker import svm
from pyfa.speaker.plda import centring, train_plda
from pyfa.speaker.subspace import greatest_rank
from pyfa.speaker.system import VECTOR_SCORINGS, Backend, Impostors


class PLDA(Extension):
    """Scores an extractor's i-vectors or, with none, the vectors of another toolkit."""

    SECTIONS = ("ivector", *SpeakerModel.SECTIONS)

    def __init__(self, extractor: SpeakerModel | None = None, scoring: str = "plda", **settings: Any) -> None:
        """The scoring lda_cosine takes the cosine in PLDA's space, and cosine that of the centred vectors."""
        if scoring not in ("plda", "lda_cosine", "cosine"):
            raise UserError(f"the scoring must be plda, lda_cosine or cosine, not {scoring!r}")
        super().__init__(extractor or SpeakerModel.of(Backend(None)), **settings)
        self.scoring = scoring

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        if self.base.backend_.ubm and self.base.backend_.scoring not in VECTOR_SCORINGS:
            raise UserError("PLDA needs an i-vector extractor, from train_ivectors.py or pyfa.IVectors")
        sessions = self.base.source(audio, speakers)
        if not isinstance(sessions, Sessions) or sessions.ubm_digest:  # they are not vectors yet
            sessions = self.base.statistics(sessions, role="background")
        groups = sessions.by_speaker()
        if self.scoring != "cosine" and not 3 <= len(groups) < len(sessions.speaker):
            raise UserError(
                f"{sessions.speech.path}: PLDA needs three speakers, and one with several sessions"
            )
        shards, vectors = sessions.shards(groups), self.base.method.vectors
        parts = self.runner.map(lambda shard: vectors(read_statistics(shard.entries)), shards, "vectors")
        sizes = np.concatenate([shard.sizes for shard in shards])
        rows, most = np.vstack(list(parts)), self.settings["ivector.lda_dimensions"]
        plda = centring(rows) if self.scoring == "cosine" else train_plda(rows, sizes, most)
        scoring = "plda" if self.scoring == "plda" else "vector_cosine"
        self.backend_ = replace(self.base.backend_, scoring=scoring, plda=plda)
        return self


class SVM(Extension):
    """A linear SVM a speaker, on the base model's supervectors. `nap` projects session directions out."""

    SECTIONS = ("svm", "subspace", *SpeakerModel.SECTIONS)

    def __init__(self, base: SpeakerModel, nap: bool = False, **settings: Any) -> None:
        super().__init__(base, **settings)
        self.nap = nap

    def fit(self, audio: Any, speakers: Any = None, cohort: Sessions | None = None) -> Self:
        """Keep background sessions as impostors, but none of a cohort that is drawn from them."""
        if self.base.backend_.scoring in VECTOR_SCORINGS:
            raise UserError("an SVM is built on a UBM or on factor analysis, not on i-vectors")
        background = self.base.statistics(audio, speakers, role="background")
        self.backend_ = replace(self.base.backend_, scoring="svm")
        directions = np.zeros((0, self.gmm_.means.size), np.float32)
        if self.nap:
            directions = self._nuisance_directions(background, directions)
        chosen = choose_impostors(background, cohort, self.settings)
        if not chosen.speaker:
            raise UserError(f"{background.speech.path}: the cohort leaves no session to serve as an impostor")
        vectors = self.svm_rows(directions, chosen)
        people = tuple(map(chosen.person, chosen.speaker))
        impostors = Impostors(vectors, gram_of(vectors, self.runner), people, directions)
        self.backend_ = replace(self.backend_, impostors=impostors)
        return self

    def _nuisance_directions(self, background: Sessions, no_directions: np.ndarray) -> np.ndarray:
        speakers = background.by_speaker()
        greatest = greatest_rank(len(background.speaker), len(speakers), self.gmm_.means.size)
        if not greatest:
            raise UserError(f"{background.speech.path}: NAP needs speakers who have several sessions")
        groups = list(_repeated(list(speakers.values()), self.settings["svm.impostors"]))
        vectors = self.svm_rows(no_directions, background.in_order(key for own in groups for key in own))
        svm.centre_speakers(vectors, np.array(list(map(len, groups))))
        rank = min(self.settings["subspace.rank"], greatest)
        return svm.nuisance_directions(vectors, gram_of(vectors, self.runner), rank)


def _repeated(speakers: Sequence[list[str]], limit: int) -> Iterator[list[str]]:
    """Speakers with several sessions, in a random but fixed order, until they have `limit` sessions."""
    repeated = [sessions for sessions in speakers if len(sessions) > 1]
    for index in np.random.default_rng(0).permutation(len(repeated)):
        if limit > 0:
            chosen = repeated[index][: max(limit, 2)]
            limit -= len(chosen)
            yield chosen
