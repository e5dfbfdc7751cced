"""What a setting may hold, and how a typed value becomes that."""

import math
import operator
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

_SIGNS: dict[Any, str] = {operator.ge: ">=", operator.le: "<=", operator.gt: ">", operator.lt: "<"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}


class Rule(NamedTuple):
    kind: type  # of the value, or of a list's items
    bounds: tuple[tuple[Callable[[float, float], bool], float], ...] = ()
    choices: tuple[str, ...] = ()
    is_list: bool = False

    def convert(self, value: Any, folder: Path = Path()) -> Any:
        """Raises ValueError. A relative path starts from `folder`."""
        items = list(value) if self.is_list and isinstance(value, list | tuple | range) else [value]
        if any(item is None or isinstance(item, list | tuple | dict) for item in items):
            raise ValueError(f"must be {'a list, each ' if self.is_list else ''}{_TYPE_NAMES[self.kind]}")
        if not self.is_list:
            return self._one(str(value), folder)
        separator = r"[\s,]+" if self.kind is str else r",?\s+"  # 0,5 may be a decimal comma
        return [self._one(text, folder) for item in items for text in re.split(separator, str(item)) if text]

    def _one(self, text: str, folder: Path) -> Any:
        if self.kind is Path:
            return os.path.abspath(folder / os.path.expanduser(text)) if text else ""
        if self.kind is str:
            matches = [choice for choice in self.choices or [text] if choice.lower() == text.lower()]
            if not matches:
                raise ValueError(f"must be one of {', '.join(self.choices)}, not '{text}'")
            return matches[0]
        value = _BOOLEANS.get(text.lower()) if self.kind is bool else _parse_number(text, self.kind)
        if self.kind is int and re.fullmatch(r"[-+]?[1-9]\d{0,2}\.000", text):
            raise ValueError(f"is ambiguous: write {value} or {text.replace('.', '')}, not {text}")
        if value is None:
            raise ValueError(f"must be {_TYPE_NAMES[self.kind]}, not '{text}'")
        if not all(holds(value, bound) for holds, bound in self.bounds):
            limits = " and ".join(f"{_SIGNS[holds]} {bound}" for holds, bound in self.bounds)
            raise ValueError(f"must be {limits}, not {text}")
        return value


def _parse_number(text: str, kind: type) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return kind(number) if math.isfinite(number) and kind(number) == number else None


def real(
    least: float | None = None,
    most: float | None = None,
    *,
    above: float | None = None,
    below: float | None = None,
) -> Rule:
    bounds = (operator.ge, least), (operator.gt, above), (operator.le, most), (operator.lt, below)
    return Rule(float, tuple((holds, bound) for holds, bound in bounds if bound is not None))


def whole(least: int, most: int | None = None) -> Rule:
    return real(least, most)._replace(kind=int)


def one_of(*choices: str) -> Rule:
    return Rule(str, choices=choices)


def many(rule: Rule) -> Rule:
    return rule._replace(is_list=True)
