"""Kaldi's float vectors and matrices, binary and text, as they lie inside archives and models."""

import struct
from typing import NamedTuple

import numpy as np

BINARY_MARK = b"\0B"
MAX_HEADER_BYTES = 20

_PLAIN = {b"FM": ("<f4", 2), b"FV": ("<f4", 1), b"DM": ("<f8", 2), b"DV": ("<f8", 1)}
# Bytes for each value, and for each column's own header.
_COMPRESSED = {b"CM": (1, 8), b"CM2": (2, 0), b"CM3": (1, 0)}
_PLAIN_TYPES = {token: (np.dtype(name), axes) for token, (name, axes) in _PLAIN.items()}


class BadObject(Exception):
    """The cause of a refusal. The caller adds the file's name."""


class Header(NamedTuple):
    dtype: np.dtype | None  # None if compressed
    shape: tuple[int, ...]
    header_bytes: int
    data_bytes: int


def parse_header(head: bytes, available: int) -> Header:
    """Parse a binary object's header. `available` counts the file's bytes from the type token on."""
    token = head.partition(b" ")[0]
    start = len(token) + 1
    try:
        if token in _PLAIN_TYPES:
            dtype, axes = _PLAIN_TYPES[token]
            fields = struct.unpack_from("<bibi" if axes == 2 else "<bi", head, start)
            if fields[::2] != (4,) * axes:
                raise BadObject("its header is damaged")
            shape = fields[1::2]
            values = shape[0] * shape[1] if axes == 2 else shape[0]
            header = Header(dtype, shape, start + 5 * axes, values * dtype.itemsize)
        elif token in _COMPRESSED:
            value_bytes, column_bytes = _COMPRESSED[token]
            rows, columns = struct.unpack_from("<8xii", head, start)
            header = Header(None, (rows, columns), start + 16, columns * (rows * value_bytes + column_bytes))
        elif len(head) < 4:
            raise struct.error
        else:
            raise BadObject(f"it is not a float matrix or vector: it starts with {head[:4]!r}")
    except struct.error:
        raise BadObject("the file is cut short inside its header") from None
    if min(header.shape) < 0 or (header.shape[0] and not header.shape[-1]):
        raise BadObject(f"its header is damaged: it gives the shape {header.shape}")
    if header.header_bytes + header.data_bytes > available:
        raise BadObject(
            f"the file is cut short: the shape {header.shape} needs {header.data_bytes:,} bytes, "
            f"and {available - header.header_bytes:,} are there"
        )
    return header


def parse_text(text: bytes) -> np.ndarray:
    """Parse what lies between "[" and "]" as float64. A matrix has a line break before each row."""
    try:
        if b"\n" not in text:
            return np.array([float(word) for word in text.split()])
        rows = [[float(word) for word in line.split()] for line in text.splitlines() if line.strip()]
    except ValueError:
        raise BadObject("its text holds something that is not a number") from None
    if len({len(row) for row in rows}) > 1:
        raise BadObject("its rows differ in length")
    return np.array(rows) if rows else np.empty((0, 0))


def to_binary(array: np.ndarray) -> bytes:
    """Encode a vector or a matrix as float32."""
    return b"".join(binary_parts(array))


def binary_parts(array: np.ndarray) -> tuple[bytes, memoryview]:
    """The header, and the values without a copy, which would hold up other threads."""
    if array.ndim not in (1, 2):
        raise ValueError(f"need a vector or a matrix; got the shape {array.shape}")
    if array.ndim == 1:
        header = struct.pack("<3sbi", b"FV ", 4, len(array))
    else:
        rows, columns = array.shape if array.size else (0, 0)  # Kaldi has no other empty matrix
        header = struct.pack("<3sbibi", b"FM ", 4, rows, 4, columns)
    return header, np.ascontiguousarray(array, "<f4").reshape(-1).view(np.uint8).data


def to_text(array: np.ndarray) -> bytes:
    """Encode a vector or a matrix with all the digits of float32."""
    rows = [" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(array.astype(np.float32))]
    body = f" {rows[0]}" if array.ndim == 1 else "".join(f"\n  {row}" for row in rows)
    return f"[{body} ]\n".encode()
