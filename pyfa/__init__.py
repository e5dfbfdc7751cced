"""Classical speech modelling: speaker verification, and recognition of adults and children."""

import os

os.environ.setdefault(
    "NUMBA_CACHE_LOCATOR_CLASSES",
    "pyfa.numba_cache.Chosen,pyfa.numba_cache.InTree,pyfa.numba_cache.UserWide,pyfa.numba_cache.Temporary,"
    "IPythonCacheLocator,ZipCacheLocator",
)
