#!/usr/bin/env python3
"""List what run.sh must build for the setting `systems`, less what the data cannot support, and why."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument(
        "--own", default="", metavar="'NAME NAME...'", help="systems that the recipe builds by itself"
    )
    parser.add_input("stats", metavar="STATS", help="the background's statistics, from accumulate_stats.py")
    parser.add_input(
        "tests",
        nargs="+",
        metavar="TEST",
        help="a folder with enroll/ and test/. One named dev is calibrated on",
    )
    parser.add_paths(out="the plan")
    with parser.start() as step:
        from pyfa.data.holding_out import make_folds
        from pyfa.io.data_dir import DataDir
        from pyfa.io.results import by_name
        from pyfa.io.sessions import Sessions
        from pyfa.io.tables import read_remarks
        from pyfa.models.speaker.cohorts import (
            LEAST_COHORT_SPEAKERS,
            choose_cohort,
            choose_impostors,
            cohort_notes,
        )
        from pyfa.models.speaker.opening import read_statistics_dir
        from pyfa.run.systems.speaker import Facts, make_plan

        settings, (background, model) = step.settings, read_statistics_dir(step.args.stats, **step.context)
        rate = model.ubm_.front_end.options.sample_rate * background.speech.has_audio

        def facts(sessions: Sessions, masked: set[str]) -> Facts:
            cohort = choose_cohort(sessions, settings)
            has_cohort = len(cohort.without(masked).people) >= LEAST_COHORT_SPEAKERS
            # A cohort's own SVMs leave out one more speaker.
            has_impostors = (
                len(choose_impostors(sessions, cohort, settings).without(masked).people) > has_cohort
            )
            return Facts(
                len(sessions.speaker),
                len(sessions.by_speaker()),
                model.gmm_.means.size,
                rate,
                has_cohort,
                has_impostors,
            )

        sets = {
            name: (DataDir(path / "enroll"), DataDir(path / "test"))
            for name, path in by_name(step.args.tests, None).items()
        }
        people = {
            name: {*enroll.person.values(), *test.person.values()} for name, (enroll, test) in sets.items()
        }
        folds = [
            facts(background.without(fold.people), set())
            for fold in make_folds(background, settings["calibration.folds"])
        ]
        plan = make_plan(
            settings,
            facts(background, set()),
            {name: facts(background, own) for name, own in people.items()},
            folds,
            step.args.own.split(),
        )
        skipped, has_svms = (
            len(read_remarks(step.args.stats / "skipped")),
            bool({"svm", "nap"} & plan.jobs.keys()),
        )
        sexes = {enroll.sex.get(name, "") for enroll, _ in sets.values() for name in enroll.person}
        notes = [*model.ubm_.notes, *[f"Training skipped {skipped} background utterances."] * bool(skipped)]
        plan.notes = notes + cohort_notes(background, people, sexes, has_svms, settings) + plan.notes
        plan.write(step.output, step.args.out)


if __name__ == "__main__":
    run_script(main)
