#!/usr/bin/env python3
"""Print the word error rate of transcripts, as Kaldi's compute-wer does.

Each file has `utterance word word ...` lines, for the same utterances.
"""

import argparse
from pathlib import Path

from pyfa.run.script import run_script


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reference", type=Path, help="what was said")
    parser.add_argument("hypothesis", type=Path, help="what was recognised")
    parser.add_argument("--case-sensitive", action="store_true", help="count `one` for `ONE` as an error")
    args = parser.parse_args()

    from pyfa.io.tables import read_table
    from pyfa.metrics.word_errors import ErrorCounts
    from pyfa.report.recognition import align_transcripts

    alignments = align_transcripts(read_table(args.reference), args.hypothesis, args.case_sensitive).values()
    total = ErrorCounts.of_all(alignments)
    wrong = sum(ErrorCounts.of(pairs).errors > 0 for pairs in alignments)
    sentences = len(alignments)
    print(
        f"%WER {100 * total.errors / total.words:.2f} [ {total.errors} / {total.words}, "
        f"{total.insertions} ins, {total.deletions} del, {total.substitutions} sub ]"
    )
    print(f"%SER {100 * wrong / sentences:.2f} [ {wrong} / {sentences} ]")
    print(f"Scored {sentences} sentences, 0 not present in hyp.")


if __name__ == "__main__":
    run_script(main)
