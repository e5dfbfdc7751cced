#!/usr/bin/env python3
"""Print the bin folder of a Python that imports this very tree. If need be, make .venv first."""

# This runs before anything is installed, perhaps on an old Python: only the standard library, plainly used.
import argparse
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
OLDEST_PYTHON = (3, 11)
PROBE_MODULES = {"": ["numba", "desphere"], "dev": ["pytest", "xdist", "hypothesis"]}


def active_python_serves(extra: str) -> bool:
    spec = find_spec("pyfa")
    if spec is None or spec.origin is None or Path(sys.prefix).resolve() == VENV.resolve():
        return False
    package = Path(spec.origin).resolve().parent
    return ROOT in (package.parent, package / "share") and all(
        map(find_spec, PROBE_MODULES[""] + PROBE_MODULES[extra])
    )


def recent_python() -> str:
    if sys.version_info[:2] >= OLDEST_PYTHON:
        return str(Path(sys.executable).resolve())
    for minor in range(OLDEST_PYTHON[1], 30):
        found = shutil.which(f"python3.{minor}")
        if found and subprocess.call([found, "-c", ""], stderr=subprocess.DEVNULL) == 0:
            return found
    sys.exit(f"pyfa needs Python 3.11 or later, and python3 is {sys.version.split()[0]}.")


def make_venv(extra: str) -> None:
    """Install once for each pyproject.toml and place of the tree."""
    project = ROOT / "pyproject.toml"
    digest = hashlib.sha1(project.read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamps = [VENV / f"installed-{digest}{name}" for name in sorted({"", extra})]

    def is_installed() -> bool:
        return stamps[-1].exists() and (VENV / "bin/python3").exists()

    if is_installed():
        return
    with (ROOT / ".venv.lock").open("a") as lock:  # NFS locks only a file that is open for writing
        fcntl.flock(lock, fcntl.LOCK_EX)  # two recipes may start at once
        if is_installed():
            return
        print(f"Installing pyfa's Python packages in {VENV}. This is done once.", file=sys.stderr)
        target = f"{ROOT}[{','.join(filter(None, ['cluster', extra]))}]"
        python = str(VENV / "bin/python3")
        commands = [
            [python, "-m", "pip", "install", "-q", "--prefer-binary", "-e", target],
            [
                python,
                "-m",
                "compileall",
                "-q",
                str(ROOT / "pyfa"),
            ],  # or PYTHONDONTWRITEBYTECODE slows each step
        ]
        if not (VENV / "bin/pip").exists() or not (VENV / "bin/python3").exists():
            commands.insert(0, [recent_python(), "-m", "venv", "--clear", str(VENV)])
        for command in commands:
            result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            if result.returncode != 0:
                sys.exit(f"{result.stdout}\nSetting up {VENV} failed: see above.")
        for stamp in stamps:
            stamp.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra", nargs="?", default="", choices=PROBE_MODULES, help="dev: the test tools too")
    extra = parser.parse_args().extra
    if active_python_serves(extra):
        print(Path(sys.executable).parent)
    else:
        make_venv(extra)
        print(VENV / "bin")


if __name__ == "__main__":
    main()
