#!/usr/bin/env python3
"""Compute each session's zeroth- and first-order statistics on a model's UBM.

One speaker's segments of one recording make one session, but with --role test each utterance stands alone.
With --role background a few silent utterances are skipped and listed; otherwise each is an error.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument(
        "--role", choices=["background", "enroll", "test"], default="enroll", help="default: enroll"
    )
    parser.add_paths("data", "model", stats="stats.scp and its archives, with DATA's tables and the UBM")
    with parser.start() as step:
        from pyfa.io.archive_jobs import archives_in
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.speaker.opening import load_model

        args = step.args
        model = load_model(args.model, **step.context)
        archives = archives_in(step.output, args.stats, "stats")
        sessions = model.statistics(Speech(args.data), role=args.role, archives=archives)
        sessions.write(step.output, args.stats, model.ubm_)
        write_table(step.output(args.stats / "skipped"), sessions.skipped)


if __name__ == "__main__":
    run_script(main)
