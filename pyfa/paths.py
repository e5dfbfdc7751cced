"""Where the package's own files are, and which of them a file's code depends on."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

# The folder that holds conf/, docs/, egs/, steps/ and utils/: inside the package once it is installed.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent

_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


@cache
def code_digest(path: Path) -> str:
    """Of a file and all that it imports from pyfa or from beside it, as this process first saw them."""
    found, pending = {path}, [path]
    while pending:
        new = _read(pending.pop())[1] - found
        found |= new
        pending += new
    return hashlib.sha1("".join(sorted(_read(file)[0] for file in found)).encode()).hexdigest()


@cache
def _read(path: Path) -> tuple[str, set[Path]]:
    """A file's digest, and the files that it imports, with any weights that have its name."""
    source, files = path.read_bytes(), {path.with_suffix(".npz")}
    for package, names, plain in _IMPORT.findall(source.decode(errors="replace")):
        parts = (package or plain).split(".")
        base = (PACKAGE.parent if parts[0] == "pyfa" else path.parent).joinpath(*parts)
        if not base.is_dir():
            files.add(base.with_suffix(".py"))
            continue
        for name in re.findall(r"(\w+)(?: as \w+)?", names) or ["__init__"]:
            choices = base / f"{name}.py", base / name / "__init__.py"
            files.add(next(filter(Path.is_file, choices), base / "__init__.py"))
    return hashlib.sha1(source).hexdigest(), set(filter(Path.is_file, files))
