"""A verifier whose ratio stays honest when both sides share a room, a noise or a line."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.io.archive import Item, keep_arrays
from pyfa.io.enrolled import Speakers
from pyfa.io.sessions import Source, as_source, each_alone, read_vectors, speech_of, utterances_of
from pyfa.io.speech import Speech
from pyfa.models.estimator import PathLike
from pyfa.models.skipping import check_skipped, warn_of_skipped
from pyfa.models.speaker.adapting import Locals, local_sessions
from pyfa.models.speaker.deciding import Decider, Verdict
from pyfa.models.speaker.listening import Listener, enrolled_prints, tested_prints
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.pairs import ByRows, Pairs, Test, score_pairs
from pyfa.speaker.calibration import Decision
from pyfa.speaker.evidence import Evidence
from pyfa.speaker.judge import Judge
from pyfa.speaker.place import Place, common_directions, local_scores
from pyfa.speaker.system import Backend, RobustSystem, Ubm
from pyfa.speaker.voiceprints import Prints


class RobustVerifier(Decider):
    """It takes recordings, and no features."""

    SECTIONS = ("robust", "decision", "calibration")
    system_: RobustSystem

    def fit(self, audio: Any, speakers: Any = None, dev: PathLike | None = None, about: str = "") -> Self:
        """Each recording is a session. The trials of the test set `dev` join those that it calibrates on.

        `figures_` then measures each kind of calibration trial.
        """
        from pyfa.models.speaker.robust_training import train  # its scipy is slow to import

        system, self.figures_ = train(self, speech_of(as_source(audio, speakers)), Path(dev) if dev else None)
        self.system_ = replace(system, trained_on=about)
        return self

    @property
    def decision(self) -> Decision:
        return self.system_.decision

    @property
    def adapted_on(self) -> str:
        return self.system_.place.adapted_on if self.system_.place else ""

    @property
    def models(self) -> list[SpeakerModel]:
        ubms = map(Ubm, self.system_.ear.ubms, self.system_.ear.front_ends)
        return [SpeakerModel.of(Backend(ubm), **self._shared()) for ubm in ubms]

    @property
    def digest(self) -> str:
        """Adapting leaves it as it is."""
        space = self.system_.space
        arrays = (
            space.cohort[-1],
            *(own for part in space.nuisances for own in (part.mean, part.directions[-1])),
        )
        return f"robust:{hashlib.sha1(b''.join(map(np.ndarray.tobytes, arrays))).hexdigest()}"

    @property
    def vector_size(self) -> int:
        return self.system_.space.size

    def source(self, given: Any, speakers: Any = None, channel: str | None = None) -> Source:
        return as_source(given, speakers, channel)

    def speaker_vectors(self, source: Source, masked: set[str]) -> Iterator[tuple[str, np.ndarray]]:
        return enrolled_prints(
            self, self.system_.ear, self.system_.space, speech_of(source), utterances_of(source)
        )

    def facts(self, name: str) -> dict[str, Any]:
        note = f"is the robust verifier, calibrated on {self.system_.calibrated_on}."
        return super().facts(name) | {"notes": [note]}

    def _tested(self, speech: Speech, ids: Sequence[str]) -> dict[str, Item]:
        rows = tested_prints(self, self.system_.ear, self.system_.space, speech, ids)
        return keep_arrays(rows, self.runner.scratch())

    def _ratios(self, vectors: Sequence[Item], tests: Source, pairs: Pairs) -> np.ndarray:
        return self._of_rows(vectors, self._tested(speech_of(tests), pairs.tests), pairs)

    def _among(self, speech: Speech, pairs: Pairs) -> np.ndarray:
        rows = self._tested(speech, speech.utterances)
        return self._of_rows([rows[key] for key in pairs.models], rows, pairs)

    def _of_rows(self, vectors: Sequence[Item], rows: dict[str, Item], pairs: Pairs) -> np.ndarray:
        system, tests = self.system_, [Test(rows[key], None, 0) for key in pairs.tests]
        scorer = ByRows(partial(_ratios, system.space.widths, system.judge, system.place))
        return score_pairs(self.runner, scorer, vectors, tests, pairs.model_index, pairs.test_index)

    def _likeliest(self, speakers: Speakers, tests: Speech) -> Iterator[tuple[int, Verdict]]:
        system, vectors, rows = self.system_, list(speakers.values()), self._tested(tests, tests.utterances)
        ratios = self._of_rows(vectors, rows, Pairs.all_of(vectors, tests.utterances)).reshape(
            len(vectors), -1
        )
        for key, best in zip(tests.utterances, ratios.argmax(axis=0), strict=True):
            both = Prints.of(read_vectors([vectors[best], rows[key]]), system.space.widths)
            ratio, trust, evidence = _judged(system.judge, system.place, both, both, list(np.c_[[0, 1]]))
            yield best, Verdict(ratio.item(), evidence.reasons(system.ear.piece_seconds, trust.item()))

    def _adapted(self, speech: Speech) -> Self:
        system, sessions = self.system_, local_sessions(speech)
        listener = Listener(self, speech, sessions, system.ear.front_ends[0].channel)
        rows = dict(listener.prints(system.ear, system.space, each_alone(sessions)))
        check_skipped(self.settings, speech, listener.unusable, len(sessions))
        warn_of_skipped(speech, listener.unusable)
        local = Locals.of(speech, rows)
        prints, presences = Prints.of(np.array(list(rows.values())), system.space.widths), []

        def score(known: np.ndarray, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
            directions, evidence = (
                common_directions(prints.voices[known]),
                Evidence.of(prints, prints, models, tests),
            )
            presences.append(np.delete(prints.voices @ directions[0], known))
            return local_scores(directions, prints, prints, (models, tests), evidence)

        some = Evidence.of(
            prints, prints, np.arange(len(rows)), np.roll(np.arange(len(rows)), len(rows) // 2)
        )
        calibration = local.calibration(score, float(np.median(system.judge.slopes(some))), self.decision)
        presence, seconds = (
            max(float(np.percentile(np.concatenate(presences), 10)), 0.01),
            float(np.median(prints.seconds)),
        )
        place = Place(common_directions(prints.voices), presence, seconds, calibration, local.description)
        adapted = type(self)(**self._shared())
        adapted.system_ = replace(system, place=place)
        return adapted

    def _stored(self) -> RobustSystem:
        return self.system_


def _ratios(
    widths: Sequence[int],
    judge: Judge,
    place: Place | None,
    models: np.ndarray,
    tests: np.ndarray,
    *indices: np.ndarray,
) -> np.ndarray:
    return _judged(judge, place, Prints.of(models, widths), Prints.of(tests, widths), indices)[0]


def _judged(
    judge: Judge, place: Place | None, models: Prints, tests: Prints, indices: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, Evidence]:
    """The ratios, how far from 0 to 1 the model knows such speech, and the evidence."""
    evidence = Evidence.of(models, tests, *indices)
    trust = judge.familiarity(evidence)
    ratios = trust * judge.ratios(evidence)
    if place:
        ratios, is_here = place.ratios(models, tests, indices, evidence, ratios)
        trust = np.maximum(trust, is_here)
    return ratios, trust, evidence
