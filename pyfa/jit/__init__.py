"""How the inner loops are compiled: numba, with the options and the cache that all of them share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from pyfa.jit.cache import KernelCache
from pyfa.jit.compiler import KernelCompiler

# Indexing with an unsigned number spares numba its test for counting from the end.
unsigned: Any = np.uint32
_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's njit with a cache on disk. By default it releases the GIL, and divides as numpy does."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(pipeline_class=KernelCompiler, **_DEFAULTS | options)(function)
        dispatcher._cache = KernelCache(function)
        return dispatcher

    return decorate


# These allocate nothing, so they do without reference counts, which are atomic and slow in inner loops.
kernel = compiled(_nrt=False)
# A subroutine must be optimised before it is cached. Until then it calls the vector operators by names that
# another process may have given to different ones.
subroutine = compiled(_nrt=False, no_cpython_wrapper=True)  # only kernels call it; it compiles faster
inlined = compiled(_nrt=False, no_cpython_wrapper=True, forceinline=True)
