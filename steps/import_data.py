#!/usr/bin/env python3
"""Check a task's data directories and copy their tables into a run. The source is never written to.

speaker: background/, enroll/, test/ and trials; optionally ubm/, and the last three again under dev/.
         Any other folder that holds enroll/, test/ and trials is a test set too.
asr:     train/ and test/; optionally dev/, lexicon.txt or lexiconp.txt, and lm.arpa or lm.arpa.gz.
         Any other data directory with transcripts is a test set too, unless it holds training
         utterances or is named train….

It reads all the audio, refuses what a later stage would, and notes what the sets have in common.
"""

import os
from pathlib import Path

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, lambda args: args.task)
    parser.add_argument("task", choices=["speaker", "asr"])
    parser.add_argument(
        "--base",
        type=Path,
        default=os.environ.get("PYFA_CALLER_DIR", "."),
        help="where the tables' relative paths start (default: the folder that run.sh was called from)",
    )
    parser.add_input("source_dir", help="holds the data directories")
    parser.add_output("out_dir", help="receives the copies")
    with parser.start() as step:
        from pyfa.data.importing_asr import RecognitionImporter
        from pyfa.data.importing_speaker import VerificationImporter

        args = step.args
        importer = VerificationImporter if args.task == "speaker" else RecognitionImporter
        importer(step.output, args.source_dir, args.out_dir, args.base, step.settings, step).run()


if __name__ == "__main__":
    run_script(main)
