"""Kaldi archives (ark) and the places in them that scp files name.

This is the only module that imports kaldiio, and it hands kaldiio nothing but compressed matrices
whose headers are already checked: kaldiio's own readers unpickle entries and run commands.
"""

import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from kaldiio.matio import read_matrix_or_vector

from pyfa.errors import UserError
from pyfa.io import kaldi_objects
from pyfa.io.kaldi_objects import BINARY_MARK, MAX_HEADER_BYTES, BadObject, Header
from pyfa.io.tables import Output, read_table
from pyfa.io.tracking import note_read

MAX_OPEN_FILES = 16
_TEXT_CHUNK_BYTES = 2**16
_WRITE_BUFFER_BYTES = 2**17
_LONGEST_KEY = 4096
_KEY = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\S+)[ \t]")
_LOCATION = re.compile(r"(.+?)(?::([0-9]{1,18}))?(\[[0-9:, ]*\])?")
_RANGE = re.compile(r"\[(?:(\d+):(\d+)|:)(?:,(?:(\d+):(\d+)|:))?\]")
_ROWS_PAST_END = 3  # Kaldi allows a range these, for the rounding of times


class Entry(NamedTuple):
    key: str
    path: str
    offset: int  # 0 for a file that holds one object and no key
    part: str = ""  # a range of rows and perhaps columns, such as [0:9], whose ends are included

    @property
    def location(self) -> str:
        """As an scp file gives it."""
        return f"{self.path}:{self.offset}{self.part}"

    def ranges(self, shape: tuple[int, ...]) -> list[range]:
        """The indices that it takes along each axis of the stored object."""
        found = _RANGE.fullmatch(self.part or "[:]")
        if not found or (found[3] and len(shape) < 2):
            raise BadObject(f"expected a range such as [0:9] or [0:9,0:12], found {self.part}")
        ranges = []
        for size, first, last, slack in zip(
            shape, found.group(1, 3), found.group(2, 4), (_ROWS_PAST_END, 0), strict=False
        ):
            if first and not (int(first) < size and int(first) <= int(last) < size + slack):
                raise BadObject(f"the range {self.part} is outside its shape, {shape}")
            ranges.append(range(int(first), min(int(last) + 1, size)) if first else range(size))
        return ranges


Item = Entry | np.ndarray  # an array, in an archive or in memory


def parse_location(key: str, value: str) -> Entry:
    """Parse an scp value: "file.ark:offset", or the name of a file that holds one object."""
    value = value.strip()
    if not value or value.endswith("|") or value.startswith("|") or value == "-":
        raise UserError(
            f"'{value}' is not a place in an archive. Commands are not run here: write file.ark:offset"
        )
    match = _LOCATION.fullmatch(value)
    assert match
    return Entry(key, match[1], int(match[2] or 0), (match[3] or "").replace(" ", ""))


def read_scp(path: Path) -> dict[str, Entry]:
    """Id -> its place in an archive. The running step depends on the archives too."""
    entries = {}
    for key, row in read_table(path).items():
        try:
            entries[key] = parse_location(key, row.value)
        except UserError as error:
            raise UserError(f"{row.where}: '{key}': {error}") from None
    found = {name: _moved_with(path, name) for name in sorted({entry.path for entry in entries.values()})}
    for archive in found.values():
        note_read(archive)
    return {key: Entry(key, found[name], offset, part) for key, name, offset, part in entries.values()}


def index_archive(path: Path) -> dict[str, Entry]:
    """Id -> its place, for an archive that comes without an scp file."""
    note_read(path)
    entries: dict[str, Entry] = {}
    with _Reader() as reader:
        for entry in reader.walk(os.path.abspath(path)):
            if entries.setdefault(entry.key, entry) is not entry:
                raise _refusal(entry, BadObject("the archive has this key twice"))
    return dict(sorted(entries.items()))


def _moved_with(scp: Path, archive: str) -> str:
    beside = scp.absolute().with_name(os.path.basename(archive))
    return str(beside) if not os.path.exists(archive) and beside.exists() else archive


def write_archive(output: Output, stem: Path, items: Iterable[tuple[str, np.ndarray]]) -> None:
    """Write stem.ark and stem.scp."""
    ark = stem.with_suffix(".ark")
    with ArchiveWriter(output(ark), output(stem.with_suffix(".scp")), os.path.abspath(ark)) as archive:
        for key, array in items:
            archive.write(key, array)


def keep_arrays(
    items: Iterable[tuple[str, np.ndarray]], file: Path | None, name: Path | None = None
) -> dict[str, Item]:
    """In this archive, which will get this name, or with no file in memory."""
    if file is None:
        return dict(items)
    with ArchiveWriter(file, os.devnull, os.path.abspath(name or file)) as archive:
        return {key: archive.write(key, array) for key, array in items}


def read_entries(entries: Iterable[Item]) -> Iterator[np.ndarray]:
    """Yield each entry's matrix or vector as a writable float32 array in C order."""
    with _Reader() as reader:
        for entry in entries:
            yield reader.array(entry) if isinstance(entry, Entry) else entry


def read_shape(entry: Item) -> tuple[int, ...]:
    """The entry's shape, with the same refusals as read_entries. Of a binary one, only the header is read."""
    (shape,) = read_shapes([entry])
    return shape


def read_shapes(entries: Iterable[Item]) -> Iterator[tuple[int, ...]]:
    with _Reader() as reader:
        for entry in entries:
            yield reader.shape(entry) if isinstance(entry, Entry) else entry.shape


class ArchiveWriter:
    """Writes float32 entries to ark_file and their places to scp_file, which calls the archive ark_name."""

    def __init__(self, ark_file: str | Path, scp_file: str | Path, ark_name: str | Path) -> None:
        self._ark_name = os.fsencode(ark_name)
        if b"\n" in self._ark_name or b"\r" in self._ark_name:
            raise UserError(f"{str(ark_name)!r}: an scp file cannot name a path with a line break")
        self._paths = ark_file, scp_file
        self._keys: set[str] = set()
        self._size = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._ark = stack.enter_context(open(self._paths[0], "wb", _WRITE_BUFFER_BYTES))
            self._scp = stack.enter_context(open(self._paths[1], "wb"))
            self._files = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def write(self, key: str, array: np.ndarray) -> Entry:
        """Append a matrix or a vector. Return its place, under the archive's final name."""
        name = key.encode()
        if name.split() != [name] or key in self._keys:
            raise ValueError(f"the key {key!r} is empty, holds white space, or is already written")
        self._keys.add(key)
        offset = self._size + len(name) + 1
        header, values = kaldi_objects.binary_parts(np.asarray(array))
        self._size += self._ark.write(name + b" " + BINARY_MARK + header) + self._ark.write(values)
        self._scp.write(b"%s %s:%d\n" % (name, self._ark_name, offset))
        return Entry(key, os.fsdecode(self._ark_name), offset)


class _Reader:
    """Reads entries through a few open files. A float32 entry costs two system calls and no copy."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[int, int]] = {}  # path: (descriptor, size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            os.close(self._open.popitem()[1][0])

    def array(self, entry: Entry) -> np.ndarray:
        try:
            descriptor, header = self._locate(entry)
            if header is None:
                values = kaldi_objects.parse_text(
                    _text_until_bracket(descriptor, entry.offset).partition(b"[")[2]
                )
            else:
                values = _read_binary(descriptor, entry.offset, header)
            if entry.part:
                values = values[np.ix_(*entry.ranges(values.shape))]
        except (BadObject, OSError, ValueError) as error:
            raise _refusal(entry, error) from None
        if values.dtype == np.float32 and values.flags.c_contiguous:
            return values
        with np.errstate(all="ignore"):
            return values.astype(np.float32, order="C")

    def shape(self, entry: Entry) -> tuple[int, ...]:
        try:
            if header := self._locate(entry)[1]:
                return tuple(map(len, entry.ranges(header.shape))) if entry.part else header.shape
        except (BadObject, OSError, ValueError) as error:
            raise _refusal(entry, error) from None
        return self.array(entry).shape

    def walk(self, path: str) -> Iterator[Entry]:
        entry, position = Entry("", path, 0), 0
        try:
            descriptor, _ = self._file(path)
            while (head := os.pread(descriptor, _LONGEST_KEY, position)).strip():
                if not (key := _KEY.match(head)):
                    raise BadObject(f"no key and space stand at byte {position}")
                entry = Entry(key[1].decode(), path, position + key.end())
                if header := self._locate(entry)[1]:
                    position = entry.offset + len(BINARY_MARK) + header.header_bytes + header.data_bytes
                else:
                    position = entry.offset + len(_text_until_bracket(descriptor, entry.offset)) + 1
                yield entry
        except (BadObject, OSError, ValueError) as error:
            raise _refusal(entry, error) from None

    def _file(self, path: str) -> tuple[int, int]:
        if path not in self._open:
            if len(self._open) == MAX_OPEN_FILES:
                os.close(self._open.pop(next(iter(self._open)))[0])
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise BadObject("the archive is not a file")
            self._open[path] = os.open(path, os.O_RDONLY), status.st_size
        return self._open[path]

    def _locate(self, entry: Entry) -> tuple[int, Header | None]:
        """Check the entry, and return its file and its header, which is None for text."""
        descriptor, size = self._file(entry.path)
        if entry.offset >= size:
            raise BadObject(f"the file is cut short: it has only {size:,} bytes")
        label = entry.key.encode() + b" " if entry.offset else b""
        start = max(0, entry.offset - len(label))
        head = os.pread(descriptor, len(label) + len(BINARY_MARK) + MAX_HEADER_BYTES, start)
        if entry.offset < len(label) or not head.replace(b"\t", b" ").startswith(label):
            # Kaldi's tools rename keys in the scp file alone. Then the archive has the new key nowhere.
            keys, offsets = _contents(entry.path, size, os.fstat(descriptor).st_ctime_ns)
            if entry.offset not in offsets or (entry.key in keys and not entry.part):
                raise BadObject(
                    "the archive does not hold this key there. The offset is stale: "
                    "make the scp file and its archive again"
                )
        head = head[entry.offset - start :]
        if head.startswith(BINARY_MARK):
            available = size - entry.offset - len(BINARY_MARK)
            return descriptor, kaldi_objects.parse_header(head[len(BINARY_MARK) :], available)
        if head.lstrip().startswith(b"["):
            return descriptor, None
        if head.startswith(b"PKL"):
            raise BadObject("it is a pickle, which is never loaded. Store it as a float matrix")
        raise BadObject(f"it is cut short, or not a float matrix or vector: it starts with {head[:4]!r}")


@lru_cache(maxsize=MAX_OPEN_FILES)
def _contents(path: str, *_stamp: int) -> tuple[set[str], set[int]]:
    with _Reader() as reader:
        entries = list(reader.walk(path))
    return {entry.key for entry in entries}, {entry.offset for entry in entries}


def _read_binary(descriptor: int, offset: int, header: Header) -> np.ndarray:
    skipped = len(BINARY_MARK) + header.header_bytes
    if not header.data_bytes:
        return np.empty(header.shape, np.float32)
    if header.dtype is None:
        packed = np.empty(skipped + header.data_bytes, np.uint8)
        _fill(packed, descriptor, offset)
        with np.errstate(all="ignore"):
            return read_matrix_or_vector(io.BytesIO(packed.data))
    values = np.empty(header.shape, header.dtype)
    _fill(values, descriptor, offset + skipped)
    return values


def _fill(array: np.ndarray, descriptor: int, offset: int) -> None:
    unread = array.data.cast("B")
    while unread:
        count = os.preadv(descriptor, [unread], offset)
        if not count:
            raise BadObject("the file was cut short while it was being read")
        unread, offset = unread[count:], offset + count


def _text_until_bracket(descriptor: int, offset: int) -> bytes:
    chunks = []
    while chunk := os.pread(descriptor, _TEXT_CHUNK_BYTES, offset):
        inside, closing, _ = chunk.partition(b"]")
        chunks.append(inside)
        if closing:
            return b"".join(chunks)
        offset += len(chunk)
    raise BadObject("the file is cut short: the closing ']' is missing")


def _refusal(entry: Entry, error: Exception) -> UserError:
    cause = f"cannot read the archive: {error.strerror}" if isinstance(error, OSError) else error
    return UserError(f"{entry.path}: entry '{entry.key}' at byte {entry.offset}: {cause}")
