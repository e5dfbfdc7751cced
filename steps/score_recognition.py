#!/usr/bin/env python3
"""Score systems by group of speakers, with intervals and a paired test against si, and list their errors."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--about", metavar="DIR", help="a folder with the corpus's `description` and `notes`")
    parser.add_input(
        "--plan", metavar="DIR", help="lists the rows and notes (default: every system that is there)"
    )
    parser.add_input("--published", metavar="FILE", help="a table of figures to print beside these")
    parser.add_argument("--name", help="of the only test set (default: that of its folder)")
    parser.add_input(
        "tests", nargs="+", metavar="DATA", help="the reference transcripts and the speakers' labels"
    )
    parser.add_input("decodes", metavar="DECODES", help="holds a DECODE for each system")
    parser.add_paths(out="summary.txt, results.tsv, results.txt, significance.tsv, errors/ and figures/")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.results import Plan, by_name, description_in
        from pyfa.report.recognition import Scoring
        from pyfa.report.recognition_tables import BASELINE
        from pyfa.run.systems.asr import describe

        args = step.args
        folders = by_name(args.tests, args.name)
        tests = {name: DataDir(path) for name, path in folders.items()}
        plan = Plan.for_report(args.plan, args.about, args.decodes, folders)
        if not args.plan:
            plan.rows = dict(sorted(plan.rows.items(), key=lambda row: row[0] != BASELINE))
        about = description_in(args.about)
        scoring = Scoring(args.decodes, describe, about, step.settings, step.output, args.out)
        scoring.write(tests, plan, args.published)


if __name__ == "__main__":
    run_script(main)
