#!/usr/bin/env python3
"""Write report.html: a finished run's tables, figures, data, settings, versions and stage times."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda args: args.task)
    parser.add_argument("task", choices=["speaker", "asr"])
    parser.add_output("exp_dir", help="holds the run's tables and figures/, and receives report.html")
    with parser.start() as step:
        from pyfa.pipeline.run_report import write_report

        write_report(step, step.args.exp_dir)


if __name__ == "__main__":
    run_script(main)
