"""The `pyfa` command."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from pyfa.errors import UserError
from pyfa.run.paths import ROOT
from pyfa.run.script import run_script

_PATH_SH = """\
# shellcheck shell=bash
# Source this file to put the Python that has pyfa, its steps/ and its utils/ on PATH.
export PYFA_ROOT={root} PYTHONUTF8=1
export PATH={python_bin}:"$PYFA_ROOT/steps:$PYFA_ROOT/utils:$PATH"
"""


def new_recipe(args: argparse.Namespace) -> None:
    source, folder = ROOT / "egs" / args.recipe, args.folder
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose a new folder.")
    files = [*source.glob("*.sh"), *source.glob("*.md"), *source.glob("conf/*"), *source.glob("local/*.*")]
    for file in files:
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # without the modes, since the package may be read-only
        if copy.read_bytes().startswith(b"#!"):
            copy.chmod(copy.stat().st_mode | 0o111)
    python_bin = shlex.quote(str(Path(sys.executable).parent))
    (folder / "path.sh").write_text(
        _PATH_SH.format(root=shlex.quote(str(ROOT)), python_bin=python_bin), "utf-8"
    )
    print(f"Made {folder}. Run {shlex.quote(str(folder.absolute() / 'run.sh'))}; --help lists its stages.")


def _dispatch() -> None:
    parser = argparse.ArgumentParser(
        prog="pyfa", description="Recipes for speaker verification and recognition."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    new = commands.add_parser("new", help="make a working copy of a recipe")
    new.add_argument("recipe", choices=sorted(path.parent.name for path in ROOT.glob("egs/*/run.sh")))
    new.add_argument("folder", type=Path, help="a new or empty folder")
    new.set_defaults(command=new_recipe)
    args = parser.parse_args()
    args.command(args)


def main() -> None:
    run_script(_dispatch, "pyfa")
