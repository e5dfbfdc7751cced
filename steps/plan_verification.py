#!/usr/bin/env python3
"""List what run.sh must build for the setting `systems`, less what the data cannot support, and why."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--own", default="", metavar="'NAME NAME...'", help="systems of the recipe's own")
    parser.add_input("stats", metavar="STATS", help="the background's statistics, from accumulate_stats.py")
    parser.add_input("tests", nargs="+", metavar="TEST", help="has enroll/ and test/. dev is calibrated on")
    parser.add_paths(out="the plan")
    with parser.start() as step:
        from pyfa.data.capacity import Survey
        from pyfa.io.results import by_name
        from pyfa.io.tables import read_remarks
        from pyfa.models.speaker.opening import read_statistics_dir
        from pyfa.run.systems.speaker_plan import Planner

        args = step.args
        background, model = read_statistics_dir(args.stats, **step.context)
        survey = Survey(background, model.ubm_, by_name(args.tests, None), step.settings)
        plan = Planner(step.settings, survey.whole, survey.tests).plan(survey.folds, args.own.split())
        if skipped := read_remarks(args.stats / "skipped"):
            survey.notes.append(f"Training skipped {len(skipped)} background utterances.")
        plan.notes = survey.notes + plan.notes
        plan.write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
