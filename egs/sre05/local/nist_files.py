"""Find the audio, lists and keys of Fisher and SRE 2004 to 2006, whatever the layout of the copy."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.search import find_files
from pyfa.io.tables import Row, read_rows

SYNTHETIC_MARK = "synthetic-nist.txt"
_OPENSLR = "https://www.openslr.org/resources/10/"


class Part(NamedTuple):
    title: str
    source: str
    pattern: str  # of the path's end
    year: str = ""  # given where 2005 and 2006 use one name, and only the content tells them apart


_CORE_MODELS = r"(?:fe)?male/1conv4w\.trn"
_CORE_TRIALS = r"1conv4w-1conv4w(?:[-_]v\w+)?\.ndx"
_MODEL_ERRORS = r"model-errors?[^/]*\.txt"
_TEST_ERRORS = r"testseg-errors?[^/]*\.txt"
_PACKED_KEYS = r"sre0[456][^/]*gz"
_KEY_ENDING = r"(?![^/]*(?:description|short))[^/]*\.txt"
PARTS = {
    "fisher audio": Part("Fisher audio", "LDC2004S13, LDC2005S13", r"fe_03_\d{5}\.sph"),
    "fisher calls": Part("Fisher call tables", "LDC2004T19, LDC2005T19", r"fe_03_p[12]_calldata\.tbl"),
    "fisher sexes": Part("Fisher file tables", "LDC2004S13, LDC2005S13", r"filetable2?\.txt"),
    "sre04 audio": Part("SRE 2004 audio", "LDC2006S44", r"[tx][a-z]{3}\.sph"),
    "sre04 models": Part("SRE 2004 training lists", "LDC2006S44", r"(?:fe)?male/\d+sides?\.trn"),
    "sre04 key": Part("SRE 2004 key", f"{_OPENSLR}sre04_key.tgz", r"sre04_key[^/]*\.txt"),
    "sre04 model key": Part("SRE 2004 model map", f"{_OPENSLR}sre04_key.tgz", r"model_speaker-map[^/]*\.txt"),
    "sre05 train audio": Part("SRE 2005 training audio", "LDC2011S01", r"j[a-z]{3}\.sph"),
    "sre05 test audio": Part("SRE 2005 test audio", "LDC2011S04", r"n[a-z]{3}\.sph"),
    "sre05 models": Part("SRE 2005 1conv4w.trn", "LDC2011S01", _CORE_MODELS, "sre05"),
    "sre05 trials": Part("SRE 2005 core .ndx", "LDC2011S04", _CORE_TRIALS, "sre05"),
    "sre05 key": Part("SRE 2005 key", f"{_OPENSLR}sre05-key-v7b.txt.gz", r"sre05-key(?:-v\w+)?\.txt"),
    "sre05 model errors": Part("SRE 2005 model-errors", "NIST", _MODEL_ERRORS, "sre05"),
    "sre05 test errors": Part("SRE 2005 testseg-error", "NIST", _TEST_ERRORS, "sre05"),
    "sre06 train audio": Part("SRE 2006 training audio", "LDC2011S09", r"k[a-z]{3}\.sph"),
    "sre06 test audio": Part("SRE 2006 test audio", "LDC2011S10, LDC2012S01", r"[op][a-z]{3}\.sph"),
    "sre06 models": Part("SRE 2006 1conv4w.trn", "LDC2011S09", _CORE_MODELS, "sre06"),
    "sre06 trials": Part("SRE 2006 core .ndx", "LDC2011S10, LDC2012S01", _CORE_TRIALS, "sre06"),
    "sre06 key": Part("SRE 2006 test_seg_key", "NIST", rf"sre06_test_seg_key{_KEY_ENDING}"),
    "sre06 model key": Part("SRE 2006 model_key", "NIST", rf"sre06_model_key{_KEY_ENDING}"),
    "sre06 model errors": Part("SRE 2006 model-errors", "NIST", _MODEL_ERRORS, "sre06"),
    "sre06 test errors": Part("SRE 2006 testseg-errors", "NIST", _TEST_ERRORS, "sre06"),
}  # fmt: skip


class Line(NamedTuple):
    """A line of a list, in lower case."""

    columns: list[str]
    row: Row

    def column(self, number: int) -> str:
        """Counted from 1, as NIST's descriptions do."""
        return self.columns[number - 1]

    def fault(self, cause: str) -> UserError:
        return UserError(f"{self.row.where}: {cause}, in '{self.row.key} {self.row.value}'")


def read_lines(paths: Iterable[Path], columns: int, separator: str | None = None) -> Iterator[Line]:
    """The lines that are not comments. Each must have that many columns or more."""
    for path in paths:
        rows = [row for row in read_rows(path) if not row.key.startswith("#")]
        if not rows:
            raise UserError(f"{path}: the list is empty. Copy it again, or remove it.")
        for row in rows:
            text = f"{row.key} {row.value}".lower().partition("#")[0]
            line = Line([column.strip() for column in text.split(separator)], row)
            if len(line.columns) < columns:
                raise line.fault(f"expected at least {columns} columns")
            yield line


class Corpus:
    """The files under some folders, by the keys of PARTS."""

    def __init__(self, roots: Sequence[Path]) -> None:
        patterns = [re.escape(SYNTHETIC_MARK), _PACKED_KEYS, *(part.pattern for part in PARTS.values())]
        found = find_files(roots, rf"/(?:{'|'.join(patterns)})$")
        self.is_synthetic = any(path.name == SYNTHETIC_MARK for path in found)
        self.files = {key: _select(found, part) for key, part in PARTS.items()}
        self._audio: dict[str, list[Path]] = defaultdict(list)
        for path in found:
            if path.suffix.lower() == ".sph":
                self._audio[path.stem.lower()].append(path)

    def lines(self, key: str, columns: int, separator: str | None = None) -> Iterator[Line]:
        return read_lines(self.files[key], columns, separator)

    def has_audio(self, segment: str) -> bool:
        return segment in self._audio

    def audio(self, segment: str) -> Path:
        """Other years' evaluations use the same four-letter names, so a second file must be a copy."""
        first, *others = self._audio[segment]
        for other in others:
            if not filecmp.cmp(first, other, shallow=False):
                raise UserError(f"{first} and {other} differ. Give --corpus only the folders of this recipe.")
        return first

    def inventory(self) -> Iterator[str]:
        for key, part in PARTS.items():
            files = self.files[key]
            found = files[0].name if len(files) == 1 else f"{len(files):,} files" if files else "MISSING"
            yield f"{part.title:25} {found:27} {part.source}"


def _select(found: Sequence[Path], part: Part) -> list[Path]:
    """A part's files. Of several versions of a list, the newest."""
    pattern = re.compile(rf"/(?:{part.pattern})$", re.IGNORECASE)
    files = [
        path for path in found if pattern.search(str(path)) and (not part.year or _year(path) == part.year)
    ]
    newest = max(map(_version, files), default=None)
    return [path for path in files if _version(path) == newest]


def _version(path: Path) -> tuple[int, str]:
    match = re.search(r"[-_]v(\d+)([a-z]?)", path.name.lower())
    return (int(match[1]), match[2]) if match else (-1, "")


def _year(path: Path) -> str:
    """Only 2006 has models that begin with T, and test segments that begin with o or p."""
    is_2006 = any(re.fullmatch(r"t\d+|[op][a-z]{3}", line.column(1)) for line in read_lines([path], 1))
    return "sre06" if is_2006 else "sre05"
