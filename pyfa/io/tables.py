"""Text tables, one `key value` a line, read as editors save them and with line numbers for errors."""

import gzip
import io
import itertools
import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import webencodings

from pyfa.errors import UserError, raise_faults
from pyfa.io.tracking import exists, note_read

logger = logging.getLogger(__name__)

# In a folder of imported tables, this file names the folder that they came from.
ORIGIN_FILE = ".origin"
MAX_TEXT_BYTES, _BLOCK_BYTES = 2**31, 2**22
_ANY_PACKING_BYTES, _MOST_PACKING = 2**26, 300
_SAVE_AS = "Save the file as UTF-8 (in Excel: CSV UTF-8)."

# Gives the name to write a file under, as a step's `output` does.
Output = Callable[[Path], Path]


def shown(path: str | Path) -> str:
    """A path as a message gives it: short where it lies under the current folder."""
    absolute = Path(os.path.abspath(path))
    here = Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)


class Row(NamedTuple):
    """A line that is not blank: its first field, the rest, and its place."""

    key: str
    value: str
    path: Path
    line: int

    @property
    def fields(self) -> list[str]:
        """The fields after the key."""
        return self.value.split()

    @property
    def where(self) -> str:
        """`file:line`. For an imported table, the place in the user's own file."""
        originals = original_rows(self.path).get(self.key, [])
        row = next((r for r in originals if r.fields == self.fields), originals[0] if originals else self)
        return f"{shown(row.path)}:{row.line}"


def read_bytes(path: Path) -> bytes:
    """Unpacked, if the file is gzipped. Not tracked."""
    content = io.BytesIO()
    content.writelines(_byte_blocks(path))
    return content.getvalue()


def _byte_blocks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            _require_size(os.fstat(file.fileno()).st_size, path)
            source, size = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file, 0
            while block := source.read(_BLOCK_BYTES):
                _require_size(size := size + len(block), path)
                if size > _ANY_PACKING_BYTES and file.seekable() and size > _MOST_PACKING * file.tell():
                    raise UserError(
                        f"{shown(path)}: it unpacks to over {_MOST_PACKING} times its size, which is past "
                        "the limit for gzipped text. If it is sound, unpack it first"
                    )
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{shown(path)}: the gzip file is cut short or damaged") from None
    except OSError as error:
        raise UserError(f"{shown(path)}: {error.strerror}") from None


def _require_size(size: int, path: Path) -> None:
    if size > MAX_TEXT_BYTES:
        raise UserError(f"{shown(path)}: past the limit of {MAX_TEXT_BYTES / 2**30:g} GB for a text file")


def decode_text(content: bytes, path: Path) -> str:
    return "".join(_decoded([content], path))


def _decoded(blocks: Iterable[bytes], path: Path) -> Iterator[str]:
    """UTF-8, or UTF-16 with a byte-order mark. Lines come to end in \\n, and marks within the text go."""
    decoder, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    try:
        for part in itertools.chain(webencodings.iter_decode(blocks, "utf-8", errors="strict")[0], [""]):
            text = decoder.decode(part, final=not part).replace("\ufeff", "")
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise UserError(f"{shown(path)}:{line}: not UTF-8 text (it holds a zero byte). {_SAVE_AS}")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise UserError(f"{shown(path)}:{line}: not UTF-8 text. {_SAVE_AS}") from None


def read_text_blocks(path: Path) -> Iterator[str]:
    """A large file's text, some whole lines at a time."""
    note_read(path, by_content=True)
    rest: list[str] = []
    for text in _decoded(_byte_blocks(path), path):
        whole, end, begun = text.rpartition("\n")
        if end:
            yield "".join([*rest, whole, end])
            rest = []
        rest.append(begun)
    yield "".join(rest)


def decode_file(path: Path) -> str:
    """Not tracked."""
    return decode_text(read_bytes(path), path)


def read_text(path: Path) -> str:
    note_read(path, by_content=True)
    return decode_file(path)


def read_remarks(path: Path) -> list[str]:
    """The lines of an optional file such as data/description or data/notes."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()] if exists(path) else []


def read_rows(path: Path) -> Iterator[Row]:
    """Every line that is not blank, in the file's order."""
    return _split_rows(read_text(path), path)


def read_table(path: Path, faults: list[str] | None = None) -> dict[str, Row]:
    """Rows by their unique keys, sorted. Duplicates are raised, or added to `faults` if that is given."""
    rows: dict[str, Row] = {}
    found = [] if faults is None else faults
    for row in read_rows(path):
        first = rows.setdefault(row.key, row)
        if first is not row:
            found.append(f"{shown(path)}:{row.line}: duplicate id '{row.key}', first on line {first.line}")
    if faults is None:
        raise_faults(found)
    return dict(sorted(rows.items()))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Write `key value` lines in Kaldi's order. A list or tuple is joined with spaces."""

    def line(key: str) -> str:
        value = table[key]
        fields = value if isinstance(value, list | tuple) else [value]
        return " ".join([key, *map(str, fields)]).rstrip(" ")

    write_lines(path, map(line, sorted(table)))


def _split_rows(text: str, path: Path) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), start=1):
        if parts := line.split(None, 1):
            yield Row(parts[0], parts[1].rstrip() if len(parts) == 2 else "", path, number)


@lru_cache(maxsize=8)
def original_rows(copy: Path) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    try:
        original = Path(decode_file(copy.with_name(ORIGIN_FILE)).rstrip("\n")) / copy.name
        for row in _split_rows(decode_file(original), original):
            rows.setdefault(row.key, []).append(row)
    except UserError:
        pass  # not imported, or made by the import itself: the copy is the place to name
    return rows


def set_aside(path: str | Path, why: str) -> None:
    """Keep a file that is about to be replaced."""
    backup = next(
        name for number in itertools.count(1) if not os.path.lexists(name := f"{path}.edited{number}")
    )
    os.rename(path, backup)
    logger.warning("%s %s. That version is kept as %s", shown(path), why, shown(backup))


def _partials_in(folder: Path) -> dict[str, list[Path]]:
    """By the name of the file that each was to become."""
    found: dict[str, list[Path]] = {}
    for partial in folder.glob(".*.[0-9]*.partial"):
        found.setdefault(partial.name[1:].rsplit(".", 2)[0], []).append(partial)
    return found


def _remove_abandoned(partials: Iterable[Path]) -> None:
    """Those of processes that were killed."""
    for partial in partials:
        try:
            os.kill(int(partial.suffixes[-2][1:]), 0)
        except ProcessLookupError:
            partial.unlink(missing_ok=True)
        except (PermissionError, ValueError, OverflowError):
            pass  # another user's process, or not our file


@contextmanager
def write_whole() -> Iterator[Output]:
    """Outside a step: files get their names only once all of them are written."""
    temporary: dict[Path, Path] = {}
    partials_in = cache(_partials_in)  # a folder may get thousands of files

    def output(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(partials_in(path.parent).get(path.name, ()))
        return temporary.setdefault(path, path.with_name(f".{path.name}.{os.getpid()}.partial"))

    try:
        yield output
        for path, written in temporary.items():
            written.replace(path)
    finally:
        for written in temporary.values():
            written.unlink(missing_ok=True)
