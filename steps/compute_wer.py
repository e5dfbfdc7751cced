#!/usr/bin/env python3
"""Print the word error rate of transcripts, as Kaldi's compute-wer does.

Each file has `utterance word word ...` lines, for the same utterances. Punctuation around words, and tags
such as [noise] and <unk>, are not scored.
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
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="its words keep their punctuation")
    args = parser.parse_args()

    from pyfa.io.lexicon import read_lexicon
    from pyfa.io.tables import read_table
    from pyfa.metrics.word_errors import ErrorCounts
    from pyfa.report.recognition import align_transcripts
    from pyfa.words import Speller

    speller = Speller(read_lexicon(args.lexicon) if args.lexicon else (), args.case_sensitive)
    alignments = align_transcripts(read_table(args.reference), args.hypothesis, speller).values()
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
