#!/usr/bin/env python3
"""Make train/, test/ and lexicon.txt of speechocean762 for phone recognition: each phone is a word."""

from pathlib import Path

import speechocean

from pyfa.io.data_dir import write_data_dir
from pyfa.io.download import corpus_folders
from pyfa.io.tables import write_table
from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, task="asr")
    parser.add_input("corpus", nargs="*", help="folders that hold the audio; with none, it is downloaded")
    parser.add_output("out_dir", help="receives train/, test/ and lexicon.txt")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        corpus = speechocean.find_corpus(corpus_folders(step.args.corpus, [speechocean.ARCHIVE]))
        sets = {
            name: speechocean.with_phones(corpus, speechocean.read_set(corpus, name))
            for name in speechocean.SETS
        }
        for name, utterances in sets.items():
            write_data_dir(out_dir / name, speechocean.data_tables(utterances), step.output)
            speakers = {utterance.speaker for utterance in utterances}
            phones = sum(len(utterance.words) for utterance in utterances)
            print(f"{name}: {len(utterances):,} utterances by {len(speakers)} speakers, {phones:,} phones")
        lexicon = {phone: phone for utterance in sets["train"] for phone in utterance.words}
        write_table(step.output(out_dir / "lexicon.txt"), lexicon)


if __name__ == "__main__":
    run_script(main)
