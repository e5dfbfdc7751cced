"""What every verification model does: enrol speakers, and score tests against them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.archive import Item, keep_arrays, read_scp, write_archive
from pyfa.io.data_dir import DataDir
from pyfa.io.given import as_speech
from pyfa.io.sessions import Sessions, holds_sessions, read_sessions
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, read_remarks, write_lines, write_table
from pyfa.models.estimator import Estimator

Source = Speech | Sessions


def open_source(path: Path) -> Source:
    return read_sessions(path) if holds_sessions(path) else Speech(path)


def as_source(given: Any, speakers: Any = None, channel: str | None = None) -> Source:
    """Speech of any kind, or statistics or vectors in memory or in a folder."""
    if isinstance(given, str | os.PathLike) and holds_sessions(Path(given)):
        return open_source(Path(given))
    return given if isinstance(given, Sessions) else as_speech(given, None, speakers, channel)


def speech_of(source: Source) -> Speech:
    return source.speech if isinstance(source, Sessions) else source


def people_of(source: Source) -> set[str]:
    return source.people if isinstance(source, Sessions) else set(source.person.values())


def utterances_of(source: Source) -> list[str]:
    return (
        sorted(key for own in source.speaker for key in source.utterances[own])
        if isinstance(source, Sessions)
        else source.utterances
    )


class Speakers(dict[Any, Item]):
    """VECTORS: each enrolled speaker's vector, by name."""

    def __init__(
        self, vectors: Mapping[Any, Item], sex: Mapping[Any, str], people: Iterable[str], digest: str
    ) -> None:
        super().__init__(vectors)
        self.sex, self.people, self.digest = sex, set(people), digest

    @classmethod
    def load(cls, folder: Path) -> Self:
        vectors, data = read_scp(folder / "models.scp"), DataDir(folder)
        people = [row.value for row in data.table("model2person").values()] or vectors
        return cls(vectors, data.sex, people, "".join(read_remarks(folder / "model_digest")))


class Pairs(NamedTuple):
    """Pair i is models[model_index[i]] against tests[test_index[i]]."""

    models: Sequence[Any]
    tests: Sequence[str]
    model_index: np.ndarray
    test_index: np.ndarray

    @classmethod
    def all_of(cls, models: Sequence[Any], tests: Sequence[str]) -> "Pairs":
        return cls(models, tests, *np.indices((len(models), len(tests))).reshape(2, -1))


class Scorer(Estimator):
    """Audio may be files, (samples, rate), features, a data directory, or their statistics."""

    TASK = "speaker"
    SECTIONS: tuple[str, ...] = ("enroll", "scoring", "cohort")

    @property
    def digest(self) -> str:
        raise NotImplementedError

    def speaker_vectors(
        self, source: Source, without: Iterable[Source] = ()
    ) -> Iterator[tuple[str, np.ndarray]]:
        """No SVM is trained against one of these speakers, or against one who is in `without`."""
        raise NotImplementedError

    def _score(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any, kinds: Sequence[str]
    ) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def scored_by(self, scoring: str) -> "Scorer":
        raise UserError("an exported model is calibrated for its own scoring, and takes no other")

    def facts(self, name: str) -> dict[str, Any]:
        """What is kept beside its scores, for the report and for export."""
        return {"is_calibrated": True}

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        return as_source(given, speakers, channel)

    def enroll(self, audio: Any, speakers: Any = None, channel: str | None = None) -> Speakers:
        """A vector for each of `speakers`, in the order in which they first come. By default each session has one."""
        source = self.source(audio, speakers, channel)
        vectors, speech = keep_arrays(self.speaker_vectors(source), self.runner.scratch()), speech_of(source)
        named = {speech.speaker_name(speaker): vector for speaker, vector in vectors.items()}
        return Speakers(named, speech.sex, people_of(source), self.digest)

    def write_speakers(self, output: Output, folder: Path, source: Source, without: Iterable[Source]) -> None:
        write_archive(output, folder / "models", self.speaker_vectors(source, without))
        write_table(output(folder / "spk2gender"), speech_of(source).sex)
        write_table(output(folder / "model2person"), speech_of(source).person)
        write_lines(output(folder / "model_digest"), [self.digest])

    def score_trials(
        self,
        speakers: Any,
        tests: Any,
        cohort: Any = None,
        normalise: str | None = None,
        channel: str | None = None,
    ) -> np.ndarray:
        """(speakers, tests): every score. With a cohort, they take the norm "z", "t", "zt" (by default) or "as"."""
        if not isinstance(speakers, Speakers):
            speakers = Speakers(
                speakers if isinstance(speakers, Mapping) else dict(enumerate(speakers)), {}, (), ""
            )
        source, kind = self.source(tests, None, channel), normalise or ("" if cohort is None else "zt")
        pairs = Pairs.all_of(list(speakers), utterances_of(source))
        return self.score_pairs(speakers, source, pairs, cohort, [kind] * bool(kind))[kind].reshape(
            len(speakers), -1
        )

    def score_pairs(
        self, speakers: Speakers, tests: Source, pairs: Pairs, cohort: Any = None, kinds: Sequence[str] = ()
    ) -> dict[str, np.ndarray]:
        """The pairs' scores: plain under "", and under the name of each kind of normalisation."""
        if speakers.digest not in ("", self.digest):
            raise UserError(
                "the speakers were enrolled with another model, or for another scoring. Enrol them again."
            )
        if unknown := set(kinds) - {"z", "t", "zt", "as"}:
            raise UserError(f"'{min(unknown)}' is not a normalisation. They are z, t, zt and as.")
        if kinds and cohort is None:
            raise UserError("normalised scores need a cohort")
        return self._score(speakers, tests, pairs, cohort, kinds)
