#!/usr/bin/env python3
"""Check a task's data directories and copy their tables into a run. The source is never written to.

speaker: background/, enroll/, test/ and trials; optionally ubm/, and the last three again under dev/.
         Several test sets each have a folder that holds enroll/, test/ and trials.
asr:     train/ and test/; optionally dev/, lexicon.txt and lm.arpa.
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
        from pyfa.pipeline.importing import Importer

        importer = Importer(step, step.args.source_dir, step.args.out_dir, step.args.base)
        if step.args.task == "speaker":
            importer.speaker_sets()
        else:
            importer.recognition_sets()


if __name__ == "__main__":
    run_script(main)
