#!/usr/bin/env python3
"""Find each utterance's label. Where the data has the true ones, report the accuracy and the confusions."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("--label", help="the table of true values (default: the one that was trained on)")
    parser.add_paths("stats", "model", out="`predicted`, each label's score in `scores`, and results.txt")
    with parser.start() as step:
        from pyfa.io.sessions import open_source, speech_of, utterances_of
        from pyfa.io.tables import write_lines, write_table
        from pyfa.models.speaker.opening import load_classifier
        from pyfa.report.classification import classification_tables

        args, source = step.args, open_source(step.args.stats)
        model = load_classifier(args.model, **step.context)
        scores = dict(zip(utterances_of(source), model.scores(source), strict=True))
        found = {key: model.names_[own.argmax()] for key, own in scores.items()}
        write_table(step.output(args.out / "predicted"), found)
        each = ((name, key, own[n]) for n, name in enumerate(model.names_) for key, own in scores.items())
        write_lines(
            step.output(args.out / "scores"), (f"{name} {key} {score:z.8g}" for name, key, score in each)
        )

        label, replicates = args.label or model.models_.label, step.settings["evaluation.replicates"]
        tables = classification_tables(speech_of(source), model.models_, label, found, replicates)
        text = (
            "\n\n".join(table.as_text() for table in tables) or "The data has no true values to measure by."
        )
        write_lines(step.output(args.out / "results.txt"), [text])
        print(text)


if __name__ == "__main__":
    run_script(main)
