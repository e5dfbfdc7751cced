#!/usr/bin/env python3
"""Find the narrowest beam at which Kaldi's PER on the test set stays near that of its widest."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmark_layout import TEST_DATA, TEST_FEATURES
from kaldi_programs import percent_errors, required_kaldi, run_program, spell_transcripts

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import write_lines, write_table
from pyfa.runner import Executor
from pyfa.run.step import StepParser, run_script

SHARD_FRAMES = 20_000


def narrowest_beam(beams: Sequence[float], margin: float, error_rate: Callable[[float], float]) -> float:
    """By bisection, since each trial decodes the whole set."""
    *narrower, widest = ordered = sorted(beams)
    limit = error_rate(widest) + margin
    return ordered[bisect_left(narrower, True, key=lambda beam: error_rate(beam) <= limit)]


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_output("out_dir", help="receives beam, the table sweep, and widest.txt")
    with parser.start() as step:
        kaldi, features, out_dir = required_kaldi(), FeatureSet(TEST_FEATURES), step.args.out_dir
        references, beams = DataDir(TEST_DATA).text, step.settings["kaldi.beams"]
        lists = [
            "".join(f"{entry.key} {entry.location}\n" for entry in shard.entries).encode()
            for shard in features.shards(features.ids, SHARD_FRAMES)
        ]
        rates = {}

        def error_rate(beam: float) -> float:
            decode = partial(run_program, kaldi.decoder(beam, Path("-"), "-"))
            printed = Executor(step.args.nj).map(decode, lists, f"beam {beam:g}")
            transcripts = spell_transcripts(b"".join(printed).decode())
            if beam == max(beams):
                write_table(step.output(out_dir / "widest.txt"), transcripts)
            rates[beam] = percent_errors(references, transcripts)
            print(f"    beam {beam:g}: PER {rates[beam]:.2f}")
            return rates[beam]

        beam = narrowest_beam(beams, step.settings["kaldi.per_margin"], error_rate)
        write_lines(step.output(out_dir / "beam"), [f"{beam:g}"])
        write_lines(step.output(out_dir / "sweep"), [f"{b:g} {rates[b]:.2f}" for b in sorted(rates)])


if __name__ == "__main__":
    run_script(main)
