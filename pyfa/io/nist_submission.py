"""Scores as NIST's speaker recognition evaluations of 2005 and 2006 took them."""

from pathlib import Path

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.tables import shown, write_lines
from pyfa.io.trials import Trials

# One whole conversation side to train on, no adaptation, and one side to test.
_CORE_CONDITION = "1conv4w n 1conv4w"


def write_submission(
    path: Path, trials: Trials, scores: np.ndarray, threshold: float, enroll: DataDir, tests: DataDir
) -> None:
    """Write `1conv4w n 1conv4w m M1234 nabc a t 1.23`: sex, model, segment, channel, decision and score."""
    sex, files = enroll.sex, tests.table("reco2file_and_channel")
    sides = {
        key: (files[name].fields[0], tests.channel[name])
        for key, (name, _, _) in tests.segments.items()
        if name in files
    }
    no_sex = [model for model in trials.models if model not in sex]
    faults = [f"{shown(enroll.path)}: model '{model}' is not in spk2gender" for model in no_sex]
    faults += [
        f"{tests.where(key)} is not in reco2file_and_channel" for key in trials.tests if key not in sides
    ]
    raise_faults(faults)

    lines = []
    for (model, test), score in zip(trials.pairs(), scores.tolist(), strict=True):
        segment, channel = sides[test]
        decision = "t" if score > threshold else "f"
        fields = [_CORE_CONDITION, sex[model], model.upper(), segment, "ab"[channel], decision, repr(score)]
        lines.append(" ".join(fields))
    write_lines(path, lines)
