"""Accuracy and confusions of a classifier, with intervals over speakers."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pyfa.io.data_dir import DataDir
from pyfa.metrics.bootstrap import percentile_interval, resample_speakers
from pyfa.report.table import Table, with_interval
from pyfa.speaker.system import LabelModels

_FEW_SPEAKERS = 10


def classification_tables(
    data: DataDir, models: LabelModels, label: str, found: Mapping[str, str], replicates: int
) -> list[Table]:
    """`found` has each utterance's predicted label. There is no table if the data has no true ones."""
    spelling = {name.casefold(): name for name in models.names}
    truth = {key: spelling.get(own.casefold(), own) for key, own in data.label(label).items() if key in found}
    if not truth:
        return []
    person = {key: data.person[data.speaker[key]] for key in truth}
    people, values = (_numbered(table.values()) for table in (person, truth))
    counts = np.zeros((len(people), len(values), len(models.names)), int)
    for key, value in truth.items():
        counts[people[person[key]], values[value], models.names.index(found[key])] += 1

    said = counts.sum(axis=2)
    right = (counts * np.equal.outer(list(values), models.names)).sum(axis=2)
    draws = np.vstack([np.ones(len(people)), resample_speakers(len(people), replicates)])  # first, the data
    with np.errstate(invalid="ignore"):
        recalls = 100 * (draws @ right) / (draws @ said)
    overall = 100 * (draws @ right).sum(axis=1) / (draws @ said).sum(axis=1)
    rows = [
        ["Of all utterances", _cell(overall), f"{100 * said.sum(axis=0).max() / said.sum():.2f}"],
        ["Averaged over the values", _cell(recalls.mean(axis=1)), f"{100 / len(values):.2f}"],
    ]
    header = ["", "right [95% interval]", "always guessing one value"]
    notes = _notes(data, models, people, said, list(values))
    if unlabelled := len(found) - len(truth):
        notes.append(f"Utterances with no {label}, which are not counted: {unlabelled:,}.")
    confusions = [
        [
            value,
            f"{np.count_nonzero(said[:, v]):,}",
            *(f"{n:,}" for n in counts[:, v].sum(axis=0)),
            _cell(recalls[:, v]),
        ]
        for value, v in values.items()
    ]
    return [
        Table(f"Accuracy of {label} in percent, on {len(truth):,} utterances", header, rows, notes),
        Table(
            "Utterances by their true value (rows) and the one found",
            ["", "speakers", *models.names, "right"],
            confusions,
        ),
    ]


def _numbered(names: Collection[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names)))}


def _cell(values: np.ndarray) -> str:
    return with_interval(values[0], *percentile_interval(values[1:]))


def _notes(
    data: DataDir, models: LabelModels, people: Collection[str], said: np.ndarray, values: Sequence[str]
) -> list[str]:
    notes = []
    if data.has("utt2spk") and (shared := set(people) & set(models.people)):
        notes.append(
            f"Test speakers who were also trained on: {len(shared):,}, such as '{min(shared)}'. "
            "The classifier may know their voices and not their labels."
        )
    if unknown := [value for value in values if value not in models.names]:
        notes.append(f"Values that were not trained on, and are always wrong: {', '.join(unknown)}.")
    if np.count_nonzero(said, axis=0).min() < _FEW_SPEAKERS:
        notes.append(f"A value has under {_FEW_SPEAKERS} speakers, so the intervals are too narrow.")
    return notes
