"""Gather the parts of `best` into one file."""

import logging
from pathlib import Path

import numpy as np

from pyfa.io.models import load_model, save_model
from pyfa.pipeline.front_end import FrontEnd
from pyfa.pipeline.listener import MODEL_FILE, Listener
from pyfa.pipeline.speaker.calibration import CalibratedRows
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.pipeline.speaker.sessions import read_statistics
from pyfa.pipeline.speaker.systems import BEST, system_of
from pyfa.pipeline.speaker.verifier import Cohort, Member, Verifier
from pyfa.report.table import read_remarks
from pyfa.run.step import Step
from pyfa.speaker.calibration import Decision

logger = logging.getLogger(__name__)


def export_verifier(step: Step, experiment: Experiment, out_dir: Path) -> None:
    if BEST not in experiment.calibrated:
        return
    if (front_end := FrontEnd.from_signature(experiment.ubm.front_end)) is None:
        logger.warning("No %s: the data came as features, so there is no front end to store", MODEL_FILE)
        return
    best = load_model(experiment.exp_dir / "calibration" / f"{BEST}.npz", CalibratedRows)
    verifier = Verifier(
        system=best.description,
        trained_on="; ".join(read_remarks(experiment.data_dir / "description")),
        listener=Listener(front_end, step.settings["features.channel"]),
        ubm=experiment.ubm.gmm,
        top_gaussians=step.settings["scoring.top_gaussians"],
        members=tuple(_member(step, experiment, row) for row in best.rows),
        calibration=best.calibration,
        decision=step.settings.options("decision", Decision),
    )
    save_model(step.output(out_dir / MODEL_FILE), verifier)


def _member(step: Step, experiment: Experiment, row: str) -> Member:
    system = experiment.system(system_of(row))
    method, cohort = experiment.method(system.models, step.settings), None
    if row != system.name:
        entries = experiment.sessions("background").entries
        stats = read_statistics([entries[key] for key in experiment.cohort_sessions])
        models = method.models(stats, np.ones(len(stats), int))
        cohort = Cohort(models, method.tests(stats), step.settings["cohort.adaptive_sessions"])
    return Member(row, system.scoring, method, cohort)
