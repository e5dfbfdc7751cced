#!/usr/bin/env python3
"""Draw the sessions that normalise scores from the background: some of each sex, spread over speakers."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("stats", metavar="STATS", help="the background's statistics, from accumulate_stats.py")
    parser.add_paths(cohort="their statistics")
    with parser.start() as step:
        from pyfa.errors import UserError
        from pyfa.models.speaker.cohorts import choose_cohort
        from pyfa.models.speaker.opening import read_statistics_dir

        background, ubm = read_statistics_dir(step.args.stats, **step.context)
        if not (cohort := choose_cohort(background, step.settings)).speaker:
            raise UserError(f"{step.args.stats} is too small for a cohort of three speakers")
        cohort.write(step.output, step.args.cohort, ubm.ubm_)


if __name__ == "__main__":
    run_script(main)
