#!/usr/bin/env python3
"""Join data directories into one. An id may be in several only if it means the same in each."""

from pathlib import Path

from pyfa.data.tables import combine
from pyfa.data.tool import save_sets, tool_parser
from pyfa.run.script import run_script


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data_dirs", type=Path, nargs="+")
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()
    save_sets(args.out_dir, {"": combine(args.data_dirs)}, args.data_dirs, args.force)


if __name__ == "__main__":
    run_script(main)
