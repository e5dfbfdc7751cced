#!/usr/bin/env python3
"""Print the equal error rate in percent, and the least detection cost × 100.

The cost is 10 × 0.01 × P(miss) + 1 × 0.99 × P(false alarm), not normalised. Every trial must have a score.
"""

import argparse
from pathlib import Path

from pyfa.run.script import run_script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="lines of `model test target|nontarget`")
    parser.add_argument("scores", type=Path, help="lines of `model test score`, in any order")
    args = parser.parse_args()

    from pyfa.errors import raise_faults
    from pyfa.io.trials import read_scores, read_trials
    from pyfa.metrics.detection import DetCurve

    trials = read_trials(args.trials)
    raise_faults(trials.one_class_faults())
    curve = DetCurve.of(read_scores(args.scores, trials), trials.is_target)
    print(f"EER {curve.eer:.2f}\nminDCF {curve.min_dcf:.2f}")


if __name__ == "__main__":
    run_script(main)
