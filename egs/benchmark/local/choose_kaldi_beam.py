#!/usr/bin/env python3
"""Find the narrowest beam at which Kaldi's PER on the test set stays near that of its widest."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kaldi_programs import Kaldi, percent_errors, run_program, spell_transcripts

from pyfa.io.data_dir import DataDir
from pyfa.io.tables import read_text, write_lines, write_table
from pyfa.run.step import StepParser, run_script

SHARD_SIZE = 50  # utterances


def narrowest_beam(beams: Sequence[float], margin: float, error_rate: Callable[[float], float]) -> float:
    """By bisection, since each trial decodes the whole set."""
    *narrower, widest = ordered = sorted(beams)
    limit = error_rate(widest) + margin
    return ordered[bisect_left(narrower, True, key=lambda beam: error_rate(beam) <= limit)]


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("--kaldi-bin", type=str, help="Kaldi's programs (default: on PATH)")
    parser.add_paths("data", out="beam, the table sweep, and widest.txt")
    with parser.start() as step:
        kaldi, out_dir = Kaldi(step.args.kaldi_bin), step.args.out
        references, beams = DataDir(step.args.data).text, step.settings["kaldi.beams"]
        lines = read_text(step.args.data / "feats.scp").encode().splitlines(keepends=True)
        lists = [b"".join(lines[start : start + SHARD_SIZE]) for start in range(0, len(lines), SHARD_SIZE)]
        rates = {}

        def error_rate(beam: float) -> float:
            decode = partial(run_program, kaldi.decoder(beam, Path("-"), "-"))
            printed = step.threads.map(decode, lists, f"beam {beam:g}")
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
