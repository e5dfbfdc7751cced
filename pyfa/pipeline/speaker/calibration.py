"""Calibrate and fuse rows on development trials, choose `best`, and write the scores of both."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyfa.io.models import save_model
from pyfa.io.tables import read_text, write_lines
from pyfa.io.trials import Trials, read_scores, write_scores
from pyfa.metrics.detection import DetCurve, calibration_metrics
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.pipeline.speaker.folds import FOLDS_FILE
from pyfa.pipeline.speaker.systems import BEST, FUSION, calibrated_rows, candidates_for_best, system_of
from pyfa.run.step import Step
from pyfa.speaker.calibration import Calibration, Decision, fit_calibration

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CalibratedRows:
    rows: tuple[str, ...]
    calibration: Calibration

    @property
    def description(self) -> str:
        return " with ".join(self.rows)


class _TrialSet:
    def __init__(self, experiment: Experiment, name: str) -> None:
        self.experiment, self._name = experiment, name
        self.trials: Trials = experiment.trials(name)

    def scores(self, rows: tuple[str, ...]) -> np.ndarray:
        return np.column_stack(
            [read_scores(self.experiment.scores_path(row, self._name), self.trials) for row in rows]
        )


def calibrate(step: Step, experiment: Experiment, folds_dir: Path, out_dir: Path) -> None:
    folds = [folds_dir / name for name in read_text(folds_dir / FOLDS_FILE).split()]
    wanted, candidates = calibrated_rows(step.settings), candidates_for_best(step.settings)
    sets = [_TrialSet(Experiment(fold / "data", fold / "exp"), "test") for fold in folds]
    sets += [_TrialSet(experiment, "dev")] if wanted and "dev" in experiment.test_sets else []
    scored = set(experiment.rows(step.settings)).intersection(
        *(own.experiment.rows(step.settings) for own in sets)
    )

    fitted, figures = {}, {}
    for name, members in wanted.items() if sets else ():
        # Where there is no cohort, a row stands without its normalisation.
        rows = dict.fromkeys(row if row in scored else system_of(row) for row in members)
        if usable := tuple(row for row in rows if row in scored):
            fitted[name], figures[name] = _fit(step, usable, sets)
    chosen = {FUSION: fitted[FUSION]} if FUSION in fitted else {}
    if usable_candidates := [name for name in candidates if name in fitted]:
        chosen[BEST] = fitted[min(usable_candidates, key=lambda name: figures[name][0])]

    tested = {name: _TrialSet(experiment, name) for name in experiment.test_sets if chosen}
    for name, own in chosen.items():
        save_model(step.output(out_dir / f"{name}.npz"), own)
        for test_set, tried in tested.items():
            ratios = own.calibration.apply(tried.scores(own.rows))
            write_scores(step.output(experiment.scores_path(name, test_set)), tried.trials, ratios)
    source = f"{len(folds)} folds of held-out background speakers" if folds else "dev/"
    notes = [f"{name} is {own.description}, calibrated on {source}." for name, own in chosen.items()]
    if missing := [
        name for name in (*({FUSION} & wanted.keys()), *[BEST] * bool(candidates)) if name not in chosen
    ]:
        reason = (
            "the data supports none of its systems"
            if sets
            else "too few background speakers have two sessions"
        )
        notes.append(f"No {' and no '.join(missing)}: {reason}.")
        logger.warning(notes[-1])
    table = ("\t".join([name, *(f"{value:.4f}" for value in own)]) for name, own in figures.items())
    write_lines(step.output(out_dir / "candidates.tsv"), ["system\tcllr\tact_dcf\tmin_dcf\teer", *table])
    write_lines(step.output(out_dir / "rows"), chosen)
    write_lines(step.output(out_dir / "notes"), notes)


def _fit(step: Step, rows: tuple[str, ...], sets: list[_TrialSet]) -> tuple[CalibratedRows, list[float]]:
    """Also return Cllr, actDCF, minDCF and EER, with each fold calibrated on the others if there are any."""
    threshold = step.settings.options("decision", Decision).threshold
    scores, is_target = (
        np.vstack([own.scores(rows) for own in sets]),
        np.concatenate([own.trials.is_target for own in sets]),
    )
    whole, fold = (
        fit_calibration(scores, is_target, threshold),
        np.repeat(range(len(sets)), [len(own.trials) for own in sets]),
    )
    ratios = whole.apply(scores)
    for own in (fold == number for number in range(len(sets)) if len(sets) > 1):
        ratios[own] = fit_calibration(scores[~own], is_target[~own], threshold).apply(scores[own])
    (cost, cllr), curve = calibration_metrics(ratios, is_target), DetCurve.of(ratios, is_target)
    return CalibratedRows(rows, whole), [cllr, cost, curve.min_dcf, curve.eer]
