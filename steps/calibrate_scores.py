#!/usr/bin/env python3
"""Turn one system's scores, or the fusion of several, into log-likelihood ratios."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--name", default="test", help="of the score files (default: test)")
    parser.add_input("calibration", metavar="CALIBRATION", help="from train_calibration.py")
    parser.add_paths("trials")
    parser.add_input("systems", metavar="SYSTEMS", help="holds the SCORES of each system that it names")
    parser.add_paths(scores="NAME.txt")
    with parser.start() as step:
        import numpy as np

        from pyfa.io.results import write_origin
        from pyfa.io.trials import read_scores, read_trials, write_scores
        from pyfa.models.speaker.opening import read_fusion

        args = step.args
        fusion = read_fusion(args.calibration)
        trials = read_trials(args.trials)
        files = [args.systems / system / f"{args.name}.txt" for system in fusion.names]
        scores = np.column_stack([read_scores(file, trials) for file in files])
        write_scores(step.output(args.scores / f"{args.name}.txt"), trials, fusion.calibration.apply(scores))
        note = f"is {' with '.join(fusion.names)}, calibrated on {fusion.trained_on or 'development trials'}."
        write_origin(step.output, args.scores, args.name, is_calibrated=True, notes=[note])


if __name__ == "__main__":
    run_script(main)
