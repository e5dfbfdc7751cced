"""Classical speech modelling: speaker verification, and recognition of adults and children."""

import os
from typing import Any

from pyfa import errors

__all__ = ["errors", "load"]


def load(path: str | os.PathLike[str]) -> Any:
    """The Verifier or Transcriber that a run exported as exp/model.npz. Bad input raises UserError."""
    from pyfa.pipeline.exported import load_exported  # every step imports this file, so it stays light

    return load_exported(path)
