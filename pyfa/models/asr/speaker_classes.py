"""CLASSES: groups of similar voices, found without labels or given by them."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from pyfa.asr.system import Classes, Classifier
from pyfa.errors import UserError
from pyfa.io.given import GivenSpeech, as_speech, shaped
from pyfa.io.labels import DERIVED
from pyfa.io.model_dir import model_file, read_whole
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, read_table, write_table
from pyfa.io.tracking import exists
from pyfa.models.asr.clustering import Clusterer, classify_shard
from pyfa.models.estimator import Estimator, PathLike
from pyfa.models.skipping import check_skipped, refuse

logger = logging.getLogger(__name__)

TABLE_FILE = "utt2class"


def assign(
    classes: Classes, speech: Speech, ids: Sequence[str], owner: Estimator
) -> tuple[dict[str, int], dict[str, str]]:
    """Each new utterance's class, and the reason for each that cannot be heard."""
    if classes.classifier is None:
        labels, known = speech.label(classes.label), " or ".join(classes.names)
        refuse(
            speech,
            {
                key: f"its {classes.label} is not labelled {known}"
                for key in ids
                if labels.get(key) not in classes.names
            },
        )
        return {key: classes.names.index(labels[key]) for key in ids}, {}
    features = speech.features(classes.classifier.front_end, owner.runner, owner.settings["features.channel"])
    ids, unusable = speech.usable(features, ids)
    found = owner.runner.map(partial(classify_shard, classes.classifier), features.shards(ids), "Classes")
    return dict(zip(ids, (index for own in found for index in own.tolist()), strict=True)), unusable


class SpeakerClasses(Estimator):
    """Finds `count` classes, a power of two, or learns to tell those that `fit` is given labels for."""

    TASK, SECTIONS = "asr", ("classes",)
    classes_: Classes

    def __init__(self, count: int = 2, **settings: Any) -> None:
        super().__init__(**settings)
        if not isinstance(count, int) or count < 2 or count & (count - 1):
            raise UserError(
                f"classes are made by halving, so their count must be 2, 4, 8 and so on, not {count}"
            )
        self.count = count
        self._table: dict[str, str] = {}
        self._lengths: dict[str, int] = {}

    @classmethod
    def load(cls, path: PathLike, **settings: Any) -> Self:
        """A folder that holds only utt2class gets its classifier when a model is trained with it."""
        own, file = cls(**settings), model_file(path)
        table = file.with_name(
            TABLE_FILE + file.stem.removeprefix("classes") * file.stem.startswith("classes")
        )
        if exists(table) or not exists(file):
            own._table = {key: "_".join(row.fields) for key, row in read_table(table).items() if row.value}
        own.classes_ = read_whole(file, Classes)[0] if exists(file) else Classes((), None)
        if not set(own._table.values()) <= set(own.classes_.names):
            own.classes_ = Classes((), None)
        return own

    def fit(self, audio: Any, labels: Any = None, *, listen: bool = True) -> Self:
        """`labels` has one for each utterance, or names a label of a data directory, such as "dialect".

        Unless they `listen`, such classes take each new utterance's label from its data directory too.
        """
        speech = as_speech(audio)
        if labels is None:
            vars(self).update(vars(self.fit_several(speech, [self.count])[self.count]))
        elif isinstance(labels, str):
            self._fit_labels(speech, speech.label(labels), labels, listen=listen)
        else:
            values = speech.one_each(labels, "labels")
            self._fit_labels(
                speech, dict(zip(speech.utterances, map(str, values), strict=True)), "class", listen=True
            )
        return self

    def fit_several(self, speech: Speech, counts: Sequence[int]) -> "dict[int, SpeakerClasses]":
        """Larger counts are found by way of the smaller ones, so these cost no more than the largest."""
        results = {count: SpeakerClasses(count, **self._shared()) for count in counts}
        if not counts:
            raise UserError("classes.counts is empty, so there are no classes to find")
        clusterer = self._clusterer(speech, speech.utterances)
        if max(counts) > len(clusterer.ids):
            raise UserError(f"{len(clusterer.ids)} usable utterances cannot make {max(counts)} classes")
        for count, (classifier, found) in clusterer.run(counts).items():
            own = results[count]
            own.classes_ = Classes(tuple(str(number + 1) for number in range(count)), classifier)
            own._table = {
                key: str(index + 1) for key, index in zip(clusterer.ids, found.tolist(), strict=True)
            }
            own._options, own._lengths = self.options, self._lengths
        return results

    def _fit_labels(self, speech: Speech, table: Mapping[str, str], label: str, *, listen: bool) -> None:
        self._table = {key: table[key] for key in speech.utterances if key in table}
        if len(names := tuple(sorted(set(self._table.values())))) < 2:
            raise UserError(
                f"{speech.path}: classes need two values of {label} or more, and it has {len(names)}"
            )
        classifier: Classifier | None = None
        if listen:
            clusterer = self._clusterer(speech, list(self._table))
            classifier = clusterer.learn([names.index(table[key]) for key in clusterer.ids], len(names))
        self.classes_ = Classes(names if listen else DERIVED.get(label, names), classifier, label)

    def _clusterer(self, speech: Speech, ids: Sequence[str]) -> Clusterer:
        features = speech.features(
            speech.front_end(self.settings), self.runner, self.settings["features.channel"]
        )
        usable, unusable = speech.usable(features, ids)
        check_skipped(self.settings, speech, unusable, len(ids))
        self._lengths = features.frames
        return Clusterer(self, features, usable)

    @property
    def names_(self) -> tuple[str, ...]:
        return self.classes_.names

    @property
    def labels_(self) -> list[str]:
        """The class of each usable training utterance."""
        return list(self._table.values())

    def predict(self, audio: Any) -> Any:
        """The name of each utterance's class."""
        speech = as_speech(audio)
        found, unusable = assign(self.classes_, speech, speech.utterances, self)
        refuse(speech, unusable)
        return shaped(audio, [self.names_[index] for index in found.values()])

    def members(self, speech: Speech, lengths: Mapping[str, int], ids: Sequence[str]) -> list[list[str]]:
        """The training utterances of each class. `lengths` tells whether a list is the one that `fit` had."""
        if not self.classes_.names:
            self._fit_labels(speech, self._table, "class", listen=True)
        classes, classifier = self.classes_, self.classes_.classifier
        table = {} if isinstance(speech, GivenSpeech) and lengths != self._lengths else self._table
        # A perturbed copy has its original's class, unless its own voice can be listened to.
        can_hear = classifier and not (
            speech.original and speech.stored and classifier.front_end != speech.stored.front_end
        )
        if not table or (can_hear and not classes.label and not table.keys() >= set(ids)):
            table = {
                key: classes.names[index] for key, index in assign(classes, speech, ids, self)[0].items()
            }
        found = {key: table.get(key) or table.get(speech.original.get(key, key)) for key in ids}
        if left := [key for key in ids if not found[key]]:
            logger.warning(
                "Utterances with no class are left out: %d, such as %s", len(left), speech.where(left[0])
            )
        if len(left) == len(ids):
            raise UserError(f"{speech.path}: none of its utterances has a class")
        return [[key for key in ids if found[key] == name] for name in classes.names]

    def write(self, output: Output, path: Path) -> None:
        super().write(output, path)
        if path.suffix != ".npz":
            write_table(output(path / TABLE_FILE), self._table)

    def _stored(self) -> Classes:
        return self.classes_
