"""Measure every row of a test set: error rates with intervals, overall and by sex, and paired gains."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.trials import Trials, read_scores
from pyfa.metrics.bootstrap import percentile_interval
from pyfa.metrics.detection import (
    CALIBRATION_METRICS,
    METRICS,
    DetCurve,
    bootstrap,
    bootstrap_calibration,
    calibration_metrics,
)
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.report.table import Result
from pyfa.report.verification_tables import Gain
from pyfa.run.step import Step

_FEW_SPEAKERS = 10
_GROUPS = {"man": "m", "woman": "f"}


class _Measured(NamedTuple):
    values: np.ndarray  # (2,), in the order of METRICS
    replicates: np.ndarray  # (B, 2)


@dataclass(frozen=True)
class Evaluation:
    results: list[Result]
    gains: list[Gain]
    curves: dict[str, DetCurve]  # by row
    summary: str


def score_files(step: Step, experiment: Experiment, test_set: str) -> dict[str, Path]:
    """The name of each row that the plan and the settings call for -> its scores."""
    return {
        row: experiment.scores_path(row, test_set)
        for row in (*experiment.rows(step.settings), *experiment.calibrated)
    }


def evaluate(step: Step, experiment: Experiment, test_set: str, name: str) -> Evaluation:
    """`name` is what the results call the test set."""
    trials = experiment.trials(test_set)
    raise_faults(trials.one_class_faults())
    enroll, test = experiment.data(f"{test_set}/enroll"), experiment.data(f"{test_set}/test")
    model_speakers, test_speakers = _speaker_indices(
        trials,
        [enroll.person[model] for model in trials.models],
        [test.person[test.speaker[t]] for t in trials.tests],
    )
    sexes = np.array([enroll.sex.get(model, "") for model in trials.models])
    groups = {"all": np.ones(len(trials), bool)}
    for group, sex in _GROUPS.items():
        own = (sexes == sex)[trials.model_index]
        if not own.all() and _has_both_classes(trials.is_target[own]):
            groups[group] = own

    scores = {row: read_scores(path, trials) for row, path in score_files(step, experiment, test_set).items()}
    results, measured = [], {}
    for group, own in groups.items():
        labels = trials.is_target[own], model_speakers[own], test_speakers[own]
        measure = partial(_measure, *labels, step.settings["evaluation.replicates"])
        rows = step.executor.map(measure, [values[own] for values in scores.values()], "intervals")
        measured[group] = dict(zip(scores, rows, strict=True))
        results += [
            Result(row, name, group, metric, value, *percentile_interval(replicates), int(own.sum()))
            for row, figures in measured[group].items()
            for metric, value, replicates in zip(METRICS, figures.values, figures.replicates.T, strict=True)
        ]
        for row in experiment.calibrated:
            values = calibration_metrics(scores[row][own], labels[0])
            draws = bootstrap_calibration(scores[row][own], *labels, step.settings["evaluation.replicates"])
            results += [
                Result(row, name, group, metric, value, *percentile_interval(replicates), int(own.sum()))
                for metric, value, replicates in zip(CALIBRATION_METRICS, values, draws.T, strict=True)
            ]
    summary = (
        f"{name}: {len(trials):,} trials, {trials.is_target.sum():,} of them targets; "
        f"{len(trials.models):,} models of {len(np.unique(model_speakers)):,} speakers, "
        f"{len(trials.tests):,} tests."
    )
    if len(np.unique(model_speakers)) < _FEW_SPEAKERS:
        summary += " With so few speakers the intervals are too narrow."
    curves = {row: DetCurve.of(values, trials.is_target) for row, values in scores.items()}
    return Evaluation(results, _gains(name, measured["all"]), curves, summary)


def _has_both_classes(is_target: np.ndarray) -> bool:
    return bool(is_target.any() and not is_target.all())


def _speaker_indices(
    trials: Trials, model_people: list[str], test_people: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Number the two speakers of each trial. A target trial shows that two ids are one person."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, index = np.unique([*model_people, *test_people], return_inverse=True)
    models, tests = index[trials.model_index], index[len(model_people) + trials.test_index]
    same = models[trials.is_target], tests[trials.is_target]
    _, person = connected_components(
        coo_array((np.ones(len(same[0])), same), (len(names),) * 2), directed=False
    )
    return person[models], person[tests]


def _measure(
    is_target: np.ndarray,
    model_speakers: np.ndarray,
    test_speakers: np.ndarray,
    replicates: int,
    scores: np.ndarray,
) -> _Measured:
    curve = DetCurve.of(scores, is_target)
    values = np.array([curve.eer, curve.min_dcf])
    return _Measured(values, bootstrap(scores, is_target, model_speakers, test_speakers, replicates))


def _gains(test_set: str, measured: dict[str, _Measured]) -> list[Gain]:
    """Each row against map, and against map with the same normalisation."""
    gains = []
    for row, ours in measured.items():
        _, plus, kind = row.partition("+")
        for baseline in dict.fromkeys(["map", f"map{plus}{kind}"]):
            if baseline != row and (theirs := measured.get(baseline)):
                differences = zip(
                    theirs.values - ours.values, (theirs.replicates - ours.replicates).T, strict=True
                )
                gains += [
                    Gain(row, baseline, test_set, metric, value, *percentile_interval(replicates))
                    for metric, (value, replicates) in zip(METRICS, differences, strict=True)
                ]
    return gains
