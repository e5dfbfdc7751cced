"""Scores as NIST's speaker recognition evaluations of 2005 and 2006 took them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pyfa.io.tables import write_lines
from pyfa.io.trials import Trials

# One whole conversation side to train on, no adaptation, and one side to test.
_CORE_CONDITION = "1conv4w n 1conv4w"


def write_submission(
    path: Path,
    trials: Trials,
    scores: np.ndarray,
    threshold: float,
    sex: Mapping[str, str],
    sides: Mapping[str, tuple[str, int]],
) -> None:
    """Write `1conv4w n 1conv4w m M1234 nabc a t 1.23`: sex, model, segment, channel, decision and score.

    `sex` goes by model. `sides` gives each test's segment name and the index of its channel.
    """

    def line(model: str, test: str, score: float) -> str:
        segment, channel = sides[test]
        decision = "t" if score > threshold else "f"
        return (
            f"{_CORE_CONDITION} {sex[model]} {model.upper()} {segment} {'ab'[channel]} {decision} {score!r}"
        )

    write_lines(
        path, (line(*pair, score) for pair, score in zip(trials.pairs(), scores.tolist(), strict=True))
    )
