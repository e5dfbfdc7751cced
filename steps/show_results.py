#!/usr/bin/env python3
"""Print a finished run's table, where its report and model are, and a command to try that model with."""

import argparse
import os
import shlex
from pathlib import Path

from pyfa.io.data_dir import DataDir
from pyfa.io.results import Plan
from pyfa.io.tables import read_text
from pyfa.run.script import run_script


def short(path: Path | str) -> str:
    """As it can be typed in the folder that run.sh was called from."""
    whole, here = Path(os.path.abspath(path)), os.environ.get("PYFA_HERE", os.getcwd())
    return shlex.quote(str(whole.relative_to(here) if whole.is_relative_to(here) else whole))


def example(folders: list[Path]) -> list[str]:
    """Another whole recording from each data directory, all with the same channel."""
    files: list[str] = []
    side = None
    for data in map(DataDir, folders):
        whole = {} if data.has("segments") else data.audio
        keys = (key for key, audio in whole.items() if os.path.isfile(audio) and short(audio) not in files)
        key = next((key for key in keys if not files or data.channel.get(key) == side), "")
        files.append(short(data.audio[key]) if key else "FILE.wav")
        side = data.channel.get(key)
    return files if side is None else [*files, "--channel", "AB"[side]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp_dir", type=Path, help="the run's exp/")
    parser.add_argument("path_sh", type=Path, help="the recipe's path.sh")
    parser.add_argument("data", nargs="+", type=Path, help="a test set, or its enroll/ and test/")
    args = parser.parse_args()
    exp = args.exp_dir
    print(f"\n{read_text(exp / 'summary.txt')}")
    print(f"The report, with every table and figure: {short(exp / 'report.html')}")
    if not (exp / "plan").exists() or "export" in Plan.read(exp / "plan").jobs:
        command = "transcribe" if len(args.data) == 1 else "verify"
        print(f"The system best, as one file: {short(exp / 'model.npz')}\nTry it:")
        print("  .", "./path.sh" if short(args.path_sh) == "path.sh" else short(args.path_sh))
        print("  pyfa", command, short(exp / "model.npz"), *example(args.data))
    elif (exp / "model.npz").exists():
        print(f"This run exported no model. {short(exp / 'model.npz')} is from an earlier one.")


if __name__ == "__main__":
    run_script(main)
