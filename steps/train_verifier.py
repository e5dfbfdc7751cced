#!/usr/bin/env python3
"""Train and calibrate a whole verifier on recordings, through simulated rooms, noises and lines."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description`")
    parser.add_input("--dev", metavar="TEST", help="a test set whose trials are to calibrate it too")
    parser.add_paths("data", model="model.npz, and the figures of its calibration trials in calibration.tsv")
    with parser.start() as step:
        from pyfa.io.results import description_in
        from pyfa.io.speech import Speech
        from pyfa.metrics.ratios import Figures
        from pyfa.models.speaker.robust import RobustVerifier
        from pyfa.report.table import write_tsv

        args = step.args
        model = RobustVerifier(**step.context).fit(
            Speech(args.data), None, args.dev, description_in(args.about)
        )
        model.write(step.output, args.model)
        rows = (["robust", kind, *figures] for kind, figures in model.figures_.items())
        write_tsv(step.output(args.model / "calibration.tsv"), ["system", "trials", *Figures._fields], rows)


if __name__ == "__main__":
    run_script(main)
