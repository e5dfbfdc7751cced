"""Classical speech modelling: speaker verification, and recognition of adults and children."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pyfa import errors as errors

if TYPE_CHECKING:
    from pyfa.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # Every step imports this file, so the estimators are imported only when one is asked for.
    if name[0].isupper() or name in (
        "load",
        "align_folder",
        "detection_errors",
        "ratio_figures",
        "word_error_rate",
        "__all__",
    ):
        api = import_module("pyfa.api")
        if hasattr(api, name):
            return getattr(api, name)
    raise AttributeError(f"module 'pyfa' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *import_module("pyfa.api").__all__])
