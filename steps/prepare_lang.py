#!/usr/bin/env python3
"""Make the lexicon and the language model for a training set's transcripts.

Without --lexicon, each word gets phones of its own. Without --lm, the setting language.model chooses between
a free loop of the words and a bigram of the transcripts.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--lexicon", metavar="FILE", help="lines of `word phone phone ...`")
    parser.add_input("--lm", metavar="FILE", help="a language model in the ARPA format")
    parser.add_paths(
        "data", lang="lexicon.txt, more_words.txt for the words that DATA lacks, and perhaps lm.arpa"
    )
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.lang import Lang

        args = step.args
        lang = Lang.from_text(Speech(args.data), args.lexicon, args.lm, **step.context)
        lang.write(step.output, args.lang)
        for note in lang.notes:
            print(f"    {note}")


if __name__ == "__main__":
    run_script(main)
