"""Where compiled kernels are kept, when they are compiled again, and how they load.

numba watches only the file that defines a kernel, and reuses the names of its cache files, so it could run
old code. Here each name holds a digest of that file and of all that it imports. This builds on private parts
of numba, so pyproject.toml allows only the versions that it was tested on.
"""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from pyfa.paths import code_digest


class _WatchesImports:
    _py_file: str

    def get_source_stamp(self) -> Any:
        return code_digest(Path(self._py_file).resolve())[:16]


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

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        name = super().get_filename_base(fullname, abiflags)
        return f"{fullname}@{self.locator.get_source_stamp()}@{name.removeprefix(fullname)}"

    def reduce(self, cres: Any) -> Any:
        """Without the empty environments of numba's own functions, each of which would import its module."""
        *parts, environments = super().reduce(cres)
        return *parts, tuple(own for own in environments if own.consts or _is_ours(own))


def _is_ours(environment: Any) -> bool:
    return not environment.globals["__name__"].startswith("numba.")


class _Files(caching.IndexDataCacheFile):
    """One file for each signature, processor and numba, named by them.

    numba numbers its files through an index, so two processes that compile at once can swap their code.
    """

    def _name_of(self, key: Any) -> str:
        digest = hashlib.sha1(repr((self._version, key)).encode()).hexdigest()
        return self._data_name(int(digest[:15], 16))

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name_of(key), data)

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError):
            return self._load_data(self._name_of(key))


class KernelCache(caching.FunctionCache):
    _impl_class = _Stored

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler, which is half of a step's start-up."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        """A full disk costs only the time to compile again."""
        function, stamp, _ = self._impl.filename_base.split("@")
        with contextlib.suppress(OSError):
            for file in Path(self.cache_path).glob(f"{function}@*"):
                if f"@{stamp}@" not in file.name:
                    file.unlink()
            super().save_overload(sig, data)
