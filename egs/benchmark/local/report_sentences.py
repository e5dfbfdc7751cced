#!/usr/bin/env python3
"""Set the times and error rates of pyfa and of Kaldi on sentences side by side."""

from pyfa.run.step import StepParser, run_script

ROWS = {
    "features and lexicon": ["features"],
    "training": ["training"],
    "decoding graph": ["graph"],
    "decoding and scoring": ["decoding"],
    "in all": ["features", "training", "graph", "decoding"],
    "in all, with best": ["features", "training", "graph", "decoding", "best"],
    "aligning the training set, from audio": ["aligning"],
}


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("times_dir", help="holds sentences.txt, and perhaps kaldi_sentences.txt")
    parser.add_output("out_dir", help="receives sentences.txt")
    with parser.start() as step:
        from pyfa.io.tables import read_table, write_lines
        from pyfa.io.tracking import exists
        from pyfa.report.table import Table

        files = (step.args.times_dir / name for name in ("sentences.txt", "kaldi_sentences.txt"))
        sides = [read_table(file) if exists(file) else {} for file in files]
        rows = []
        for title, phases in ROWS.items():
            used = [[list(map(float, side[own].fields)) for own in phases if own in side] for side in sides]
            seconds = [f"{sum(own[1] for own in side):,.0f}" if side else "" for side in used]
            rows.append(
                [
                    title,
                    *seconds,
                    *(f"{max(own[2] for own in side) / 1e9:.1f}" if side else "" for side in used),
                ]
            )
        rates = [f"{float(side['wer'].value):.2f}" if side else "not run" for side in sides]
        notes = [
            f"WER of si+tri+lda+sat: {rates[0]}. Kaldi's, with its weight picked on the test set: {rates[1]}."
        ]
        notes.append(f"WER of best: {float(sides[0]['best_wer'].value):.2f}.")
        header = ["phase", "pyfa CPU s", "Kaldi CPU s", "pyfa GB", "Kaldi GB"]
        write_lines(
            step.output(step.args.out_dir / "sentences.txt"),
            [Table("Sentences", header, rows, notes).as_text()],
        )


if __name__ == "__main__":
    run_script(main)
