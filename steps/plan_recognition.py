#!/usr/bin/env python3
"""List what run.sh must build for the setting `systems`, less what the data cannot support, and why."""

from functools import partial

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--own", default="", metavar="'NAME NAME...'", help="systems that the recipe builds by itself"
    )
    parser.add_input("--dev", metavar="DATA", help="to tune on (default: held-out training speakers)")
    parser.add_paths("data", "lang")
    parser.add_input("tests", nargs="+", metavar="TEST", help="a test set's data directory")
    parser.add_paths(out="plan/, and the training utterances that cannot be used in `skipped`")
    with parser.start() as step:
        from pyfa.data.holding_out import hold_out
        from pyfa.io.data_dir import DataDir
        from pyfa.io.results import by_name
        from pyfa.io.speech import Speech
        from pyfa.io.tables import read_remarks, write_table
        from pyfa.models.asr.hmms import GMMHMM, affordable_gaussians
        from pyfa.models.asr.obstacles import obstacle
        from pyfa.run.systems.asr import Facts, make_plan

        args, speech = step.args, Speech(step.args.data)
        training = GMMHMM(args.lang, **step.context).first_training_set(speech)
        held_out = set() if args.dev else set(hold_out(speech, step.settings["tuning.held_out_fraction"]))
        whole, kept, tuned_on = (
            [speech.groups[name] for name in {speech.speaker[key] for key in ids}]
            for ids in (training.ids, set(training.ids) - held_out, held_out)
        )
        gaussians, notes = affordable_gaussians(training)
        facts = Facts(
            gaussians,
            len(set(training.ids) - held_out),
            [whole, kept] if held_out else [whole],
            list(DataDir(args.dev).groups.values()) if args.dev else tuned_on or None,
            {name: list(DataDir(path).groups.values()) for name, path in by_name(args.tests, None).items()},
            partial(obstacle, training),
            speech.has_audio,
        )
        plan = make_plan(step.settings, facts, args.own.split())
        notes += [f"Training skipped {len(training.skipped)} of {len(speech.utterances)} utterances."] * bool(
            training.skipped
        )
        plan.notes = notes + plan.notes + read_remarks(args.lang / "notes")
        plan.write(step.output, args.out / "plan")
        write_table(step.output(args.out / "skipped"), training.skipped)


if __name__ == "__main__":
    run_script(main)
