"""Measure verification systems on one test set, overall and by label, with intervals over speakers."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.results import description_in, read_origin
from pyfa.io.tables import shown
from pyfa.io.trials import Trials, read_scores, read_trials
from pyfa.metrics import detection
from pyfa.metrics.bootstrap import percentile_interval
from pyfa.metrics.detection import METRICS, DetCurve
from pyfa.metrics.ratios import bootstrap_ratios
from pyfa.report.table import Result
from pyfa.runner import Runner
from pyfa.settings import Settings
from pyfa.speaker.calibration import Decision

_FEW_SPEAKERS = 10

_Measured = dict[str, tuple[float, np.ndarray]]  # metric -> its value and its replicates


class Gain(NamedTuple):
    """How much lower a system's error is than a baseline's, with a paired 95% interval."""

    system: str
    baseline: str
    test_set: str
    metric: str
    value: float
    ci_low: float
    ci_high: float


class Evaluation:
    """`folder` has enroll/, test/, trials, and perhaps a description. `scores` has a folder for each row."""

    def __init__(
        self, name: str, folder: Path, scores: Path, rows: list[str], settings: Settings, runner: Runner
    ) -> None:
        self.name, self.description = name, description_in(folder)
        trials = read_trials(folder / "trials")
        enroll, test = DataDir(folder / "enroll"), DataDir(folder / "test")
        raise_faults(trials.unknown_ids(enroll.person, test.utterances))
        values = {row: read_scores(scores / row / f"{name}.txt", trials) for row in rows}
        self.origins = {row: read_origin(scores / row, name) for row in rows}
        self.results: list[Result] = []
        self.gains: list[Gain] = []
        if trials.is_blind:
            self.summary = (
                f"{name}: {len(trials):,} trials with no keys. Their scores are in {shown(scores)}."
            )
            return
        raise_faults(trials.one_class_faults())
        models, tests = _speaker_indices(trials, enroll, test)
        self.summary = _summary(name, trials, len(np.unique(models)))
        self.curves = {row: DetCurve.of(values[row], trials.is_target) for row in rows}
        self.ratios = {
            row: (values[row], trials.is_target) for row in rows if self.origins[row].get("is_calibrated")
        }
        self.threshold = settings.options("decision", Decision).threshold
        for group, chosen in _groups(trials, enroll, test):
            labels = trials.is_target[chosen], models[chosen], tests[chosen]
            jobs = [(values[row][chosen], self.threshold if row in self.ratios else None) for row in rows]
            each = runner.map(partial(_measure, labels, settings["evaluation.replicates"]), jobs, "intervals")
            measured = dict(zip(rows, each, strict=True))
            self.results += _results(name, group, int(chosen.sum()), measured)
            if group == "all":
                self.gains = list(_gains(name, measured))


def _summary(name: str, trials: Trials, speakers: int) -> str:
    text = (
        f"{name}: {len(trials):,} trials, {trials.is_target.sum():,} of them targets; "
        f"{len(trials.models):,} models of {speakers:,} speakers, {len(trials.tests):,} tests."
    )
    return f"{text} With so few speakers the intervals are too narrow." if speakers < _FEW_SPEAKERS else text


def _groups(trials: Trials, enroll: DataDir, test: DataDir) -> Iterator[tuple[str, np.ndarray]]:
    """A trial goes by its model's labels, and by its test's for those that the models lack."""
    yield "all", np.ones(len(trials), bool)
    labels = {"man": "male", "woman": "female", "adult": "adult", "child": "child"}
    of_models = {group: enroll.group(label) for group, label in labels.items()} | enroll.own_labels
    masks = {}
    for group, ids in of_models.items():
        masks[group] = np.isin(trials.models, [enroll.speaker[key] for key in ids])[trials.model_index]
    for group, ids in test.own_labels.items():
        masks.setdefault(group, np.isin(trials.tests, ids)[trials.test_index])
    for group, chosen in masks.items():
        if not chosen.all() and len(np.unique(trials.is_target[chosen])) == 2:
            yield group, chosen


def _speaker_indices(trials: Trials, enroll: DataDir, test: DataDir) -> tuple[np.ndarray, np.ndarray]:
    """Number the two speakers of each trial. A target trial shows that two ids are one person."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    people = [enroll.person[model] for model in trials.models]
    people += [test.person[test.speaker[key]] for key in trials.tests]
    names, index = np.unique(people, return_inverse=True)
    models, tests = index[trials.model_index], index[len(trials.models) + trials.test_index]
    same = models[trials.is_target], tests[trials.is_target]
    graph = coo_array((np.ones(len(same[0])), same), (len(names), len(names)))
    _, person = connected_components(graph, directed=False)
    return person[models], person[tests]


def _measure(
    labels: tuple[np.ndarray, np.ndarray, np.ndarray], replicates: int, job: tuple[np.ndarray, float | None]
) -> _Measured:
    """`labels` are whether each trial is a target, and its two speakers. Only ratios have a threshold."""
    scores, threshold = job
    values = detection.detection_errors(scores, labels[0])
    draws = detection.bootstrap(scores, *labels, replicates).T
    measured = dict(zip(METRICS, zip(values, draws, strict=True), strict=True))
    return (
        measured if threshold is None else measured | bootstrap_ratios(scores, *labels, replicates, threshold)
    )


def _results(test_set: str, group: str, count: int, measured: Mapping[str, _Measured]) -> Iterator[Result]:
    for row, found in measured.items():
        for metric, (value, draws) in found.items():
            yield Result(row, test_set, group, metric, float(value), *percentile_interval(draws), count)


def _gains(test_set: str, measured: Mapping[str, _Measured]) -> Iterator[Gain]:
    """Each row against map, and against map with the same normalisation."""
    for row, ours in measured.items():
        _, plus, norm = row.partition("+")
        for baseline in dict.fromkeys(["map", f"map{plus}{norm}"]):
            if baseline == row or baseline not in measured:
                continue
            for metric in METRICS:
                (value, draws), (their_value, their_draws) = ours[metric], measured[baseline][metric]
                interval = percentile_interval(their_draws - draws)
                yield Gain(row, baseline, test_set, metric, their_value - value, *interval)
