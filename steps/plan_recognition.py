#!/usr/bin/env python3
"""List what run.sh must build for the setting `systems`, less what the data cannot support, and why."""

from collections.abc import Iterable

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--own", default="", metavar="'NAME NAME...'", help="systems that the recipe builds by itself"
    )
    parser.add_input("--dev", metavar="DATA", help="to tune on (default: held-out training speakers)")
    parser.add_input(
        "--rate", metavar="FILE", help="holds the audio's lowest sample rate, from import_data.py"
    )
    parser.add_paths("data", "lang")
    parser.add_input("tests", nargs="+", metavar="TEST", help="a test set's data directory")
    parser.add_paths(out="plan/, and the training utterances that cannot be used in `skipped`")
    with parser.start() as step:
        from pyfa.data.holding_out import hold_out
        from pyfa.io.data_dir import DataDir
        from pyfa.io.results import by_name
        from pyfa.io.speech import Speech
        from pyfa.io.tables import read_remarks, read_text, write_table
        from pyfa.models.asr.hmms import GMMHMM, affordable_gaussians
        from pyfa.models.asr.obstacles import obstacle
        from pyfa.run.systems.asr import Facts, Groups, make_plan

        args, speech = step.args, Speech(step.args.data)
        training = GMMHMM(args.lang, **step.context).first_training_set(speech)
        held_out = [] if args.dev else hold_out(speech, step.settings["tuning.held_out_fraction"])
        kept = set(training.ids) - set(held_out)
        gaussians, notes = affordable_gaussians(training)

        rate = min(int(read_text(args.rate)), step.settings["best.sample_rate"]) if args.rate else 0

        def groups(data: DataDir, ids: Iterable[str] | None = None) -> Groups:
            speakers = data.groups if ids is None else {data.speaker[key] for key in ids}
            return [data.groups[name] for name in speakers]

        facts = Facts(
            gaussians=gaussians,
            utterances=len(kept),
            training=groups(speech, training.ids),
            kept=groups(speech, kept) if held_out else None,
            tuning=groups(DataDir(args.dev)) if args.dev else groups(speech, held_out),
            tests={name: groups(DataDir(path)) for name, path in by_name(args.tests, None).items()},
            obstacle=lambda methods: obstacle(training, methods),
            has_audio=speech.has_audio,
            wide_rate=rate if rate > step.settings["features.sample_rate"] else 0,
            hours=sum(training.raw.frames.values()) * training.raw.front_end.frame_seconds / 3600,
            has_speakers=len(speech.speaker_utterances) < len(speech.utterances),
        )
        plan = make_plan(step.settings, facts, args.own.split())
        if training.skipped:
            notes.append(f"Training skipped {len(training.skipped)} of {len(speech.utterances)} utterances.")
        plan.notes = notes + plan.notes + read_remarks(args.lang / "notes")
        plan.write(step.output, args.out / "plan")
        write_table(step.output(args.out / "skipped"), training.skipped)


if __name__ == "__main__":
    run_script(main)
