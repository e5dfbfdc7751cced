"""Back-off language models in the ARPA format. Only the unigrams and bigrams are kept."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import Row, read_rows, shown, write_lines
from pyfa.words import tokens

START, END = "<s>", "</s>"
_ROUNDING = 0.01  # toolkits print a probability of 1 with a log slightly above 0
_IMPOSSIBLE = -99.0  # how the format writes log 0


@dataclass(frozen=True)
class Arpa:
    """Natural logs, in which -inf is impossible."""

    order: int  # of the file
    unigrams: dict[str, tuple[float, float]]  # log probability, and back-off weight
    bigrams: dict[tuple[str, str], float]
    rows: dict[str, Row]  # of the unigrams


def write_arpa(path: Path, arpa: Arpa) -> None:
    def logs(*values: float) -> list[str]:
        return [repr(max(float(value) / math.log(10), _IMPOSSIBLE)) for value in values]

    lines = ["\\data\\", f"ngram 1={len(arpa.unigrams)}", f"ngram 2={len(arpa.bigrams)}", "", "\\1-grams:"]
    lines += (f" {word} ".join(logs(*numbers)) for word, numbers in arpa.unigrams.items())
    lines += ["", "\\2-grams:", *(" ".join([*logs(value), *pair]) for pair, value in arpa.bigrams.items())]
    write_lines(path, [*lines, "", "\\end\\"])


def read_arpa(path: Path) -> Arpa:
    promised: dict[int, int] = {}
    sections: dict[int, list[Row]] = {1: [], 2: []}
    found: Counter[int] = Counter()
    order, is_whole = None, False  # 0 in the header
    for row in read_rows(path):
        key = row.key.lower()
        if key == "\\data\\":
            order = 0
        elif order is None:
            continue  # a preamble is free text
        elif key == "\\end\\":
            is_whole = True
            break
        elif key[0] == "\\" and (heading := re.fullmatch(r"\\([1-9])-grams:", key)):
            order = int(heading[1])
        elif order:
            found[order] += 1
            sections.get(order, []).append(row)
        elif count := re.fullmatch(r"ngram([1-9])=([0-9]{1,12})", key + "".join(row.fields)):
            promised[int(count[1])] = int(count[2])
        else:
            raise UserError(f"{row.where}: expected 'ngram 1=COUNT' or '\\1-grams:'")
    if order is None:
        raise UserError(f"{shown(path)}: not an ARPA file: it has no line '\\data\\'")
    if not is_whole:
        raise UserError(f"{shown(path)}: it has no line '\\end\\', so it may be cut short")
    raise_faults(
        [
            f"{shown(path)}: its header promises {promised.get(n, 0)} {n}-grams, and {found[n]} are there"
            for n in sorted({*promised, *found})
            if promised.get(n, 0) != found[n]
        ]
    )
    return _parse(max((n for n in found if found[n]), default=1), sections[1], sections[2])


def _parse(order: int, unigram_rows: list[Row], bigram_rows: list[Row]) -> Arpa:
    arpa, faults = Arpa(order, {}, {}, {}), []
    for size, row in [*((1, row) for row in unigram_rows), *((2, row) for row in bigram_rows)]:
        fields = tokens(row.value)
        words = tuple(word.lower() if word.lower() in (START, END) else word for word in fields[:size])
        numbers = [_parse_log(text) for text in (row.key, *fields[size:])]
        if len(words) < size or len(numbers) > 2 or any(map(math.isnan, numbers)) or numbers[0] > _ROUNDING:
            faults.append(
                f"{row.where}: expected a log probability, {('a word', 'two words')[size - 1]} and perhaps a "
                f"back-off weight; found '{row.key} {row.value}'"
            )
        elif (words[0] in arpa.unigrams) if size == 1 else (words in arpa.bigrams):
            faults.append(f"{row.where}: '{' '.join(words)}' is listed twice")
        elif size == 1:
            arpa.unigrams[words[0]], arpa.rows[words[0]] = (numbers[0], sum(numbers[1:])), row
        elif missing := [word for word in words if word not in arpa.unigrams]:
            faults.append(f"{row.where}: '{missing[0]}' is not among the unigrams")
        else:
            arpa.bigrams[words[0], words[1]] = numbers[0]
    raise_faults(faults)
    return arpa


def _parse_log(text: str) -> float:
    """NaN if it is no base-10 logarithm of a finite number."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return -math.inf if value <= _IMPOSSIBLE else math.log(10) * value if value < math.inf else math.nan
