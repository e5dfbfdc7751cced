"""What every verification model does: enrol speakers, and score tests against them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import keep_arrays, read_shape
from pyfa.io.enrolled import Speakers
from pyfa.io.sessions import Source, people_of, speech_of, utterances_of
from pyfa.models.estimator import Estimator
from pyfa.models.speaker.pairs import Pairs
from pyfa.speaker.normalisation import ADAPTIVE, KINDS


class Scorer(Estimator):
    """Audio may be files, (samples, rate), features, a data directory, or their statistics."""

    TASK = "speaker"
    SECTIONS: tuple[str, ...] = ("enroll", "scoring", "cohort")

    def enroll(
        self, audio: Any, speakers: Any = None, channel: str | None = None, without: Iterable[Any] = ()
    ) -> Speakers:
        """A vector for each of `speakers`, in order of first mention. By default each session has its own.

        No SVM is trained against one of them, or against a speaker named in `without`.
        """
        source = self.source(audio, speakers, channel)
        speech, people = speech_of(source), people_of(source)
        vectors = self.speaker_vectors(source, masked=people | set(map(str, without)))
        kept = keep_arrays(vectors, self.runner.scratch())
        named = {speech.speaker_name(speaker): vector for speaker, vector in kept.items()}
        return Speakers(named, speech.sex, {key: speech.person.get(key, key) for key in kept}, self.digest)

    def score_trials(
        self,
        speakers: Any,
        tests: Any,
        cohort: Any = None,
        normalise: str | None = None,
        channel: str | None = None,
    ) -> np.ndarray:
        """(speakers, tests): every score. A cohort normalises by "z", "t", "zt" (the default) or "as"."""
        speakers = self._own(speakers)
        source = self.source(tests, None, channel)
        kind = normalise or ("" if cohort is None else "zt")
        pairs = Pairs.all_of(list(speakers), utterances_of(source))
        scores = self.score_pairs(speakers, source, pairs, cohort, [kind] if kind else [])
        return scores[kind].reshape(len(speakers), -1)

    def score_pairs(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any = None, kinds: Sequence[str] = ()
    ) -> dict[str, np.ndarray]:
        """The pairs' scores: plain under "", and under the name of each kind of normalisation."""
        self._own(speakers)
        if unknown := set(kinds) - {*KINDS, ADAPTIVE}:
            raise UserError(f"'{min(unknown)}' is not a normalisation. They are z, t, zt and as.")
        if kinds and cohort is None:
            raise UserError("normalised scores need a cohort")
        return self._score(speakers, tests, pairs, cohort, kinds)

    def _own(self, speakers: Any) -> Speakers:
        """Refuse vectors that this model did not enrol."""
        if not isinstance(speakers, Speakers):
            vectors = speakers if isinstance(speakers, Mapping) else dict(enumerate(speakers))
            if not vectors or not all(isinstance(vector, np.ndarray) for vector in vectors.values()):
                raise UserError("give the speakers' vectors, as `enroll` returns them")
            speakers = Speakers(vectors, {}, {}, "")
        if speakers.digest not in ("", self.digest):
            raise UserError(
                "the speakers were enrolled with another model, or for another scoring. Enrol them again."
            )
        if read_shape(next(iter(speakers.values()))) != (self.vector_size,):
            raise UserError("the speakers' vectors are not of this model's size. Enrol them with it.")
        return speakers

    @property
    def digest(self) -> str:
        """Is kept with enrolled speakers, so that no other model scores them."""
        raise NotImplementedError

    @property
    def vector_size(self) -> int:
        raise NotImplementedError

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        raise NotImplementedError

    def speaker_vectors(self, source: Source, masked: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        raise NotImplementedError

    def scored_by(self, scoring: str) -> "Scorer":
        raise NotImplementedError

    def facts(self, name: str) -> dict[str, Any]:
        """What is kept beside its scores, for the report and for export."""
        raise NotImplementedError

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        raise NotImplementedError
