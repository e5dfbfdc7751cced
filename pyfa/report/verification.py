"""Measure verification systems, overall and by label, and write their tables and figures."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.results import Plan, System, merged_notes, read_origin
from pyfa.io.tables import Output, read_remarks
from pyfa.io.trials import Trials, read_scores, read_trials
from pyfa.metrics import detection
from pyfa.metrics.bootstrap import percentile_interval
from pyfa.metrics.detection import CALIBRATION_METRICS, METRICS, DetCurve
from pyfa.report import verification_figures as figures
from pyfa.report import verification_tables as tables
from pyfa.report.table import Result, glossary, write_tsv
from pyfa.report.table_files import write_table_files
from pyfa.report.verification_tables import Gain
from pyfa.runner import Runner

_FEW_SPEAKERS = 10

_Measured = dict[str, tuple[float, np.ndarray]]  # metric -> its value and its replicates


class Evaluation:
    """Of the systems on one test set, a folder with enroll/, test/ and trials."""

    def __init__(
        self, name: str, folder: Path, scores: Path, rows: list[str], replicates: int, runner: Runner
    ) -> None:
        trials, enroll, test = (
            read_trials(folder / "trials"),
            DataDir(folder / "enroll"),
            DataDir(folder / "test"),
        )
        raise_faults(
            trials.one_class_faults() + trials.unknown_ids(enroll.speaker_utterances, test.utterances)
        )
        people = (
            [enroll.person[model] for model in trials.models],
            [test.person[test.speaker[key]] for key in trials.tests],
        )
        models, tests = _speaker_indices(trials, *people)
        values = {row: read_scores(scores / row / f"{name}.txt", trials) for row in rows}
        self.origins = {row: read_origin(scores / row, name) for row in rows}
        self.curves = {row: DetCurve.of(own, trials.is_target) for row, own in values.items()}
        self.results, self.gains = list[Result](), list[Gain]()
        for group, own in _groups(trials, enroll, test):
            measure = partial(_measure, trials.is_target[own], models[own], tests[own], replicates)
            jobs = [(values[row][own], self.origins[row].get("is_calibrated", False)) for row in rows]
            measured = dict(zip(rows, runner.map(measure, jobs, "intervals"), strict=True))
            self.results += [
                Result(
                    row,
                    name,
                    group,
                    metric,
                    float(found[metric][0]),
                    *percentile_interval(found[metric][1]),
                    int(own.sum()),
                )
                for metrics in (METRICS, CALIBRATION_METRICS)
                for row, found in measured.items()
                for metric in metrics
                if metric in found
            ]
            self.gains += _gains(name, measured) if group == "all" else ()
        self.summary = (
            f"{name}: {len(trials):,} trials, {trials.is_target.sum():,} of them targets; {len(trials.models):,} models "
            f"of {len(np.unique(models)):,} speakers, {len(trials.tests):,} tests."
        ) + " With so few speakers the intervals are too narrow." * (len(np.unique(models)) < _FEW_SPEAKERS)


def _groups(trials: Trials, enroll: DataDir, test: DataDir) -> Iterator[tuple[str, np.ndarray]]:
    """A trial goes by its model's labels, and by its test's for those that the models lack."""
    yield "all", np.ones(len(trials), bool)
    sexes = {"man": enroll.group("male"), "woman": enroll.group("female")}
    by_model = sexes | {age: enroll.group(age) for age in ("adult", "child")} | enroll.own_labels
    masks = {group: np.isin(trials.tests, ids)[trials.test_index] for group, ids in test.own_labels.items()}
    masks = {
        group: np.isin(trials.models, [enroll.speaker[key] for key in ids])[trials.model_index]
        for group, ids in by_model.items()
    } | {group: own for group, own in masks.items() if group not in by_model}
    yield from (
        (group, own)
        for group, own in masks.items()
        if not own.all() and len(set(trials.is_target[own].tolist())) == 2
    )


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
    models: np.ndarray,
    tests: np.ndarray,
    replicates: int,
    job: tuple[np.ndarray, bool],
) -> _Measured:
    (scores, is_calibrated), labels = job, (is_target, models, tests, replicates)
    values, draws = (
        [*detection.detection_errors(scores, is_target)],
        [*detection.bootstrap(scores, *labels).T],
    )
    if is_calibrated:
        values += [*detection.calibration_metrics(scores, is_target)]
        draws += [*detection.bootstrap_calibration(scores, *labels).T]
    return dict(zip((*METRICS, *CALIBRATION_METRICS), zip(values, draws, strict=True), strict=False))


def _gains(test_set: str, measured: Mapping[str, _Measured]) -> list[Gain]:
    """Each row against map, and against map with the same normalisation."""
    return [
        Gain(
            row,
            baseline,
            test_set,
            metric,
            theirs[metric][0] - ours[metric][0],
            *percentile_interval(theirs[metric][1] - ours[metric][1]),
        )
        for row, ours in measured.items()
        for baseline in dict.fromkeys(["map", "map" + "".join(row.partition("+")[1:])])
        if baseline != row and (theirs := measured.get(baseline))
        for metric in METRICS
    ]


def write_results(
    tests: Mapping[str, Path],
    scores: Path,
    plan: Plan,
    describe: Callable[[str], System],
    about: str,
    published: Path | None,
    replicates: int,
    runner: Runner,
    output: Output,
    folder: Path,
) -> None:
    """A test set's folder may have a `description` of its own."""
    each = {
        name: Evaluation(name, path, scores, rows, replicates, runner)
        for name, path in tests.items()
        if (rows := plan.systems_of(name))
    }
    results, gains = (
        [r for own in each.values() for r in own.results],
        [g for own in each.values() for g in own.gains],
    )
    write_tsv(output(folder / "results.tsv"), Result._fields, [r for r in results if r.test_set != "dev"])
    if "dev" in each:
        write_tsv(output(folder / "results_dev.tsv"), Result._fields, each["dev"].results)
    write_tsv(output(folder / "gains.tsv"), Gain._fields, gains)

    systems = {row: describe(row) for row, sets in plan.rows.items() if sets}
    kinds = {name: "; ".join(read_remarks(tests[name] / "description")) for name in each}
    label = "; ".join(filter(None, [about, *(f"{name}: {kind}" for name, kind in kinds.items() if kind)]))
    remarks = {
        name: [f"{row} {note}" for row, origin in own.origins.items() for note in origin.get("notes", ())]
        for name, own in each.items()
    }
    notes = [*(own.summary for own in each.values()), *plan.notes, *merged_notes(remarks)]
    full = tables.full_tables(
        systems, results, gains, tables.read_published(published) if published else {}, label, notes
    )
    write_table_files(
        output,
        folder,
        tables.summary(systems, results, label, notes),
        full,
        glossary(systems.values(), tables.TERMS),
    )

    titled = {
        f"{name} ({kind})" if (kind := kinds[name] or about) else name: own for name, own in each.items()
    }
    figures.draw_det(
        output(folder / "figures/det.png"),
        {title: {systems[row]: curve for row, curve in own.curves.items()} for title, own in titled.items()},
    )
    sweeps = {
        title: [
            (rank, r)
            for r in own.results
            if r.group == "all" and (rank := systems[r.system].size) is not None
        ]
        for title, own in titled.items()
    }
    if all(sweeps.values()):
        figures.draw_ranks(output(folder / "figures/rank.png"), sweeps)
    curves = {
        title: dict(origin["objectives"] for origin in own.origins.values() if "objectives" in origin)
        for title, own in titled.items()
    }
    if all(curves.values()):
        first, *others = curves.values()
        figures.draw_objectives(
            output(folder / "figures/objective.png"),
            {about: first} if all(own == first for own in others) else curves,
        )
