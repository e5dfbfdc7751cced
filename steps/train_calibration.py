#!/usr/bin/env python3
"""Learn to turn scores into log-likelihood ratios. Of several candidates, keep the one with the lowest Cllr.

A candidate is a system, or NAME=SYSTEM,SYSTEM for a fusion. A system's scores are SCORES/SYSTEM/dev.txt.
With several --dev, each is measured with the calibration of the others. With fewer target trials than
calibration.min_targets, the lowest Cllr would be chance, so the default candidate is kept.
"""

from dataclasses import replace

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input(
        "--dev", nargs=2, action="extend", required=True, metavar=("TRIALS", "SCORES"), help="may be repeated"
    )
    parser.add_argument("--name", default="dev", help="of the score files (default: dev)")
    parser.add_argument("--default", metavar="NAME", help="of the candidates (default: the first)")
    parser.add_argument("candidates", nargs="+", metavar="CANDIDATE")
    parser.add_paths(model="model.npz, and each candidate's figures in candidates.tsv")
    with parser.start() as step:
        import numpy as np

        from pyfa.errors import UserError, raise_faults
        from pyfa.io.trials import read_scores, read_trials
        from pyfa.models.speaker.calibrator import Calibrator, Figures
        from pyfa.report.table import write_tsv

        args = step.args
        lists, roots = [read_trials(path) for path in args.dev[::2]], args.dev[1::2]
        raise_faults([fault for trials in lists for fault in trials.one_class_faults()])
        is_target = np.concatenate([trials.is_target for trials in lists])
        folds = np.repeat(range(len(lists)), [len(trials) for trials in lists])
        source = f"{len(lists)} folds of held-out background speakers" if len(lists) > 1 else f"{args.name}/"
        trained_on = f"{is_target.sum():,} target trials of {source}"
        has_enough = is_target.sum() >= step.settings["calibration.min_targets"]
        if len(args.candidates) > 1:
            trained_on += (
                ", which also chose it"
                if has_enough
                else ". That is too few to choose by, so it is the default"
            )

        def scores_of(system: str) -> np.ndarray:
            files = [root / system / f"{args.name}.txt" for root in roots]
            return np.concatenate(list(map(read_scores, files, lists)))

        fitted = {}
        for candidate in args.candidates:
            name, _, members = candidate.partition("=")
            systems = tuple((members or name).split(","))
            model = Calibrator(**step.context).fit(list(map(scores_of, systems)), is_target, folds)
            model.fusion_ = replace(model.fusion_, names=systems, trained_on=trained_on)
            fitted[name] = model
        if args.default and args.default not in fitted:
            raise UserError(f"--default {args.default} is not one of the candidates")
        best = min(fitted, key=lambda name: fitted[name].figures_.cllr)
        fitted[best if has_enough else args.default or next(iter(fitted))].write(step.output, args.model)
        rows = ([name, *model.figures_] for name, model in fitted.items())
        write_tsv(step.output(args.model / "candidates.tsv"), ["system", *Figures._fields], rows)


if __name__ == "__main__":
    run_script(main)
