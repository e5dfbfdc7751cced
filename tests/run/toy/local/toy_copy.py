#!/usr/bin/env python3
"""Copy the table `numbers`."""

import sys

from pyfa.io.tables import read_table, write_table
from pyfa.run.step import StepParser, run_script


def main():
    parser = StepParser(__doc__, "asr")
    parser.add_input("source")
    parser.add_output("target")
    with parser.start() as step:
        is_alone = "pyfa.run.worker" not in " ".join(sys.orig_argv)
        assert not (is_alone and "numpy" in sys.modules), "starting a step must stay cheap"
        numbers = {key: row.value for key, row in read_table(step.args.source / "numbers").items()}
        write_table(step.output(step.args.target / "numbers"), numbers)
        for key in numbers:
            write_table(step.output(step.args.target / "each" / key), {key: numbers[key]})


if __name__ == "__main__":
    run_script(main)
