"""Read conf/<task>.yaml, and the files that users lay over it."""

import difflib
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import decode_file, shown
from pyfa.paths import ROOT
from pyfa.settings.schema import RULES

# For the defaults only: on users' files this parser gives poorer messages and can overflow its stack.
_QUICK_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def defaults(task: str) -> dict[str, Any]:
    path = ROOT / "conf" / f"{task}.yaml"
    root: Any = yaml.compose(decode_file(path), _QUICK_LOADER)
    return _values(root, path, task)


def read_overlay(path: Path, task: str) -> dict[str, Any]:
    return _parse(decode_file(path), path.absolute(), task)


def task_of(path: Path) -> str | None:
    """The task whose settings a file holds, if its sections tell."""
    root = _compose(decode_file(path), path)
    named = {str(key.value).partition(".")[0] for key, _ in root.value} if root else set()
    asr, speaker = ({key.partition(".")[0] for key in RULES[task]} for task in ("asr", "speaker"))
    return "speaker" if named & (speaker - asr) else "asr" if named & (asr - speaker) else None


@lru_cache(maxsize=16)  # every step of a run reads the same file
def _parse(text: str, path: Path, task: str) -> dict[str, Any]:
    return _values(_compose(text, path), path, task)


def _values(root: yaml.MappingNode | None, path: Path, task: str) -> dict[str, Any]:
    rules = RULES[task]
    sections = {name[: dot.start()] for name in rules for dot in re.finditer(r"\.", name)}
    values, faults = {}, []
    first_line: dict[str, int] = {}
    for name, line, node in _entries(root, sections):
        try:
            if name in first_line:
                raise ValueError(f"is given twice, first on line {first_line[name]}")
            first_line[name] = line
            if name in rules:
                if rules[name].kind in (int, float):
                    _refuse_decimal_commas(node)
                values[name] = rules[name].convert(_as_typed(node), path.parent)
            elif name not in sections:
                raise ValueError(f"is not a setting. The nearest is '{nearest(name, [*rules, *sections])}'")
            elif not isinstance(node, yaml.MappingNode) and node.value != "":
                inside = [key.removeprefix(f"{name}.") for key in rules if key.startswith(f"{name}.")]
                raise ValueError(f"is a section. Its keys are {', '.join(inside)}")
        except ValueError as error:
            faults.append(f"{shown(path)}:{line}: '{name}' {error}")
    raise_faults(faults)
    return values


def _refuse_decimal_commas(node: yaml.Node) -> None:
    """In [0,5, 20,5] only the spaces tell the two kinds of comma apart, and in [0,05] only the zero."""
    items = node.value if isinstance(node, yaml.SequenceNode) and node.flow_style else []
    typed = "".join(
        f"{own.value}{',' if after.start_mark.index == own.end_mark.index + 1 else ' '}"
        for own, after in pairwise([*items, *items[-1:]])
    ).strip()
    if doubtful := re.search(r"-?\d+,\d+" if " " in typed else r"-?\d+,0\d+", typed):
        raise ValueError(f"is ambiguous at {doubtful[0]}: write a decimal point, or a space after each comma")


def _as_typed(node: yaml.Node) -> Any:
    """Text, or a list of texts. Anything deeper is None, which no rule takes."""
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else None for item in node.value]
    return node.value if isinstance(node, yaml.ScalarNode) else None


def nearest(name: str, known: list[str]) -> str:
    """A key that lost its section or its indent is as likely as a misspelt one."""
    same_ending = [key for key in known if key.endswith(f".{name.lower()}")]
    return (same_ending or difflib.get_close_matches(name.lower(), sorted(known), n=1, cutoff=0))[0]


def _compose(text: str, path: Path) -> yaml.MappingNode | None:
    """YAML's tree of nodes, which keeps line numbers, repeated keys and each value as it was typed."""
    try:
        root = yaml.compose(text.expandtabs(2).replace("\xa0", " "), Loader=yaml.SafeLoader)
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


def _entries(
    mapping: yaml.MappingNode | None, sections: set[str], prefix: str = ""
) -> Iterator[tuple[str, int, yaml.Node]]:
    """(dotted key, line, node) of each section and setting."""
    for key, node in mapping.value if mapping else ():
        name = f"{prefix}{key.value if isinstance(key, yaml.ScalarNode) else '?'}"
        yield name, key.start_mark.line + 1, node
        if isinstance(node, yaml.MappingNode) and name in sections:
            yield from _entries(node, sections, f"{name}.")
