#!/usr/bin/env python3
"""Align transcripts with their audio."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths(
        "data", "lang", "model", ali="words.ctm, phones.ctm, each frame's state in states.scp, and `skipped`"
    )
    with parser.start() as step:
        from pyfa.io.ctm import write_alignments
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        model = Recogniser.load(args.model, args.lang, **step.context)
        training = model.training_set(Speech(args.data))
        write_alignments(step.output, args.ali, model.alignments(training))
        write_table(step.output(args.ali / "skipped"), training.skipped)


if __name__ == "__main__":
    run_script(main)
