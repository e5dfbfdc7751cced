#!/usr/bin/env python3
"""Measure verification systems on each test set, and write their tables and figures."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_input(
        "--plan", metavar="DIR", help="lists the rows and notes (default: every system that is there)"
    )
    parser.add_input("--published", metavar="FILE", help="a table of figures to print beside these")
    parser.add_argument("--name", help="of the only test set (default: that of its folder)")
    parser.add_input("tests", nargs="+", metavar="TEST", help="a folder with enroll/, test/ and trials")
    parser.add_input("systems", metavar="SYSTEMS", help="holds the SCORES of each system")
    parser.add_paths(out="summary.txt, results.tsv, results.txt, gains.tsv and figures/")
    with parser.start() as step:
        from pyfa.io.results import Plan, by_name, description_in
        from pyfa.report.verification import write_results
        from pyfa.run.systems.speaker import describe

        args, tests = step.args, by_name(step.args.tests, step.args.name)
        plan, replicates = (
            Plan.for_report(args.plan, args.about, args.systems, tests),
            step.settings["evaluation.replicates"],
        )
        write_results(
            tests,
            args.systems,
            plan,
            describe,
            description_in(args.about),
            args.published,
            replicates,
            step,
            step.output,
            args.out,
        )


if __name__ == "__main__":
    run_script(main)
