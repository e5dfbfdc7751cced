"""Back-off language models in the ARPA format, of any order. A kernel reads the millions of lines."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pyfa.asr.ngrams import END, START, Ngrams, RepeatedNgram, Table
from pyfa.errors import UserError
from pyfa.io.tables import decode_text, read_bytes, shown, write_lines
from pyfa.io.tracking import note_read
from pyfa.jit import inlined, kernel
from pyfa.words import tokens

MAX_NGRAMS = 100_000_000
_IMPOSSIBLE = -99.0  # how the format writes log 0
_ROUNDING = 0.01  # toolkits print a probability of 1 with a log slightly above 0
_LINES_AT_ONCE = 100_000
_BAD_LINE, _UNKNOWN_WORD, _REPEATED = 1, 2, 3
_HEADING = re.compile(rb"(?i)\\(data|end|[0-9]{1,2}-grams:)\\?[ \t]*(?=[\r\n]|\Z)")


def write_arpa(path: Path, ngrams: Ngrams) -> None:
    write_lines(path, _lines(ngrams))


def _lines(ngrams: Ngrams) -> Iterator[str]:
    yield "\\data\\"
    yield from (f"ngram {n}={count}" for n, count in enumerate(ngrams.counts, 1))
    names = np.array(ngrams.vocabulary, object)
    for n, table in enumerate(ngrams.tables(), 1):
        yield f"\n\\{n}-grams:"
        form = "%.7g\t" + " ".join(["%s"] * n) + ("\t%.7g" if n < ngrams.order else "%.0s")
        for first in range(0, len(table.words), _LINES_AT_ONCE):
            words, *logs = (own[first : first + _LINES_AT_ONCE] for own in table)
            log_probs, backoffs = (
                np.maximum(own / np.float64(math.log(10)), _IMPOSSIBLE).tolist() for own in logs
            )
            yield "\n".join(map(form.__mod__, zip(log_probs, *names[words.T], backoffs, strict=True)))
    yield "\n\\end\\"


def read_arpa(path: Path) -> Ngrams:
    file = _File(path)
    sections = file.sections()
    promised = file.promised(*sections.pop(0, (0, 0)))
    vocabulary: list[str] = []
    index = np.zeros((4 << promised.get(1, 0).bit_length(), 2), np.int64)  # a hash table of the words
    tables, starts = [], []
    for n in range(1, max([1, *promised, *sections]) + 1):
        table, lines = file.table(n, promised.get(n, 0), *sections.get(n, (0, 0)), index)
        tables.append(table)
        starts.append(lines)
        if n == 1:
            vocabulary = file.vocabulary(lines)
    try:
        return Ngrams.of(vocabulary, tables[: max(n for n, own in enumerate(tables, 1) if len(own.words))])
    except RepeatedNgram as repeat:
        raise file.fault(starts[repeat.order - 1][repeat.row], repeat.order, _REPEATED) from None


def where_is_unigram(path: Path, word: str) -> str:
    """The file and line, for a message."""
    file = _File(path)
    return file.where(file.place_of(word))


class _File:
    def __init__(self, path: Path) -> None:
        note_read(path)
        content = read_bytes(path)
        if content.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
            content = decode_text(content, path).encode()
        self._path, self._name, self._content = path, shown(path), content
        self._spelt: set[str] = set()

    def sections(self) -> dict[int, tuple[int, int]]:
        """Order -> where its lines start and end. The header is 0, and what comes before it is free text."""
        found: dict[int, tuple[int, int]] = {}
        order, start, place = None, 0, -1
        while (place := self._content.find(b"\\", place + 1)) >= 0:
            heading = _HEADING.match(self._content, place)
            if not heading or self._content[max(0, place - 80) : place].rstrip(b" \t")[-1:] not in b"\r\n":
                continue
            name = heading[1].lower()
            if order is not None:
                found[order] = start, place
                if name == b"end":
                    return found
            if name != b"end" and (order is not None or name == b"data"):
                order, start = 0 if name == b"data" else int(name[:-7]), heading.end()
        if order is None:
            raise UserError(f"{self._name}: not an ARPA file: it has no line '\\data\\'")
        raise UserError(f"{self._name}: it has no line '\\end\\', so it may be cut short")

    def promised(self, start: int, end: int) -> dict[int, int]:
        counts = {}
        for line in re.compile(rb"\S[^\r\n]*").finditer(self._content, start, end):
            if not (
                count := re.fullmatch(rb"(?i)ngram([1-9][0-9]?)=([0-9]{1,12})", b"".join(line[0].split()))
            ):
                raise UserError(f"{self.where(line.start())}: expected 'ngram 1=COUNT' or '\\1-grams:'")
            counts[int(count[1])] = int(count[2])
        if sum(counts.values()) > MAX_NGRAMS:
            raise UserError(f"{self._name}: past the limit of {MAX_NGRAMS:,} n-grams. Prune it")
        if not 0 < counts.get(1, 0) < len(self._content):
            raise UserError(f"{self._name}: its header promises {counts.get(1, 0)} 1-grams, which cannot be")
        return counts

    def table(self, n: int, count: int, start: int, end: int, index: np.ndarray) -> tuple[Table, np.ndarray]:
        """And where each line starts."""
        room = min(count, end - start)
        table = Table(np.empty((room, n), np.int32), *np.zeros((2, room), np.float32))
        lines = np.empty(room, np.uint32)
        found, place, problem = _read_section(
            np.frombuffer(self._content, np.uint8), start, end, index, table, lines
        )
        if problem:
            raise self.fault(place, n, problem)
        if found != count:
            raise UserError(f"{self._name}: its header promises {count} {n}-grams, and {found} are there")
        return table, lines

    def vocabulary(self, lines: np.ndarray) -> list[str]:
        second = re.compile(rb"\S+\s+(\S+)")
        spelt = [own[1] for start in lines.tolist() if (own := second.match(self._content, start))]
        try:
            words = [word.decode() for word in spelt]
        except UnicodeDecodeError:
            decode_text(self._content, self._path)  # which names the line
            raise
        self._spelt = set(words)
        marks = {START, END} - self._spelt
        return [word.lower() if word.lower() in marks else word for word in words]

    def fault(self, place: int, n: int, problem: int) -> UserError:
        line = re.split(rb"[\r\n]", self._content[place : place + 200])[0].decode(errors="replace")
        words = tokens(line)[1 : n + 1]
        unknown = next((word for word in words if word not in self._spelt), "")
        causes = {
            _BAD_LINE: f"expected a log probability, {n} word(s) and perhaps a back-off weight; "
            f"found '{line}'",
            _UNKNOWN_WORD: f"'{unknown}' is not among the unigrams",
            _REPEATED: f"'{' '.join(words)}' is listed twice",
        }
        return UserError(f"{self.where(place)}: {causes[problem]}")

    def place_of(self, word: str) -> int:
        start = self.sections()[1][0]
        found = re.compile(rb"[\r\n][ \t]*\S+[ \t]+%s\s" % re.escape(word.encode())).search(
            self._content, start
        )
        return found.start() + 1 if found else start

    def where(self, place: int) -> str:
        line = 1 + max(self._content.count(end, 0, place) for end in b"\n\r")
        return f"{self._name}:{line}"


@inlined
def _is_space(byte: int) -> bool:
    return (byte == 32) | (9 <= byte <= 13)


@inlined
def _read_log(text: np.ndarray, start: int, end: int) -> float:
    """The natural log that this field gives to base 10. NaN if it gives none."""
    is_negative = text[start] == 45
    place = start + (is_negative or text[start] == 43)
    if is_negative and end - place >= 3 and text[place] | 32 == 105 and text[place + 1] | 32 == 110:  # -inf
        return -np.inf
    digits, value, exponent, after_point = 0, 0.0, 0, False
    while place < end and text[place] | 32 != 101:
        if 48 <= text[place] <= 57:
            digits, value, exponent = digits + 1, 10 * value + (text[place] - 48), exponent - after_point
        elif text[place] == 46 and not after_point:
            after_point = True
        else:
            return np.nan
        place += 1
    if place < end:  # at the e
        sign = -1 if text[place + 1] == 45 else 1
        place, power = place + 1 + (text[place + 1] in (43, 45)), 0
        if not 0 < end - place < 4:
            return np.nan
        for digit in text[place:end]:
            power = 10 * power + digit - 48 if 48 <= digit <= 57 and power >= 0 else -1
        digits, exponent = digits * (power >= 0), exponent + sign * power
    value *= (-1.0 if is_negative else 1.0) * 10.0**exponent
    return (
        np.nan if not (digits and value < 1e30) else -np.inf if value <= _IMPOSSIBLE else value * math.log(10)
    )


@kernel
def _read_section(
    text: np.ndarray, place: int, end: int, index: np.ndarray, table: Table, lines: np.ndarray
) -> tuple[int, int, int]:
    """Fill the table, and from unigrams the index. Return the lines found, and any problem's place and kind.

    A row of the index holds a word's 64-bit FNV-1a hash, and 1 + its id.
    """
    n, row, field, line = table.words.shape[1], 0, 0, place
    while place <= end:
        if place == end or text[place] in (10, 13):
            if 0 < field <= n:
                return row, line, _BAD_LINE
            row, field, place = row + (field > 0), 0, place + 1
            continue
        if _is_space(text[place]):
            place += 1
            continue
        start, digest = place, np.uint64(14695981039346656037)
        while place < end and not _is_space(text[place]):
            digest, place = (digest ^ np.uint64(text[place])) * np.uint64(1099511628211), place + 1
        line, field = line if field else start, field + 1
        if row >= len(lines):
            continue
        if field == 1 or field > n + 1:
            value = _read_log(text, start, place)
            if np.isnan(value) or field > n + 2 or (field == 1 and value > _ROUNDING):
                return row, line, _BAD_LINE
            lines[row] = line
            (table.log_probs if field == 1 else table.backoffs)[row] = value
            continue
        slot = np.int64(digest >> np.uint64(20)) & (len(index) - 1)
        while index[slot, 1] and index[slot, 0] != np.int64(digest):
            slot = (slot + 1) & (len(index) - 1)
        if (n == 1) == (index[slot, 1] > 0):
            return row, line, _REPEATED if n == 1 else _UNKNOWN_WORD
        if n == 1:
            index[slot, 0], index[slot, 1] = np.int64(digest), row + 1
        table.words[row, field - 2] = index[slot, 1] - 1
    return row, 0, 0
