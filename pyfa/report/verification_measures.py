"""Measure verification systems on one test set, overall and by label, with intervals over speakers."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.results import description_in, read_origin
from pyfa.io.tables import shown
from pyfa.io.trials import Trials, read_scores, read_trials
from pyfa.metrics import detection
from pyfa.metrics.bootstrap import percentile_interval
from pyfa.metrics.detection import METRICS, DetCurve
from pyfa.metrics.ratios import bootstrap_ratios, thinned
from pyfa.report.table import Result
from pyfa.runner import Runner
from pyfa.settings import Settings
from pyfa.speaker.calibration import Decision

_FEW_SPEAKERS = 10
_SCORES_AT_ONCE = 4_000_000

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
        self.origins = {row: read_origin(scores / row, name) for row in rows}
        self.results: list[Result] = []
        self.gains: list[Gain] = []

        def read(row: str) -> np.ndarray:
            return read_scores(scores / row / f"{name}.txt", trials)

        if trials.is_blind:
            for row in rows:
                read(row)
            self.summary = (
                f"{name}: {len(trials):,} trials with no keys. Their scores are in {shown(scores)}."
            )
            return
        raise_faults(trials.one_class_faults())
        people = _speaker_indices(trials, enroll, test)
        self.summary = _summary(name, trials, len(np.unique(people[0])))
        self.threshold = settings.options("decision", Decision).threshold
        self.curves: dict[str, DetCurve] = {}
        self.ratios: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        groups = dict(_groups(trials, enroll, test))
        measured: dict[str, dict[str, _Measured]] = {group: {} for group in groups}

        def measure(some: list[str]) -> None:
            values = {row: read(row) for row in some}
            for row in some:
                self.curves[row] = DetCurve.of(values[row], trials.is_target)
                if self.origins[row].get("is_calibrated"):
                    self.ratios[row] = thinned(values[row], trials.is_target)
            for group, select in groups.items():
                chosen = select()
                speakers = people[0][trials.model_index[chosen]], people[1][trials.test_index[chosen]]
                work = partial(
                    _measure, (trials.is_target[chosen], *speakers), settings["evaluation.replicates"]
                )
                jobs = [(values[row][chosen], self.threshold if row in self.ratios else None) for row in some]
                measured[group] |= zip(some, runner.map(work, jobs, "intervals"), strict=True)

        for start in range(0, len(rows), step := max(1, _SCORES_AT_ONCE // len(trials))):
            measure(rows[start : start + step])
        for group, select in groups.items():
            self.results += _results(name, group, len(trials.is_target[select()]), measured[group])
        self.gains = list(_gains(name, measured["all"]))


def _summary(name: str, trials: Trials, speakers: int) -> str:
    text = (
        f"{name}: {len(trials):,} trials, {trials.is_target.sum():,} of them targets; "
        f"{len(trials.models):,} models of {speakers:,} speakers, {len(trials.tests):,} tests."
    )
    return f"{text} With so few speakers the intervals are too narrow." if speakers < _FEW_SPEAKERS else text


def _groups(trials: Trials, enroll: DataDir, test: DataDir) -> Iterator[tuple[str, Callable[[], Any]]]:
    """What indexes each group's trials. A trial goes by its model's labels, and else by its test's."""
    yield "all", partial(slice, None)
    labels = {"man": "male", "woman": "female", "adult": "adult", "child": "child"}
    of_models = {group: enroll.group(label) for group, label in labels.items()} | enroll.own_labels
    masks = {}
    for group, ids in of_models.items():
        masks[group] = partial(
            np.isin(trials.models, [enroll.speaker[key] for key in ids]).__getitem__, trials.model_index
        )
    for group, ids in test.own_labels.items():
        masks.setdefault(group, partial(np.isin(trials.tests, ids).__getitem__, trials.test_index))
    for group, select in masks.items():
        is_target = trials.is_target[select()]
        if 0 < is_target.sum() < len(is_target) < len(trials):
            yield group, select


def _speaker_indices(trials: Trials, enroll: DataDir, test: DataDir) -> tuple[np.ndarray, np.ndarray]:
    """Number the speakers of the models and the tests. A target trial shows that two ids are one person."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    people = [enroll.person[model] for model in trials.models]
    people += [test.person[test.speaker[key]] for key in trials.tests]
    names, index = np.unique(people, return_inverse=True)
    models, tests = np.split(index, [len(trials.models)])
    same = models[trials.model_index[trials.is_target]], tests[trials.test_index[trials.is_target]]
    graph = coo_array((np.ones(len(same[0])), same), (len(names), len(names)))
    _, person = connected_components(graph, directed=False)
    return person[models].astype(np.uint32), person[tests].astype(np.uint32)


def _measure(
    labels: tuple[np.ndarray, np.ndarray, np.ndarray], replicates: int, job: tuple[np.ndarray, float | None]
) -> _Measured:
    """`labels` are whether each trial is a target, and its two speakers. Only ratios have a threshold."""
    scores, threshold = job
    curve = DetCurve.of(scores, labels[0])
    draws = detection.bootstrap(scores, *labels, replicates).T
    measured = dict(zip(METRICS, zip((curve.eer, curve.min_dcf), draws, strict=True), strict=True))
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
