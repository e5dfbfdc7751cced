#!/usr/bin/env python3
"""Measure verification systems on each test set, and write their tables and figures."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_input("--plan", metavar="DIR", help="lists the rows and notes (default: all that is there)")
    parser.add_input("--published", metavar="FILE", help="a table of figures to print beside these")
    parser.add_argument("--name", help="of the only test set (default: that of its folder)")
    parser.add_input("tests", nargs="+", metavar="TEST", help="a folder with enroll/, test/ and trials")
    parser.add_input("systems", metavar="SYSTEMS", help="holds the SCORES of each system")
    parser.add_paths(out="summary.txt, results.tsv, results.txt, gains.tsv and figures/")
    with parser.start() as step:
        from pyfa.io.results import Plan, by_name, description_in
        from pyfa.report.verification import Report
        from pyfa.report.verification_measures import Evaluation
        from pyfa.run.systems.speaker import describe

        args = step.args
        tests = by_name(args.tests, args.name)
        plan = Plan.for_report(args.plan, args.about, args.systems, tests)
        evaluations = [
            Evaluation(name, folder, args.systems, rows, step.settings, step)
            for name, folder in tests.items()
            if (rows := plan.systems_of(name))
        ]
        systems = {row: describe(row) for row, sets in plan.rows.items() if sets}
        report = Report(evaluations, systems, description_in(args.about))
        report.write_tables(step.output, args.out, plan.notes, args.published)
        report.draw_figures(step.output, args.out / "figures")


if __name__ == "__main__":
    run_script(main)
