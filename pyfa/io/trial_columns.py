"""The columns of a trial list or a score file, in the orders in which toolkits write them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyfa.errors import MAX_LISTED_FAULTS, UserError, raise_faults
from pyfa.io.tables import Row, read_text_blocks, shown

LABELS = {
    **dict.fromkeys(["target", "tgt", "true", "1"], True),
    **dict.fromkeys(["nontarget", "non-target", "imp", "impostor", "false", "0"], False),
}
_MOST_FIELDS = 4
_MOST_TITLE_LINES = 10
_HEADING = (
    r"(model|enrol+(ment)?|test|segment|trial|score|llr|label|key|target|path|file|utt)_?(id|type|[12])?"
)
_HEADER = re.compile(rf"(?i)({_HEADING}(\s+|$)){{2,}}")
_LIKE_A_TRIAL = re.compile(r"(?i)(utt|file|path)\S* +target\s*$|\d\s+target")
# Headings that say which column is which, in the order in which the columns are then taken.
_ROLES = "(model|enrol+(ment)?)_?(id)?", "(test|segment)_?(id)?", "score|llr", "label|key|target_?(type)?"


class _Part(NamedTuple):
    """One column of some lines. Millions of small strings would take ten times the memory."""

    places: np.ndarray  # of each line's field among the distinct ones
    joined: str  # those, a line each

    @property
    def distinct(self) -> list[str]:
        return self.joined.split("\n")


class Columns:
    """Each line that is not blank. The file is read once, in blocks, and its text is not kept."""

    def __init__(self, path: Path, expected: str) -> None:
        import pandas as pd

        self._path, self._expected = path, expected
        self._faults: dict[int, str] = {}
        self._columns: list[list[_Part]] = [[] for _ in range(_MOST_FIELDS + 1)]
        widths = []
        for text, order in _with_spaces(path):
            fields = pd.read_csv(
                io.BytesIO(b"0 1 2 3 4\n" + text.encode()),
                sep=r"\s+",
                usecols=range(_MOST_FIELDS + 1),
                index_col=False,
                dtype=object,
                na_filter=False,
                quoting=csv.QUOTE_NONE,
                skip_blank_lines=False,
            ).to_numpy()[:, order]
            fields = np.pad(fields, ((0, 0), (0, len(self._columns) - len(order))), constant_values="")
            widths.append(own := fields.astype(bool).sum(axis=1, dtype=np.int8))
            for parts, column in zip(self._columns, fields.T, strict=True):
                places, distinct = pd.factorize(column[own > 0])
                parts.append(_Part(places.astype(np.min_scalar_type(len(distinct))), "\n".join(distinct)))
        self._starts = np.cumsum([0, *(len(part.places) for part in self._columns[0])])
        every = np.concatenate(widths)
        self.line, self.widths = np.flatnonzero(every).astype(np.int32) + 1, every[every > 0]
        columns = self._columns  # and not `self`, or the parts would wait for the garbage collector
        self._fields = lru_cache(len(columns))(lambda column, block: columns[column][block].distinct)

    @property
    def usual_width(self) -> int:
        """Where there are as many lines of two widths, the greater."""
        return _MOST_FIELDS - int(
            np.bincount(self.widths, minlength=_MOST_FIELDS + 1)[_MOST_FIELDS::-1].argmax()
        )

    def _each(self, column: int, convert: Callable[[list[str]], Iterable[Any]], dtype: type) -> np.ndarray:
        values: np.ndarray = np.empty(len(self.line), dtype)
        for part, start in zip(self._columns[column], self._starts, strict=False):
            values[start : start + len(part.places)] = np.fromiter(convert(part.distinct), dtype)[part.places]
        return values

    def values(self, column: int) -> tuple[tuple[str, ...], np.ndarray]:
        """The distinct values, sorted, and each line's place among them."""
        distinct = sorted(
            {name for part in self._columns[column] if len(part.places) for name in part.distinct}
        )
        return tuple(distinct), self.places(column, distinct)

    def places(self, column: int, known: Sequence[str]) -> np.ndarray:
        """The place of each line's field among the known names, or -1."""
        place = {name: index for index, name in enumerate(known)}
        return self._each(column, lambda names: map(place.get, names, repeat(-1)), np.int32)

    def labels(self, column: int) -> np.ndarray:
        """1 for a target, 0 for a non-target, and -1 for any other text."""
        return self._each(column, lambda names: map(LABELS.get, map(str.lower, names), repeat(-1)), np.int8)

    def numbers(self, column: int) -> np.ndarray:
        """NaN for any other text."""
        return self._each(column, lambda names: map(_number, names), float)

    def field(self, index: int, column: int) -> str:
        block = int(np.searchsorted(self._starts, index, "right")) - 1
        return self._fields(column, block)[self._columns[column][block].places[index - self._starts[block]]]

    def refuse_form(self, is_wrong: np.ndarray) -> None:
        self._faults |= dict.fromkeys(np.flatnonzero(is_wrong).tolist(), "")

    def refuse(self, index: int, first_name: int, problem: str) -> None:
        trial = f"{self.field(index, first_name)} {self.field(index, first_name + 1)}"
        self._faults.setdefault(int(index), f"trial '{trial}' {problem}")

    def raise_faults(self) -> None:
        faults = sorted(self._faults)
        raise_faults(
            [*map(self._message, faults[:MAX_LISTED_FAULTS]), *[""] * len(faults[MAX_LISTED_FAULTS:])]
        )

    def _message(self, index: int) -> str:
        key, *rest = fields = [self.field(index, column) for column in range(self.widths[index])]
        problem = self._faults[index] or f"expected '{self._expected}', found '{' '.join(fields)}'"
        return f"{Row(key, ' '.join(rest), self._path, int(self.line[index])).where}: {problem}"


def _with_spaces(path: Path) -> Iterator[tuple[str, list[int]]]:
    """Without a heading, and with spaces for the separators of a CSV file. Also the columns to take."""
    first, spaces, order = "", dict[int, str](), list(range(_MOST_FIELDS + 1))
    for text in read_text_blocks(path):
        if not first and (lines := list(islice(re.finditer(r"\S.*", text), _MOST_TITLE_LINES + 1))):
            spaces = _separators(first := lines[0][0])
            if _is_heading(first):
                text, order = (
                    text.replace(first, "", 1),
                    _named_columns(first.translate(spaces).split()) or order,
                )
            elif heading := next((line for line in lines if _is_heading(line[0])), None):
                top, own = (text.count("\n", 0, line.start()) + 1 for line in (lines[0], heading))
                raise UserError(
                    f"{shown(path)}:{top}: a title or other text stands above the headings "
                    f"on line {own}. Remove it, so that the headings come first"
                )
        yield text.translate(spaces) if spaces else text, order


def _separators(line: str) -> dict[int, str]:
    is_csv = len(re.sub(r" *[,;] *", ",", line).split()) == 1
    return str.maketrans({'"': "", ";": " ", ",": "." if ";" in line else " "}) if is_csv else {}


def _is_heading(line: str) -> bool:
    line = " ".join(titles := line.translate(_separators(line)).split())
    return bool(_named_columns(titles) or (_HEADER.fullmatch(line) and not _LIKE_A_TRIAL.search(line)))


def _named_columns(titles: list[str]) -> list[int]:
    """If these are the headings of the model, the test and more. Columns of other names are passed over."""
    found = [[i for i, title in enumerate(titles) if re.fullmatch(role, title, re.I)] for role in _ROLES]
    columns = [own[0] for own in found if own]
    is_clear = all(found[:2]) and any(found[2:]) and max(map(len, found)) == 1
    return columns if is_clear and max(columns) <= _MOST_FIELDS else []


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
