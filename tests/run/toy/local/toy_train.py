#!/usr/bin/env python3
"""Four iterations of a sum over shards."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from toy_shard import weigh

from pyfa.io.tables import read_table, write_table
from pyfa.run.step import StepParser, run_script


@dataclass(frozen=True)
class Model:
    total: float


def main():
    parser = StepParser(__doc__, "asr")
    parser.add_input("source")
    parser.add_output("target")
    with parser.start() as step:
        numbers = [float(row.value) for row in read_table(step.args.source / "numbers").values()]

        def advance(model, iteration):
            return Model(step.executor.sum(partial(weigh, model.total, iteration, Path()), numbers, "sum"))

        model = step.iterate("sum", Model(step.settings["synth.seed"]), 4, advance)
        write_table(step.output(step.args.target / "numbers"), {"total": model.total})


if __name__ == "__main__":
    run_script(main)
