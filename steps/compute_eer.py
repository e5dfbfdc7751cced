#!/usr/bin/env python3
"""Print the equal error rate in percent, and the least detection cost × 100. Every trial needs a score.

The cost is prior × miss cost × P(miss) + (1 - prior) × false-alarm cost × P(false alarm), not normalised.
"""

import argparse
from pathlib import Path

from pyfa.run.script import run_script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path, help="lines of `model test target|nontarget`")
    parser.add_argument("scores", type=Path, help="lines of `model test score`, in any order")
    parser.add_argument("--prior", type=float, default=0.01, help="of a target (default: 0.01)")
    parser.add_argument("--miss-cost", type=float, default=10.0, help="default: 10")
    parser.add_argument("--false-alarm-cost", type=float, default=1.0, help="default: 1")
    parser.add_argument(
        "--ratios",
        action="store_true",
        help="the scores are natural log-likelihood ratios: also print the actual cost, Cllr, minimum Cllr, "
        "and the percentages of misses and false alarms at the threshold that the prior and costs give",
    )
    parser.add_argument("--tippett", type=Path, metavar="FILE.png", help="as --ratios, with a Tippett plot")
    args = parser.parse_args()
    if args.tippett and args.tippett.suffix.lower() not in (".png", ".pdf", ".svg"):
        parser.error("--tippett takes a name that ends in .png, .pdf or .svg")

    from pyfa.errors import raise_faults
    from pyfa.io.trials import read_scores, read_trials
    from pyfa.metrics.ratios import ratio_figures, thinned

    trials = read_trials(args.trials)
    raise_faults(trials.one_class_faults())
    scores = read_scores(args.scores, trials)
    figures = ratio_figures(scores, trials.is_target, args.prior, args.miss_cost, args.false_alarm_cost)
    print(*figures.lines()[: None if args.ratios or args.tippett else 2], sep="\n")
    if args.tippett:
        from pyfa.report.verification_figures import draw_tippett

        draw_tippett(
            args.tippett, args.scores.name, {"": thinned(scores, trials.is_target)}, figures.threshold
        )


if __name__ == "__main__":
    run_script(main)
