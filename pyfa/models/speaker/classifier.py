"""Tell any label, such as a language or a genre, by the method of verification."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.given import shaped
from pyfa.io.sessions import Sessions
from pyfa.models.estimator import Estimator
from pyfa.models.skipping import refuse
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.subspaces import FactorAnalysis
from pyfa.speaker.system import Backend, LabelModels


class Classifier(Estimator):
    """Each label stands in the place of a speaker. So U learns how its speakers and their sessions differ."""

    TASK = "speaker"
    SECTIONS = ("classifier", *SpeakerModel.SECTIONS)
    models_: LabelModels

    def __init__(self, ubm: SpeakerModel | None, **settings: Any) -> None:
        super().__init__(**(ubm._shared() if isinstance(ubm, SpeakerModel) else {}) | settings)
        self.ubm = ubm

    def fit(self, audio: Any, labels: Any, speakers: Any = None) -> Self:
        """`labels` has one for each utterance, or names a label of a data directory, such as "dialect"."""
        if not isinstance(self.ubm, SpeakerModel):
            raise UserError("Classifier is built on a fitted model, such as pyfa.UBM().fit(audio)")
        model = SpeakerModel.of(Backend(self.ubm.ubm_), **self._shared())
        sessions = model.statistics(audio, speakers, role="background")
        by_label = replace(sessions, speaker=_session_labels(sessions, labels))
        if rank := self.settings["classifier.rank"]:
            model = FactorAnalysis(model, rank=rank).fit(by_label)
        groups = dict(sorted(by_label.by_speaker().items()))
        offsets = np.array([vector for _, vector in model.vectors_of(by_label, groups, set())])
        label, heard = (labels, sorted(sessions.people)) if isinstance(labels, str) else ("", [])
        self.models_ = LabelModels(model.backend_, label, tuple(groups), offsets, tuple(heard))
        self._options = model.options | self._options
        return self

    @property
    def names_(self) -> tuple[str, ...]:
        return self.models_.names

    def scores(self, audio: Any) -> np.ndarray:
        """(utterances, labels): the log-likelihood ratio of each label to the UBM, averaged over frames."""
        return shaped(audio, self._model.score_trials(list(self.models_.offsets), audio).T)

    def predict(self, audio: Any) -> Any:
        """The likeliest of `names_` for each utterance, as if all were equally common."""
        best = np.atleast_2d(self.scores(audio)).argmax(axis=1)
        return shaped(audio, [self.names_[index] for index in best])

    @property
    def _model(self) -> SpeakerModel:
        return SpeakerModel.of(self.models_.backend, **self._shared())

    def _stored(self) -> LabelModels:
        return self.models_


def _session_labels(sessions: Sessions, labels: Any) -> dict[str, str]:
    speech = sessions.speech
    if isinstance(labels, str):
        name, given = labels, speech.label(labels)
    else:
        name, given = (
            "label",
            dict(zip(speech.utterances, map(str, speech.one_each(labels, "labels")), strict=True)),
        )
    used = [key for session in sessions.speaker for key in sessions.utterances[session]]
    refuse(speech, {key: f"it has no {name}" for key in used if key not in given})
    mixed = (key for key in sessions.speaker if len({given[own] for own in sessions.utterances[key]}) > 1)
    refuse(speech, dict.fromkeys(mixed, f"its session has more than one {name}. Divide it in utt2session"))
    if len({given[key] for key in used}) < 2:
        raise UserError(f"{speech.path}: a classifier needs two values of {name} or more")
    return {key: given[key] for key in sessions.speaker}
