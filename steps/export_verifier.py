#!/usr/bin/env python3
"""Write a calibration, with the models and cohorts of its systems, as one file for `pyfa verify`."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_argument("--name", default="test", help="of the score files (default: test)")
    parser.add_input("calibration", metavar="CALIBRATION", help="from train_calibration.py")
    parser.add_input("systems", metavar="SYSTEMS", help="holds the SCORES of each system that it names")
    parser.add_paths(out="model.npz")
    with parser.start() as step:
        from pyfa.errors import UserError
        from pyfa.io.results import description_in, read_origin
        from pyfa.io.sessions import read_sessions
        from pyfa.models.speaker.opening import load_model, read_fusion
        from pyfa.models.speaker.verifier import Verifier

        args = step.args
        fusion = read_fusion(args.calibration)
        models, cohorts = [], []
        for system in fusion.names:
            folder = args.systems / system
            origin = read_origin(folder, args.name)
            if "scoring" not in origin or origin["normalisation"] not in ("", "as"):
                raise UserError(
                    f"{folder / args.name}.txt must come from score_trials.py, plain or with adaptive S-norm"
                )
            models.append(load_model(folder / origin["model"], **step.context).scored_by(origin["scoring"]))
            cohorts.append(read_sessions(folder / origin["cohort"]) if origin["normalisation"] else None)
        Verifier.of(models, fusion, cohorts, description_in(args.about)).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
