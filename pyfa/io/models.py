"""Frozen dataclasses as .npz files with a format version. Nothing is ever pickled or unpickled.

The entry `pyfa` holds JSON: the version, the tree of fields and the options. Each array is an entry of its
own, named by its place in the tree. layout.py names pyfa's own parts. Other classes keep their names.
"""

import dataclasses
import json
import math
import typing
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from pyfa.errors import UserError
from pyfa.io.layout import FORMAT_1_NAMES, NAMES, PARTS
from pyfa.io.tables import shown
from pyfa.io.tracking import note_read

FORMAT_VERSION = 2
_HEADER = "pyfa"
_ITEMS_SHOWN, _LINES_SHOWN = 4, 20

Model = TypeVar("Model")


def save_model(path: Path, model: object, options: Mapping[str, Any] | None = None) -> None:
    """Store a dataclass of arrays, numbers, strings, None, tuples, dicts and other such dataclasses."""
    arrays: dict[str, Any] = {}
    header = {
        "version": FORMAT_VERSION,
        "model": _encode(model, "", arrays),
        "options": dict(sorted((options or {}).items())),
    }
    arrays[_HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)


def load_model(path: Path, kind: type[Model], *other_kinds: type[Model]) -> Model:
    """Load a model that must be of one of these classes."""
    note_read(path)
    return read_model(path, kind, *other_kinds)


def read_model(path: Path, *kinds: type[Model]) -> Model:
    """`load_model`, without making the running step depend on the file."""
    model, header = _read(path, _classes_within(kinds, {}))
    if not isinstance(model, kinds):
        wanted = " or ".join(NAMES.get(kind, kind.__name__) for kind in kinds)
        raise UserError(f"{shown(path)}: holds a {header['model']['class']}, but a {wanted} is needed")
    return model


def read_stored(path: Path) -> tuple[Any, dict[str, Any]]:
    """Whatever the file holds, and its header. A part that layout.py does not name comes as a namespace."""
    note_read(path)
    return _read(path, {})


def _read(path: Path, classes: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    with _as_user_error(path):
        arrays = _read_arrays(path)
        header = _header(path, arrays)
        return _decode(header["model"], arrays, classes, header["version"]), header


def describe_model(path: Path) -> list[str]:
    """Lines that give every field of any stored model, the shape of each array, and the options."""
    with _as_user_error(path):
        arrays = _read_arrays(path)
        header = _header(path, arrays)
        parts = {"holds": header["model"], "options": {"table": header.get("options", {})}}
        return [
            f"format version: {header['version']}",
            *(line for own in parts.items() for line in _describe(*own, arrays, "")),
        ]


def _describe(name: str, node: Any, arrays: dict[str, np.ndarray], indent: str) -> Iterator[str]:
    if isinstance(node, dict) and "array" not in node:
        yield f"{indent}{name}: {node.get('class', '')}".rstrip()
        for field, item in dict(node["fields" if "class" in node else "table"]).items():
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
    elif isinstance(node, str) and node.count("\n") >= _LINES_SHOWN:
        yield f"{indent}{name}: {len(node.splitlines()):,} lines"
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


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if f"{_HEADER}.npy" not in archive.namelist():
            raise UserError(f"{shown(path)}: not a pyfa model, since it has no entry '{_HEADER}'")
        for member in archive.infolist():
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
        own, part = [f.name for f in dataclasses.fields(value) if f.init], NAMES.get(type(value))
        names = zip(PARTS[part][1].split() if part else own, own, strict=True)
        fields = {stored: child(getattr(value, field), stored) for stored, field in names}
        return {"class": part or type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"table": {key: child(item, key) for key, item in sorted(value.items())}}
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


def _decode(node: Any, arrays: dict[str, np.ndarray], classes: dict[str, Any], version: int) -> Any:
    if isinstance(node, list):
        is_plain = {dict, list}.isdisjoint(map(type, node))  # such as a lexicon's words
        return tuple(node if is_plain else (_decode(item, arrays, classes, version) for item in node))
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    items = dict(node["fields" if "class" in node else "table"])
    fields = {name: _decode(item, arrays, classes, version) for name, item in items.items()}
    if "class" not in node:
        return fields
    if part := PARTS.get(FORMAT_1_NAMES.get(node["class"], "") if version == 1 else node["class"]):
        return part[0](*(fields[name] for name in part[1].split()))
    return classes.get(node["class"], SimpleNamespace)(**fields)


def _classes_within(hints: typing.Iterable[Any], classes: dict[str, Any]) -> dict[str, Any]:
    """The dataclasses that these types can hold: the only classes that a file may name."""
    for hint in hints:
        if not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
            _classes_within(typing.get_args(hint), classes)
        elif hint.__name__ not in classes:
            classes[hint.__name__] = hint
            _classes_within(typing.get_type_hints(hint).values(), classes)
    return classes
