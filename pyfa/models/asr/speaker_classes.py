"""CLASSES: groups of similar voices, found without labels or given by them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.asr.system import Classes
from pyfa.errors import UserError
from pyfa.io.given import GivenSpeech, as_speech, frames_digest, shaped
from pyfa.io.labels import DERIVED
from pyfa.io.model_dir import model_file, read_whole
from pyfa.io.speech import Speech
from pyfa.io.tables import Output, read_table, write_table
from pyfa.io.tracking import exists
from pyfa.models.asr.clustering import Clusterer, classify_shard
from pyfa.models.asr.training_set import TrainingSet
from pyfa.models.estimator import Estimator, PathLike
from pyfa.models.skipping import check_skipped, refuse

logger = logging.getLogger(__name__)

TABLE_FILE = "utt2class"
_NOT_LEARNT = Classes((), None)


def assign(
    classes: Classes | None, speech: Speech, ids: Sequence[str], owner: Estimator
) -> tuple[dict[str, int], dict[str, str]]:
    """Each new utterance's class, and the reason for each that cannot be heard."""
    if classes is None:
        return dict.fromkeys(ids, 0), {}
    if classes.classifier is None:
        labels = speech.label(classes.label)
        reason = f"its {classes.label} is not labelled {' or '.join(classes.names)}"
        refuse(speech, {key: reason for key in ids if labels.get(key) not in classes.names})
        return {key: classes.names.index(labels[key]) for key in ids}, {}
    features = speech.features(classes.classifier.front_end, owner.runner, owner.settings["features.channel"])
    ids, unusable = speech.usable(features, ids)
    found = owner.runner.map(partial(classify_shard, classes.classifier), features.shards(ids), "Classes")
    return dict(zip(ids, (index for own in found for index in own.tolist()), strict=True)), unusable


def members_of(classes: Mapping[str, int]) -> dict[int, list[str]]:
    """The utterances of each class that has any, in the order of the classes."""
    return {z: [key for key in classes if classes[key] == z] for z in sorted(set(classes.values()))}


class SpeakerClasses(Estimator):
    """Finds `count` classes, a power of two, or learns to tell those that `fit` is given labels for."""

    TASK, SECTIONS = "asr", ("classes",)
    classes_: Classes
    labels_: Sequence[str | None]  # of each training utterance; None for an unusable one

    def __init__(self, count: int = 2, **settings: Any) -> None:
        super().__init__(**settings)
        if not isinstance(count, int | np.integer) or count < 2 or count & (count - 1):
            raise UserError(f"classes are made by halving, so use 2, 4, 8 and so on, not {count!r}")
        self.count = int(count)
        self._table: dict[str, str] = {}  # training utterance -> the name of its class

    @classmethod
    def load(cls, path: PathLike, **settings: Any) -> Self:
        """A utt2class that comes without its classifier gets one when a model is trained with it."""
        if not Path(path).exists():
            raise UserError(f"{path}: there is no such folder of classes")
        loaded = cls(**settings)
        file = model_file(path)
        ending = file.stem.removeprefix("classes") if file.stem.startswith("classes") else ""  # format 1
        table = file.with_name(TABLE_FILE + ending)
        if exists(table) or not exists(file):
            loaded._table = {key: "_".join(row.fields) for key, row in read_table(table).items() if row.value}
        loaded.classes_, loaded.labels_ = _NOT_LEARNT, list(loaded._table.values())
        if exists(file):
            stored, _ = read_whole(file, Classes)
            if set(loaded._table.values()) <= set(stored.names):
                loaded.classes_ = stored
        return loaded

    def fit(self, audio: Any, labels: Any = None, *, listen: bool = True) -> Self:
        """`labels` has one for each utterance, or names a label of a data directory, such as "dialect".

        Unless they `listen`, such classes take each new utterance's label from its data directory too.
        """
        speech = as_speech(audio)
        if isinstance(labels, str):
            self._fit_labels(speech, speech.label(labels), labels, listen=listen)
        elif not listen:
            raise UserError("listen=False needs the name of a data directory's label, such as 'dialect'")
        elif labels is None:
            found = self.fit_several(speech, [self.count])[self.count]
            self.classes_, self._table = found.classes_, found._table
        else:
            names = map(str, speech.one_each(labels, "labels"))
            self._fit_labels(speech, dict(zip(speech.utterances, names, strict=True)), "class", listen=True)
        self.labels_ = [self._table.get(key) for key in speech.utterances]
        if isinstance(speech, GivenSpeech):
            digests = self._digests(speech, self._table)
            self._table = {f"{key}-{digest}": self._table[key] for key, digest in digests.items()}
        return self

    def fit_several(self, speech: Speech, counts: Sequence[int]) -> "dict[int, SpeakerClasses]":
        """Larger counts are found by way of the smaller ones, so these cost no more than the largest."""
        if not counts:
            raise UserError("classes.counts is empty, so there are no classes to find")
        results = {count: SpeakerClasses(count, **self._shared()) for count in counts}
        clusterer = self._clusterer(speech, speech.utterances)
        if max(counts) > len(clusterer.ids):
            raise UserError(f"{len(clusterer.ids)} usable utterances cannot make {max(counts)} classes")
        for count, (classifier, found) in clusterer.run(counts).items():
            names = tuple(str(number + 1) for number in range(count))
            result = results[count]
            result.classes_ = Classes(names, classifier)
            result._table = {key: names[z] for key, z in zip(clusterer.ids, found, strict=True)}
            result._options = self.options
        return results

    def _fit_labels(self, speech: Speech, table: Mapping[str, str], label: str, *, listen: bool) -> None:
        self._table = {key: table[key] for key in speech.utterances if key in table}
        names = tuple(sorted(set(self._table.values())))
        if len(names) < 2:
            known = sorted({"age", "sex", *(group.partition("=")[0] for group in speech.own_labels)})
            raise UserError(
                f"{speech.path}: classes need two values of {label}, and it has {len(names)}. "
                f"The labels are {', '.join(known)}."
            )
        if listen:
            clusterer = self._clusterer(speech, list(self._table))
            classifier = clusterer.learn([names.index(table[key]) for key in clusterer.ids], len(names))
            self.classes_ = Classes(names, classifier, label)
        else:
            self.classes_ = Classes(DERIVED.get(label, names), None, label)

    def _clusterer(self, speech: Speech, ids: Sequence[str]) -> Clusterer:
        front_end = speech.front_end(self.settings)
        features = speech.features(front_end, self.runner, self.settings["features.channel"])
        usable, unusable = speech.usable(features, ids)
        check_skipped(self.settings, speech, unusable, len(ids))
        return Clusterer(self, features, usable)

    @property
    def names_(self) -> tuple[str, ...]:
        return self.classes_.names

    def predict(self, audio: Any) -> Any:
        """The name of each utterance's class."""
        if self.classes_ is _NOT_LEARNT:
            raise UserError("these classes are only labels, with no classifier: call fit with them")
        speech = as_speech(audio)
        found, unusable = assign(self.classes_, speech, speech.utterances, self)
        refuse(speech, unusable)
        return shaped(audio, [self.names_[index] for index in found.values()])

    def members(self, training: TrainingSet) -> list[list[str]]:
        """The utterances of each class. A perturbed copy that has none of its own has its original's."""
        speech, ids = training.speech, training.ids
        if self.classes_ is _NOT_LEARNT:
            self._fit_labels(speech, self._table, "class", listen=True)
        if isinstance(speech, GivenSpeech):
            known = {name.rpartition("-")[2]: label for name, label in self._table.items()}
            table = {key: known[own] for key, own in self._digests(speech, ids).items() if own in known}
            unlisted = [key for key in ids if key not in table]
        else:
            table, unlisted = dict(self._table), ids if self._must_assign(training) else []
        if unlisted:
            table |= {
                key: self.names_[z] for key, z in assign(self.classes_, speech, unlisted, self)[0].items()
            }
        if unlisted and self.classes_.label and self.classes_.classifier:
            logger.warning(
                "Utterances that were not labelled get the class they sound like: %d", len(unlisted)
            )
        found = {key: table.get(key) or table.get(speech.original.get(key, key)) for key in ids}
        left = [key for key in ids if not found[key]]
        if len(left) == len(ids):
            raise UserError(f"{speech.path}: none of its utterances has a class")
        if left:
            example = speech.where(left[0])
            logger.warning("Utterances with no class are left out: %d, such as %s", len(left), example)
        return [[key for key in ids if found[key] == name] for name in self.names_]

    def _digests(self, speech: GivenSpeech, ids: Iterable[str]) -> dict[str, str]:
        """The utterances of a list have no ids, so they are known again by their features."""
        if not (classifier := self.classes_.classifier):
            return {}
        features = speech.features(classifier.front_end, self.runner, self.settings["features.channel"])
        usable, _ = speech.usable(features, ids)
        return {key: frames_digest(frames) for key, frames in features.shard(usable).read()}

    def _must_assign(self, training: TrainingSet) -> bool:
        """Whether this is other speech than the table lists, and the classes can be found in it."""
        speech, classifier = training.speech, self.classes_.classifier
        if self._table.keys().isdisjoint(training.ids):
            return True
        if self.classes_.label or not classifier or self._table.keys() >= set(training.ids):
            return False
        # Copies have no audio, so they can be heard only through the front end that made their features.
        return not speech.original or classifier.front_end == training.raw.front_end

    def write(self, output: Output, path: Path) -> None:
        super().write(output, path)
        if path.suffix != ".npz":
            write_table(output(path / TABLE_FILE), self._table)

    def _stored(self) -> Classes:
        return self.classes_
