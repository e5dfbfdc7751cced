#!/usr/bin/env python3
"""Learn to turn scores into log-likelihood ratios. Of several candidates, keep the one with the lowest Cllr.

A candidate is a system, or NAME=SYSTEM,SYSTEM for a fusion. A system's scores are SCORES/SYSTEM/dev.txt.
With several --dev, each is measured with the calibration of the others.
"""

from dataclasses import replace

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input(
        "--dev", nargs=2, action="extend", required=True, metavar=("TRIALS", "SCORES"), help="may be repeated"
    )
    parser.add_argument("--name", default="dev", help="of the score files (default: dev)")
    parser.add_argument("candidates", nargs="+", metavar="CANDIDATE")
    parser.add_paths(model="model.npz, and each candidate's figures in candidates.tsv")
    with parser.start() as step:
        import numpy as np

        from pyfa.io.trials import read_scores, read_trials
        from pyfa.models.speaker.verifier import Calibrator
        from pyfa.report.table import write_tsv

        args, fitted = step.args, {}
        sets = [
            (read_trials(trials), scores)
            for trials, scores in zip(args.dev[::2], args.dev[1::2], strict=True)
        ]
        is_target, folds = (
            np.concatenate([own.is_target for own, _ in sets]),
            np.repeat(range(len(sets)), [len(own) for own, _ in sets]),
        )
        source = f"{len(sets)} folds of held-out speakers" if len(sets) > 1 else f"{args.name}/"
        for name, _, members in (candidate.partition("=") for candidate in args.candidates):
            systems = (members or name).split(",")
            scores = [
                np.concatenate(
                    [read_scores(root / own / f"{args.name}.txt", trials) for trials, root in sets]
                )
                for own in systems
            ]
            fitted[name] = Calibrator(**step.context).fit(scores, is_target, folds)
            fitted[name].fusion_ = replace(fitted[name].fusion_, names=tuple(systems), trained_on=source)
        min(fitted.values(), key=lambda own: own.figures_[0]).write(step.output, args.model)
        rows = ([name, *own.figures_] for name, own in fitted.items())
        write_tsv(
            step.output(args.model / "candidates.tsv"), ["system", "cllr", "act_dcf", "min_dcf", "eer"], rows
        )


if __name__ == "__main__":
    run_script(main)
