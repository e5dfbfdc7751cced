"""Logistic regression from one system's scores, or several systems', to log-likelihood ratios."""

from typing import Any, NamedTuple, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.metrics.detection import detection_errors
from pyfa.metrics.ratios import mean_losses
from pyfa.models.estimator import Estimator
from pyfa.speaker.calibration import Decision, fit_calibration
from pyfa.speaker.system import Fusion


class Figures(NamedTuple):
    cllr: float
    act_dcf: float
    min_dcf: float
    eer: float


class Calibrator(Estimator):
    TASK = "speaker"
    SECTIONS = ("decision",)
    fusion_: Fusion

    def fit(self, scores: Any, is_target: Any, folds: Any = None) -> Self:
        """`scores` has the shape of `is_target`, or is a list of such arrays, one a system.

        `figures_` measures the result. If `folds` numbers each trial, a fold is measured with the
        calibration of the others.
        """
        shape = np.shape(is_target)
        scores, is_target = np.asarray(scores), np.asarray(is_target, bool).ravel()
        if shape not in (scores.shape, scores.shape[1:]) or not np.isfinite(scores).all():
            raise UserError(f"calibration needs finite scores of the shape {shape}, or a list of such arrays")
        if folds is not None and np.shape(folds) != shape:
            raise UserError(f"the folds must have the shape {shape}, with a number for each trial")
        if is_target.all() or not is_target.any():
            raise UserError("calibration needs both target and non-target trials")
        columns = scores.reshape(-1, len(is_target)).T
        threshold = self.settings.options("decision", Decision).threshold
        whole = fit_calibration(columns, is_target, threshold)
        self.fusion_ = Fusion(("",) * columns.shape[1], whole)

        ratios = whole.apply(columns)
        if len(np.unique(folds)) > 1:
            for fold in np.unique(folds):
                own = np.ravel(folds) == fold
                ratios[own] = fit_calibration(columns[~own], is_target[~own], threshold).apply(columns[own])
        act_dcf, cllr, _, _ = mean_losses(ratios, is_target, threshold)
        eer, min_dcf = detection_errors(ratios, is_target)
        self.figures_ = Figures(cllr, act_dcf, min_dcf, eer)
        return self

    def transform(self, scores: Any) -> np.ndarray:
        """Takes one system's scores in any shape, or for a fusion a list of each system's."""
        count = len(self.fusion_.names)
        if count > 1 and len(scores) != count:
            raise UserError(f"the calibration is of {count} systems, not {len(scores)}")
        return self.fusion_.calibration.apply(np.stack(scores if count > 1 else [scores], axis=-1))

    def _stored(self) -> Fusion:
        return self.fusion_
