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
    if FrontEnd.from_signature(experiment.ubm.front_end) is None:
        logger.warning("No %s: the data came as features, so there is no front end to store", MODEL_FILE)
        return
    best = load_model(experiment.exp_dir / "calibration" / f"{BEST}.npz", CalibratedRows)
    verifier = Verifier(
        system=best.description,
        trained_on="; ".join(read_remarks(experiment.data_dir / "description")),
        members=tuple(_member(step, experiment, row) for row in best.rows),
        calibration=best.calibration,
        decision=step.settings.options("decision", Decision),
    )
    save_model(step.output(out_dir / MODEL_FILE), verifier)


def _member(step: Step, experiment: Experiment, row: str) -> Member:
    system = experiment.system(system_of(row))
    experiment, settings = experiment.of(system.name), step.settings
    method, cohort = experiment.method(system.models, settings), None
    if row != system.name:
        entries = experiment.sessions("background").entries
        stats = read_statistics([entries[key] for key in experiment.cohort_sessions])
        models = method.models(stats, np.ones(len(stats), int))
        tests = None if method.by_cosine else method.tests(stats)
        cohort = Cohort(models, tests, settings["cohort.adaptive_sessions"])
    front_end = FrontEnd.from_signature(experiment.ubm.front_end)
    assert front_end  # every front end is made from the same audio
    listener, top = Listener(front_end, settings["features.channel"]), settings["scoring.top_gaussians"]
    return Member(row, listener, experiment.ubm.gmm, system.scoring, top, method, cohort)
