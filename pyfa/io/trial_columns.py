"""The columns of a trial list or a score file, in the orders in which toolkits write them."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from pyfa.errors import MAX_LISTED_FAULTS, raise_faults
from pyfa.io.tables import Row, read_text

LABELS = {
    **dict.fromkeys(["target", "tgt", "true", "1"], True),
    **dict.fromkeys(["nontarget", "non-target", "imp", "impostor", "false", "0"], False),
}
_MOST_FIELDS = 4
_HEADING = (
    r"(model|enrol+(ment)?|test|segment|trial|score|llr|label|key|target|path|file|utt)_?(id|type|[12])?"
)
_HEADER = re.compile(rf"(?i)({_HEADING}(\s+|$)){{2,}}")


class Columns:
    """Each line that is not blank. A field is held as an index into its column's distinct values."""

    def __init__(self, path: Path, expected: str) -> None:
        import pandas as pd

        self._path, self._expected = path, expected
        self._faults: dict[int, str] = {}
        text = read_text(path)
        first = next(iter(re.findall(r"\S.*", text[:100_000])), "")
        if len(re.sub(r"[,;] ?", ",", first).split()) == 1:  # CSV
            text, first = (own.replace('"', "").replace(",", " ").replace(";", " ") for own in (text, first))
        if _HEADER.fullmatch(first.strip()) and not re.search(
            r"(?i)(utt|file|path)\S* +target\s*$|\d\s+target", first
        ):
            text = text.replace(first, "", 1)
        self._text = text
        table = pd.read_csv(
            io.BytesIO(b"0 1 2 3 4\n" + text.encode()),
            sep=r"\s+",
            usecols=range(_MOST_FIELDS + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            quoting=csv.QUOTE_NONE,
            skip_blank_lines=False,
        )
        fields = table.to_numpy()
        widths = (fields != "").sum(axis=1, dtype=np.int8)
        self.line = np.flatnonzero(widths).astype(np.int32) + 1
        self.widths = widths[widths > 0]
        self._columns = [pd.factorize(column[widths > 0]) for column in fields.T[:_MOST_FIELDS]]

    @property
    def usual_width(self) -> int:
        """Where there are as many lines of two widths, the greater."""
        return _MOST_FIELDS - int(
            np.bincount(self.widths, minlength=_MOST_FIELDS + 1)[_MOST_FIELDS::-1].argmax()
        )

    def values(self, column: int) -> tuple[tuple[str, ...], np.ndarray]:
        """The distinct values, sorted, and each line's place among them."""
        places, distinct = self._columns[column]
        order = np.argsort(distinct)
        return tuple(distinct[order]), np.argsort(order)[places]

    def places(self, column: int, known: Sequence[str]) -> np.ndarray:
        """The place of each line's field among the known names, or -1."""
        (places, distinct), place = self._columns[column], {name: index for index, name in enumerate(known)}
        return np.fromiter(map(place.get, distinct, repeat(-1)), np.intp, len(distinct))[places]

    def labels(self, column: int) -> np.ndarray:
        """1 for a target, 0 for a non-target, and -1 for any other text."""
        places, distinct = self._columns[column]
        return np.array([LABELS.get(text.lower(), -1) for text in distinct], np.int8)[places]

    def numbers(self, column: int) -> np.ndarray:
        """NaN for any other text."""
        places, distinct = self._columns[column]
        return np.fromiter(map(_number, distinct), float, len(distinct))[places]

    def field(self, index: int, column: int) -> str:
        places, distinct = self._columns[column]
        return distinct[places[index]]

    def refuse_form(self, is_wrong: np.ndarray) -> None:
        self._faults |= dict.fromkeys(self.line[is_wrong].tolist(), "")

    def refuse(self, index: int, first_name: int, problem: str) -> None:
        trial = f"{self.field(index, first_name)} {self.field(index, first_name + 1)}"
        self._faults.setdefault(int(self.line[index]), f"trial '{trial}' {problem}")

    def raise_faults(self) -> None:
        lines = self._text.split("\n") if self._faults else []
        faults: list[str] = []
        for number, problem in sorted(self._faults.items()):
            key, *rest = fields = lines[number - 1].split() or [""]
            problem = problem or f"expected '{self._expected}', found '{' '.join(fields)}'"
            row = Row(key, " ".join(rest), self._path, number)
            faults.append(f"{row.where}: {problem}" if len(faults) < MAX_LISTED_FAULTS else "")
        raise_faults(faults)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
