"""pyfa new: a working copy of a recipe."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from pyfa.errors import UserError
from pyfa.paths import ROOT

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
    files = [*source.glob("*.sh"), *source.glob("conf/*"), *source.glob("local/*.*")]
    for file in files:
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # without the modes, since the package may be read-only
        if copy.read_bytes().startswith(b"#!"):
            copy.chmod(copy.stat().st_mode | 0o111)
    readme = (source / "README.md").read_text("utf-8")
    (folder / "README.md").write_text(readme.replace("](../", f"]({source.parent.as_uri()}/"), "utf-8")
    python_bin = shlex.quote(str(Path(sys.executable).parent))
    (folder / "path.sh").write_text(
        _PATH_SH.format(root=shlex.quote(str(ROOT)), python_bin=python_bin), "utf-8"
    )
    print(f"Made {folder}. Run {shlex.quote(str(folder.absolute() / 'run.sh'))}; --help lists its stages.")
