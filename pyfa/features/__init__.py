"""The front end: cepstra, deltas, speech detection, normalisation and resampling."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pyfa.features.options import FeatureOptions, Unusable, VadOptions

if TYPE_CHECKING:
    from pyfa.features.front_end import extract, finish, normalise
    from pyfa.features.resampling import resample
    from pyfa.features.vad import speech_frames, speech_threshold

__all__ = [
    "FeatureOptions",
    "Unusable",
    "VadOptions",
    "extract",
    "finish",
    "normalise",
    "resample",
    "speech_frames",
    "speech_threshold",
]

_MODULE_OF = {
    "extract": "front_end",
    "finish": "front_end",
    "normalise": "front_end",
    "resample": "resampling",
    "speech_frames": "vad",
    "speech_threshold": "vad",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that reading the options does not load numba.
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name))
