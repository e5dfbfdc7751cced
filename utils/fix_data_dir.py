#!/usr/bin/env python3
"""Sort a data directory's tables, remove repeated lines, and drop the utterances that are incomplete.

Each dropped utterance is listed. The earlier tables are kept in .backup (then .backup2, and so on).
"""

import argparse
from pathlib import Path

from pyfa.data.fixing import fix
from pyfa.data.tool import save_sets
from pyfa.errors import raise_faults
from pyfa.io.validation import check_data_dir, note_commands_left
from pyfa.run.script import run_script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    folder = parser.parse_args().data_dir
    tables, dropped = fix(folder)
    for line in dropped:
        print(f"Dropped {line}")
    save_sets(folder, {"": tables}, inputs=[], force=True)
    data, faults = check_data_dir(folder)
    if data:
        note_commands_left(data)
    raise_faults(faults)


if __name__ == "__main__":
    run_script(main)
