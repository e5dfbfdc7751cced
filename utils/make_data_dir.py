#!/usr/bin/env python3
"""Make a Kaldi data directory from your recordings.

SOURCE is one of:
  a folder   SOURCE/speaker/.../name.wav (or .flac, .mp3, .m4a and so on), with an optional
             transcript in name.txt or name.lab beside it
  a table    a workbook, CSV or TSV with the columns path and speaker, and optionally text, sex,
             age, group, session, start, end (seconds), channel and utterance

Punctuation around words is dropped. Spaces in ids become underscores.
"""

from pathlib import Path

from pyfa.data.collecting import build_tables, label_name, rows_from_folder, rows_from_sheet
from pyfa.data.tool import save_sets, tool_parser
from pyfa.run.script import run_script


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    parser.add_argument(
        "--speakers", type=Path, metavar="TABLE", help="CSV or TSV of speaker, sex, age, group"
    )
    parser.add_argument(
        "--sessions",
        choices=["folder", "file"],
        default="folder",
        help="within a speaker's folder, what one session is (default: a subfolder, if there are any)",
    )
    parser.add_argument("--no-text", action="store_true", help="leave the transcripts out")
    purpose = "keep this column of either table too, such as dialect; may be repeated"
    parser.add_argument("--label", type=label_name, action="append", default=[], help=purpose)
    args = parser.parse_args()
    if args.source.is_dir():
        rows = rows_from_folder(
            args.source, session_folders=args.sessions == "folder", with_text=not args.no_text
        )
    else:
        rows = rows_from_sheet(args.source, with_text=not args.no_text, own_labels=args.label)
    save_sets(args.out_dir, {"": build_tables(rows, args.speakers, args.label)}, [args.source], args.force)


if __name__ == "__main__":
    run_script(main)
