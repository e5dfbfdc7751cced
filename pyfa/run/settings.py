"""Settings: conf/<task>.yaml with overlays. Its defaults fix the keys and the types.

A comment at the end of a default's line is its rule: bounds (`>= 0, <= 1`), choices (`mfcc | lfcc`),
or `path` for a file name, which is taken relative to the YAML file that gives it.
"""

import dataclasses
import difflib
import json
import math
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import decode_file, shown
from pyfa.run.paths import ROOT

Options = TypeVar("Options")

# For the defaults only: on users' files this parser gives poorer messages and can overflow its stack.
_QUICK_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class _Key(NamedTuple):
    default: Any
    kind: type  # of the value, or of a list's items
    rule: str


class Settings:
    """Values by dotted key. `read` keeps those that were asked for: they are what a step depends on."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = dict(values)
        self.read: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        """One value. A list comes as a tuple."""
        value = self.read[key] = self.values[key]
        return tuple(value) if isinstance(value, list) else value

    def options(self, section: str, kind: type[Options], **given: Any) -> Options:
        """A dataclass whose fields, but for those given, are the section's keys of the same names."""
        fields = dataclasses.fields(kind)  # type: ignore[arg-type]
        try:
            return kind(
                **{f.name: self[f"{section}.{f.name}"] for f in fields if f.name not in given}, **given
            )
        except ValueError as error:
            raise UserError(f"settings under '{section}': {error}") from None

    def as_yaml(self) -> str:
        tree: dict[str, Any] = {}
        for key, value in self.values.items():
            *sections, name = key.split(".")
            branch = tree
            for section in sections:
                branch = branch.setdefault(section, {})
            branch[name] = value
        return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def load_settings(task: str, overlays: Iterable[Path] = ()) -> Settings:
    """The defaults of `speaker` or `asr`, with each file laid over the ones before."""
    keys = _keys(task)
    values = {name: key.default for name, key in keys.items()}
    for path in overlays:
        values |= _read_overlay(path, keys)
    return Settings(values)


@cache
def _keys(task: str) -> dict[str, _Key]:
    path = ROOT / "conf" / f"{task}.yaml"
    text = decode_file(path)
    lines = text.split("\n")
    keys = {}
    for name, line, node in _leaves(_compose(text, path, _QUICK_LOADER), None):
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        kind = _default_type(items[0].value) if items else str
        rule = lines[line - 1].partition(" #")[2].strip()
        key = _Key([] if isinstance(node, yaml.SequenceNode) else None, kind, rule)
        try:
            keys[name] = key._replace(default=_convert(node, key, path))
        except ValueError as error:
            raise UserError(f"{shown(path)}:{line}: '{name}' {error}") from None
    return keys


def _default_type(text: str) -> type:
    try:
        return type(json.loads(text))
    except ValueError:
        return str


def _read_overlay(path: Path, keys: dict[str, _Key]) -> dict[str, Any]:
    sections = {name[: dot.start()] for name in keys for dot in re.finditer(r"\.", name)}
    values, faults = {}, []
    first_line: dict[str, int] = {}
    for name, line, node in _leaves(_compose(decode_file(path), path), sections):
        place = f"{shown(path)}:{line}: '{name}'"
        if name in first_line:
            faults.append(f"{place} is given twice, first on line {first_line[name]}")
        elif name in sections:
            if not isinstance(node, yaml.MappingNode) and node.value != "":
                inside = [key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")]
                faults.append(f"{place} is a section. Its keys are {', '.join(inside)}")
        elif name not in keys:
            faults.append(f"{place} is not a setting. The nearest is '{_nearest(name, [*keys, *sections])}'")
        else:
            try:
                values[name] = _convert(node, keys[name], path)
            except ValueError as error:
                faults.append(f"{place} {error}")
        first_line.setdefault(name, line)
    raise_faults(faults)
    return values


def _nearest(name: str, known: list[str]) -> str:
    """A key that lost its section or its indent is as likely as a misspelt one."""
    same_ending = [key for key in known if key.endswith(f".{name.lower()}")]
    return (same_ending or difflib.get_close_matches(name.lower(), sorted(known), n=1, cutoff=0))[0]


def _compose(text: str, path: Path, loader: Any = yaml.SafeLoader) -> yaml.MappingNode | None:
    """YAML's tree of nodes, which keeps line numbers, repeated keys and each value as it was typed."""
    try:
        root = yaml.compose(text.expandtabs(2).replace("\xa0", " "), Loader=loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". The file has tabs: indent with spaces only" if "\t" in text else ""
        raise UserError(f"{shown(path)}:{line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{shown(path)}: not valid YAML: {error}") from None
    if root is None or root.value == "":
        return None
    if not isinstance(root, yaml.MappingNode):
        line = root.start_mark.line + 1
        raise UserError(f"{shown(path)}:{line}: expected 'key: value' lines, with a space after the colon")
    return root


def _leaves(
    mapping: yaml.MappingNode | None, sections: set[str] | None, prefix: str = ""
) -> Iterator[tuple[str, int, yaml.Node]]:
    """(dotted key, line, node). An overlay, read against the known `sections`, gives those too."""
    for key, node in mapping.value if mapping else ():
        name = f"{prefix}{key.value if isinstance(key, yaml.ScalarNode) else '?'}"
        is_section = isinstance(node, yaml.MappingNode)
        if sections is not None or not is_section:
            yield name, key.start_mark.line + 1, node
        if isinstance(node, yaml.MappingNode) and (sections is None or name in sections):
            yield from _leaves(node, sections, f"{name}.")


def _convert(node: yaml.Node, key: _Key, path: Path) -> Any:
    is_list = isinstance(key.default, list)
    items = node.value if is_list and isinstance(node, yaml.SequenceNode) else [node]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        raise ValueError(f"must be {'a list, each item ' * is_list}{_TYPE_NAMES[key.kind]}")
    if not is_list:
        return _convert_scalar(node.value, key, path)
    separator = r"[\s,]+" if key.kind is str else r",?\s+"  # 0,5 may be a decimal comma
    texts = [text for item in items for text in re.split(separator, item.value) if text]
    return [_convert_scalar(text, key, path) for text in texts]


def _convert_scalar(text: str, key: _Key, path: Path) -> Any:
    if key.rule == "path":
        return os.path.abspath(path.parent / os.path.expanduser(text)) if text else ""
    if "|" in key.rule and key.kind is str:
        choices = {choice.strip().lower(): choice.strip() for choice in key.rule.split("|")}
        if text.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices.values())}, not '{text}'")
        return choices[text.lower()]
    if key.kind is str:
        return text
    value = _BOOLEANS.get(text.lower()) if key.kind is bool else _parse_number(text, key.kind)
    if value is None:
        raise ValueError(f"must be {_TYPE_NAMES[key.kind]}, not '{text}'")
    for sign, bound in re.findall(r"([<>]=?) *([-\d.e]+)", key.rule):
        if not _COMPARISONS[sign](value, float(bound)):
            raise ValueError(f"must be {key.rule.replace(',', ' and')}, not {text}")
    return value


def _parse_number(text: str, kind: type) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return kind(number) if math.isfinite(number) and kind(number) == number else None
