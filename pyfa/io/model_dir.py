"""A MODEL: a folder with model.npz, or such a file, of any format version."""

import os
from pathlib import Path
from typing import Any

from pyfa.errors import UserError
from pyfa.io import format1
from pyfa.io.layout import NAMES
from pyfa.io.models import read_stored
from pyfa.io.tables import shown

MODEL_FILE = "model.npz"


def model_file(path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    if not folder.is_dir():
        return folder
    others = [file for file in folder.glob("[!.]*.npz") if file.name != "plda.npz"]  # as format 1 named them
    return others[0] if len(others) == 1 else folder / MODEL_FILE


def model_name(path: Path) -> str:
    file = model_file(os.path.abspath(path))
    if file.name == MODEL_FILE:
        return file.parent.name
    methods = file.parent.parent.name  # format 1 kept sw2+sp as +sp/sw/sw2.npz
    return file.stem + methods if methods.startswith("+") else file.stem


def read_whole(path: str | os.PathLike[str], *kinds: type) -> tuple[Any, dict[str, Any]]:
    """The model, which must be of one of these kinds if any are given, and the options that it keeps."""
    file = model_file(path)
    model, header = read_stored(file)
    options = header.get("options", {})
    if header["version"] == 1:
        model, options = format1.upgrade(file, model, header)
    if kinds and not isinstance(model, kinds):
        held, wanted = NAMES.get(type(model), "part"), " or a ".join(NAMES[kind] for kind in kinds)
        raise UserError(f"{shown(file)}: holds a {held}, but a {wanted} is needed")
    return model, options
