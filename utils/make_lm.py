#!/usr/bin/env python3
"""Make an n-gram language model in the ARPA format from plain text, with Kneser-Ney smoothing.

Each line is a sentence, and so is each part of a line that ends in a full stop, a question mark or an
exclamation mark before a capital letter. A data directory gives its transcripts.
Punctuation around words is dropped.
"""

import argparse
import re
from itertools import chain
from pathlib import Path

from pyfa.errors import UserError
from pyfa.run.script import count_from, run_script

# Not after a title or an initial, such as Mr. or J.
SENTENCE_END = re.compile(
    r"\n|(?<=[。！？])|(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)(?<=[.!?])[\"'”’)]*\s+(?=[\"'“‘(]*[A-ZÀ-Þ])"
)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("texts", nargs="+", type=Path, metavar="TEXT", help="a text file or a data directory")
    parser.add_argument("out", type=Path, metavar="LM.arpa")
    parser.add_argument("--order", type=count_from(1), default=3, metavar="N", help="default: 3")
    parser.add_argument(
        "--lexicon", type=Path, metavar="FILE", help="words that it lacks count as <unk>, and are listed"
    )
    parser.add_argument("--case-sensitive", action="store_true", help="keep `one` and `One` apart")
    parser.add_argument("--force", action="store_true", help="replace LM.arpa if it is there")
    args = parser.parse_args()
    if args.out.exists() and not args.force:
        raise UserError(
            f"{args.out} is there already. The last name is the output; add --force to replace it."
        )

    from collections import Counter

    from pyfa.asr.kneser_ney import estimate_ngrams
    from pyfa.asr.lexicon import UNKNOWN
    from pyfa.io.arpa import write_arpa
    from pyfa.io.data_dir import DataDir
    from pyfa.io.lexicon import read_lexicon
    from pyfa.io.tables import read_text, write_whole
    from pyfa.words import Speller

    lexicon = read_lexicon(args.lexicon) if args.lexicon else {}
    speller = Speller(lexicon, args.case_sensitive)
    texts = (
        DataDir(own).text.values() if own.is_dir() else SENTENCE_END.split(read_text(own))
        for own in args.texts
    )
    sentences = [
        list(map(speller.key, own)) for own in map(speller.scored_words, chain.from_iterable(texts)) if own
    ]
    if not sentences:
        raise UserError("the text has no words")
    known = set(map(speller.key, lexicon))
    if missing := Counter(word for own in sentences for word in own if known and word not in known):
        first = ", ".join(f"'{word}' ({count})" for word, count in missing.most_common(10))
        print(f"Words that the lexicon lacks: {len(missing):,}. The commonest: {first}")
        sentences = [[UNKNOWN if word in missing else word for word in own] for own in sentences]
    model = estimate_ngrams(sentences, args.order)
    with write_whole() as output:
        write_arpa(output(args.out), model)
    counts = ", ".join(f"{count:,} {n}-grams" for n, count in enumerate(model.counts, 1))
    print(f"{args.out}: {counts}, from {len(sentences):,} sentences")


if __name__ == "__main__":
    run_script(main)
