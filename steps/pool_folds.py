#!/usr/bin/env python3
"""Join the transcripts of runs that each decoded one part of a corpus."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("run_dirs", nargs="+", help="each run's exp/, with its decode/ and summary/")
    parser.add_output("out_dir", help="receives <system>/test.txt and <system>/test.ctm")
    parser.add_output("summary_dir", help="receives the systems that every run has, and the runs' notes")
    with parser.start() as step:
        from pyfa.pipeline.asr.pooling import pool_runs

        pool_runs(step, step.args.run_dirs, step.args.out_dir, step.args.summary_dir)


if __name__ == "__main__":
    run_script(main)
