"""Write one row's scores in NIST's format."""

import logging
from pathlib import Path

from pyfa.errors import raise_faults
from pyfa.io.nist_submission import write_submission
from pyfa.io.tables import shown
from pyfa.io.trials import read_scores
from pyfa.pipeline.speaker.evaluation import score_files
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.run.step import Step

logger = logging.getLogger(__name__)


def write_submissions(step: Step, experiment: Experiment, out_dir: Path) -> None:
    row = step.settings["submission.system"].lower()
    for test_set in experiment.test_sets:
        files = score_files(step, experiment, test_set)
        if row not in files:
            logger.warning("No submission: submission.system is '%s', and this run has no such row", row)
            return
        trials = experiment.trials(test_set)
        enroll, test = experiment.data(f"{test_set}/enroll"), experiment.data(f"{test_set}/test")
        files_and_channels = test.table("reco2file_and_channel")
        sides = {
            utterance: (files_and_channels[recording].fields[0], test.channel[recording])
            for utterance, (recording, _, _) in test.segments.items()
            if recording in files_and_channels
        }
        raise_faults(
            [
                f"{shown(enroll.path)}: model '{m}' is not in spk2gender"
                for m in trials.models
                if m not in enroll.sex
            ]
            + [f"{test.where(t)} is not in reco2file_and_channel" for t in trials.tests if t not in sides]
        )
        scores, threshold = read_scores(files[row], trials), step.settings["submission.threshold"]
        write_submission(
            step.output(out_dir / f"{test_set}.txt"), trials, scores, threshold, enroll.sex, sides
        )
