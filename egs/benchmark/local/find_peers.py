#!/usr/bin/env python3
"""Find the peers, and install bob.learn.em if need be. An absent peer's file is left empty."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pyfa.errors import UserError
from pyfa.run.script import run_script
from pyfa.settings import load_settings

# bob.learn.em fails to import with the newest scikit-learn and pandas.
BOB_PACKAGES = ("bob.learn.em==3.3.1", "scikit-learn==1.4.2", "pandas==2.2.2")
KALDI_PROGRAM = "compute-mfcc-feats"


def find_kaldi(folder: str) -> str:
    program = shutil.which(KALDI_PROGRAM, path=folder or None)
    if folder and not program:
        raise UserError(f"--kaldi-bin {folder}: it does not hold {KALDI_PROGRAM}")
    if not program:
        print("Kaldi is absent: its programs are not on PATH. --kaldi-bin names their folder.")
    return os.path.dirname(os.path.abspath(program)) if program else ""


def find_bob(folder: Path, log: Path) -> str:
    if not folder.exists() and not install_bob(folder, log):
        print(f"bob.learn.em is absent: pip could not install it. See {log}.")
        return ""
    python, probe = folder / "bin/python", "import importlib.metadata as m; m.version('bob.learn.em')"
    if not python.exists() or subprocess.run([python, "-I", "-c", probe], capture_output=True).returncode:
        raise UserError(
            f"--bob-env {folder}: it is not a virtual environment with bob.learn.em. "
            "Name one that is, or a new folder to make one in."
        )
    return str(folder)


def install_bob(folder: Path, log: Path) -> bool:
    print(f"Installing bob.learn.em in {folder}")
    commands = (
        [sys.executable, "-m", "venv", str(folder)],
        [str(folder / "bin/python"), "-I", "-m", "pip", "install", *BOB_PACKAGES],
    )
    installed = False
    try:
        with log.open("wb") as file:
            installed = not any(subprocess.run(c, stdout=file, stderr=file).returncode for c in commands)
    finally:
        if not installed:
            shutil.rmtree(folder, ignore_errors=True)
    return installed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi-bin", help="default: the last one found, or else the one on PATH")
    parser.add_argument("--kaldi-scripts", help="default: the last one given")
    parser.add_argument("--bob-env", help="default: the last one found, or else bob/ beside out_dir")
    parser.add_argument("out_dir", type=Path, help="receives the files kaldi and bob, each naming a folder")
    args = parser.parse_args()
    config = os.environ.get("PYFA_CONFIG", os.devnull)
    args.out_dir.mkdir(parents=True, exist_ok=True)
    kaldi, bob = args.out_dir / "kaldi", args.out_dir / "bob"
    kaldi.touch()
    bob.touch()

    kaldi.write_text(find_kaldi(args.kaldi_bin or kaldi.read_text("utf-8")), "utf-8")
    if args.kaldi_scripts:
        if not (Path(args.kaldi_scripts, "steps/train_sat.sh").exists() and kaldi.read_text("utf-8")):
            raise UserError(
                f"--kaldi-scripts {args.kaldi_scripts}: it needs steps/ and utils/, and Kaldi's programs"
            )
        (args.out_dir / "kaldi_scripts").write_text(args.kaldi_scripts, "utf-8")
    folder = args.bob_env or bob.read_text("utf-8") or args.out_dir.absolute().with_name("bob")
    if args.bob_env or "u_iteration" in load_settings("benchmark", [Path(config)])["tasks"]:
        bob.write_text(find_bob(Path(folder), args.out_dir / "pip.log"), "utf-8")


if __name__ == "__main__":
    run_script(main)
