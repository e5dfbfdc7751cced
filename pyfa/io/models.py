"""Frozen dataclasses as .npz files with a format version. Nothing is ever pickled or unpickled.

The entry `pyfa` holds JSON: the version and the tree of fields. Each array is an entry of its own,
named by its place in the tree, such as `gmm.means`.
"""

import dataclasses
import json
import math
import typing
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pyfa.errors import UserError
from pyfa.io.tables import shown
from pyfa.io.tracking import note_read

FORMAT_VERSION = 1
_HEADER = "pyfa"
_ITEMS_SHOWN = 4

Model = TypeVar("Model")


def save_model(path: Path, model: object) -> None:
    """Store a dataclass of arrays, numbers, strings, None, tuples and other such dataclasses."""
    arrays: dict[str, Any] = {}
    header = json.dumps({"version": FORMAT_VERSION, "model": _encode(model, "", arrays)})
    arrays[_HEADER] = np.frombuffer(header.encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)


def load_model(path: Path, kind: type[Model], *other_kinds: type[Model]) -> Model:
    """Load a model that must be of one of these classes."""
    note_read(path)
    return read_model(path, kind, *other_kinds)


def read_model(path: Path, *kinds: type[Model]) -> Model:
    """`load_model`, without making the running step depend on the file."""
    with _as_user_error(path):
        arrays = _read_arrays(path)
        tree, wanted = _header(path, arrays)["model"], [kind.__name__ for kind in kinds]
        if tree["class"] not in wanted:
            raise UserError(f"{shown(path)}: holds a {tree['class']}, but a {' or '.join(wanted)} is needed")
        return _decode(tree, arrays, _classes_within(kinds, {}))


def stored_class(path: Path) -> str:
    with _as_user_error(path):
        return str(_header(path, _read_arrays(path, f"{_HEADER}.npy"))["model"]["class"])


def describe_model(path: Path) -> list[str]:
    """Lines that give every field of any stored model, and the shape of each array."""
    with _as_user_error(path):
        arrays = _read_arrays(path)
        header = _header(path, arrays)
        return [f"format version: {header['version']}", *_describe("holds", header["model"], arrays, "")]


def _describe(name: str, node: Any, arrays: dict[str, np.ndarray], indent: str) -> Iterator[str]:
    if isinstance(node, dict) and "class" in node:
        yield f"{indent}{name}: {node['class']}"
        for field, item in dict(node["fields"]).items():
            yield from _describe(field, item, arrays, f"{indent}  ")
    elif isinstance(node, dict):
        array = arrays[node["array"]]
        is_short = array.ndim == 1 and len(array) <= _ITEMS_SHOWN
        yield f"{indent}{name}: {array.tolist() if is_short else f'{array.dtype} {array.shape}'}"
    elif isinstance(node, list) and any(isinstance(item, dict) for item in node):
        for index, item in enumerate(node):
            yield from _describe(f"{name} {index + 1}", item, arrays, indent)
    elif isinstance(node, list) and len(node) > _ITEMS_SHOWN:
        yield f"{indent}{name}: {len(node):,} items, from {node[:_ITEMS_SHOWN]}"
    elif isinstance(node, str) and "\n" in node:
        yield f"{indent}{name}:"
        for line in node.splitlines():
            yield f"{indent}  {line if line.isprintable() else repr(line)}"
    elif node not in (None, ""):
        yield f"{indent}{name}: {node if isinstance(node, str) and node.isprintable() else repr(node)}"


def _header(path: Path, arrays: dict[str, np.ndarray]) -> Any:
    header = json.loads(arrays[_HEADER].tobytes())
    if header["version"] > FORMAT_VERSION:
        raise UserError(
            f"{shown(path)}: format version {header['version']} is newer than this pyfa reads "
            f"({FORMAT_VERSION}). Upgrade pyfa."
        )
    return header


@contextmanager
def _as_user_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{shown(path)}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"{shown(path)}: not a pyfa model, or damaged ({error})") from None


def _read_arrays(path: Path, only: str | None = None) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if f"{_HEADER}.npy" not in archive.namelist():
            raise UserError(f"{shown(path)}: not a pyfa model, since it has no entry '{_HEADER}'")
        for member in [archive.getinfo(only)] if only else archive.infolist():
            with archive.open(member) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if dtype.hasobject:
                    raise UserError(f"{shown(path)}: '{member.filename}' is a pickle, which is never loaded")
                if math.prod(shape) * dtype.itemsize > path.stat().st_size:
                    raise ValueError(f"'{member.filename}' claims the shape {shape}, larger than the file")
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file)
    return arrays


def _encode(value: object, name: str, arrays: dict[str, Any]) -> object:
    def child(item: object, key: object) -> object:
        return _encode(item, f"{name}.{key}".lstrip("."), arrays)

    if dataclasses.is_dataclass(value):
        fields = {f.name: child(getattr(value, f.name), f.name) for f in dataclasses.fields(value) if f.init}
        return {"class": type(value).__name__, "fields": fields}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[f"{name}_" if name in (_HEADER, "file") else name] = value
        return {"array": next(reversed(arrays))}
    if isinstance(value, tuple):
        return [child(item, index) for index, item in enumerate(value)]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"cannot store {name}, a {type(value).__name__}")


def _decode(node: Any, arrays: dict[str, np.ndarray], classes: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, arrays, classes) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    fields = {name: _decode(item, arrays, classes) for name, item in dict(node["fields"]).items()}
    return classes[node["class"]](**fields)


def _classes_within(hints: typing.Iterable[Any], classes: dict[str, Any]) -> dict[str, Any]:
    """The dataclasses that these types can hold: the only classes that a file may name."""
    for hint in hints:
        if not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
            _classes_within(typing.get_args(hint), classes)
        elif hint.__name__ not in classes:
            classes[hint.__name__] = hint
            _classes_within(typing.get_type_hints(hint).values(), classes)
    return classes
