#!/usr/bin/env python3
"""Score every system by group, with intervals and a paired test against si, and list its errors."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--about", help="a folder with the corpus's `description` and `notes`")
    parser.add_input("--published", help="a table of figures to print beside these")
    parser.add_input("data_dir", help="the reference transcripts and the speakers' labels")
    parser.add_input("decode_dir", help="transcripts, from decode.py")
    parser.add_input("summary_dir", help="their summary")
    parser.add_output(
        "out_dir", help="receives results.tsv, results.txt, significance.tsv, errors/, figures/"
    )
    with parser.start() as step:
        from pyfa.pipeline.asr.results import write_recognition_results

        write_recognition_results(step)


if __name__ == "__main__":
    run_script(main)
