"""Read CMU's trigram from the binary form in which the pocketsphinx package ships it."""

import math
import struct
from pathlib import Path

import numpy as np

from pyfa.asr.ngrams import Ngrams, Table
from pyfa.errors import UserError
from pyfa.io.tracking import note_read

_MARK = b"Trie Language Model"
_UNIT = np.float32(math.log(1.0001))  # the base of its logs
_LEVELS = 2**16  # of each quantised value
_UNIGRAM = np.dtype([("log_prob", "<f4"), ("backoff", "<f4"), ("next", "<u4")])


def read_sphinx_trigram(path: Path) -> Ngrams:
    """Its trie is reversed: a unigram is an n-gram's last word, and each level adds the word before."""
    note_read(path)
    content = path.read_bytes()
    if not content.startswith(_MARK + b"\3"):
        raise UserError(f"{path}: not a trigram in pocketsphinx's binary form")
    try:
        return _parse(content)
    except (ValueError, IndexError, struct.error):
        raise UserError(f"{path}: the file is cut short or damaged") from None


def _parse(content: bytes) -> Ngrams:
    counts = struct.unpack_from("<3I", content, len(_MARK) + 1)
    place = len(_MARK) + 1 + 16
    levels = _UNIT * np.frombuffer(content, "<f4", 3 * _LEVELS, place).reshape(3, -1)
    unigrams = np.frombuffer(content, _UNIGRAM, counts[0] + 1, place := place + levels.nbytes)
    word_bits, index_bits = counts[0].bit_length(), counts[2].bit_length()
    bigrams, place = _unpack(content, place + unigrams.nbytes, counts[1] + 1, (word_bits, 16, 16, index_bits))
    trigrams, place = _unpack(content, place, counts[2] + 1, (word_bits, 16))
    words = content[place + 4 :].decode().split("\0")[:-1]
    if len(words) != counts[0]:
        raise ValueError

    # The last record's index gives the true count of the next level.
    second = np.repeat(np.arange(counts[0], dtype=np.int32), np.diff(unigrams["next"]))
    pairs = np.column_stack([bigrams[0][: len(second)], second])
    endings = np.repeat(pairs, np.diff(bigrams[3][: len(second) + 1]), axis=0)
    triples = np.column_stack([trigrams[0][: len(endings)], endings])
    tables = [
        Table(
            np.arange(counts[0])[:, None], _UNIT * unigrams["log_prob"][:-1], _UNIT * unigrams["backoff"][:-1]
        ),
        Table(pairs, levels[0, bigrams[2][: len(pairs)]], levels[1, bigrams[1][: len(pairs)]]),
        Table(triples, levels[2, trigrams[1][: len(triples)]], np.zeros(len(triples), np.float32)),
    ]
    return Ngrams.of(words, tables)


def _unpack(content: bytes, place: int, count: int, widths: tuple[int, ...]) -> tuple[list[np.ndarray], int]:
    """The fields of records that are packed low bits first, and the place after them."""
    size = (count * sum(widths) + 7) // 8 + 8
    longs = np.ndarray((size - 7,), "<u8", content, place, strides=(1,))
    bits, fields = np.arange(count, dtype=np.uint64) * np.uint64(sum(widths)), []
    for width in widths:
        fields.append((longs[bits >> 3] >> (bits & 7) & (2**width - 1)).astype(np.int32))
        bits += np.uint64(width)
    return fields, place + size
