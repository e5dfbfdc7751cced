#!/usr/bin/env python3
"""Align transcripts with their audio, as the model hears it, for training.

With --textgrids, it does what `pyfa align --csv --ctm` does, and DATA may also be a folder of recordings.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--textgrids", action="store_true", help="adapt to each speaker, and write TextGrids and a report"
    )
    parser.add_paths(
        "data", "lang", "model", ali="words.ctm, phones.ctm, each frame's state in states.scp, and `skipped`"
    )
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        model = Recogniser.load(args.model, args.lang, **step.context)
        if args.textgrids:
            from pyfa.report.alignment_run import align_in_step, raise_failures

            outcome = align_in_step(model, args.data, args.ali, step.output)
            print(f"    {outcome.summary}")
        else:
            training = model.training_set(Speech(args.data))
            model.write_alignments(training, step.output, args.ali)
            write_table(step.output(args.ali / "skipped"), training.skipped)
    if args.textgrids:  # once the others' results have their names
        raise_failures(outcome)


if __name__ == "__main__":
    run_script(main)
