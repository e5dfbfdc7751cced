"""Open the model that a run exported."""

import os
from pathlib import Path
from typing import Any

from pyfa.errors import UserError
from pyfa.io.models import read_model, stored_class
from pyfa.io.tables import shown

_USES = {"Verifier": "pyfa verify", "Transcriber": "pyfa transcribe"}


def load_exported(file: str | os.PathLike[str], wanted: str | None = None) -> Any:
    path = Path(file)
    kind = stored_class(path)
    if kind not in _USES:
        raise UserError(
            f"{shown(path)}: holds a {kind}, which is only part of a system. Use the run's exp/model.npz"
        )
    if wanted not in (None, kind):
        raise UserError(f"{shown(path)}: holds a {kind}, which is for `{_USES[kind]}`")
    if kind == "Verifier":
        from pyfa.pipeline.speaker.verifier import Verifier

        return read_model(path, Verifier)
    from pyfa.pipeline.asr.transcriber import Transcriber

    return read_model(path, Transcriber)
