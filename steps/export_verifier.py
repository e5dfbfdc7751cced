#!/usr/bin/env python3
"""Write `best` as one file, for `pyfa verify`."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("work_dir", help="holds the run's data/ and exp/")
    parser.add_output("out_dir", help="receives model.npz")
    with parser.start() as step:
        from pyfa.pipeline.speaker.experiment import Experiment
        from pyfa.pipeline.speaker.export import export_verifier

        folder = step.args.work_dir
        export_verifier(step, Experiment(folder / "data", folder / "exp"), step.args.out_dir)


if __name__ == "__main__":
    run_script(main)
