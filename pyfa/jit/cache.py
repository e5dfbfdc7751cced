"""Where compiled kernels are kept, when they are compiled again, and how they load.

numba watches only the file that defines a kernel, so it would run old code after an edit to a kernel
that this one calls. The locators here watch the kernel files that it imports too.
"""

import hashlib
import os
import re
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).resolve().parents[1]
_IMPORT = re.compile(r"^from pyfa([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMPILES = re.compile(r"^from (numba|pyfa\.jit)", re.MULTILINE)


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _imported_files(path: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    for module, names in _IMPORT.findall(_source(path)):
        base = _PACKAGE.joinpath(*module.split("."))
        submodules = [base / f"{name}.py" for name in re.findall(r"\w+", names)]
        for file in (base.with_suffix(".py"), base / "__init__.py", *submodules):
            if file not in found and file.is_file():
                _imported_files(file, found)
    return found


@cache
def source_stamp(path: Path) -> str:
    files = sorted(file for file in _imported_files(path, set()) if _COMPILES.search(_source(file)))
    return hashlib.sha1("".join(map(_source, files)).encode()).hexdigest()


class _WatchesImports:
    _py_file: str

    def get_source_stamp(self) -> Any:
        return source_stamp(Path(self._py_file).resolve())


class _Chosen(_WatchesImports, caching.UserProvidedCacheLocator):
    """NUMBA_CACHE_DIR, if it is set."""


class _InTree(_WatchesImports, caching.InTreeCacheLocator):
    """__pycache__ beside the source."""


class _UserWide(_WatchesImports, caching.UserWideCacheLocator):
    """The user's cache folder, where the package is read-only."""


class _Temporary(_UserWide):
    """A private temporary folder, where the home folder is read-only too."""

    def get_cache_path(self) -> str:
        root = Path(tempfile.gettempdir(), f"pyfa-kernels-{os.getuid()}")
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():
            raise PermissionError(f"{root} belongs to another user")
        return str(root / self.get_suitable_cache_subpath(self._py_file))


class _Stored(caching.CompileResultCacheImpl):
    _locator_classes = (_Chosen, _InTree, _UserWide, _Temporary)  # type: ignore[assignment]


class KernelCache(caching.FunctionCache):
    _impl_class = _Stored

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler, which is half of a step's start-up."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
