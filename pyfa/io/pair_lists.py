"""Lists of pairs of recordings: `enrol test`, with a key after them or, as VoxCeleb has it, before."""

from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import read_text, shown
from pyfa.io.trial_columns import LABELS


class Pair(NamedTuple):
    names: tuple[str, str]  # as they were typed
    files: tuple[Path, Path]
    is_target: bool | None


def read_pairs(path: Path, root: Path) -> list[Pair]:
    """Relative names start at `root`. Names that hold spaces need tabs between the fields."""
    pairs: list[Pair] = []
    faults: dict[object, str] = {}  # a missing file is named once
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where, fields = f"{shown(path)}:{number}", _fields(line)
        places = [place for place in (2, 0) if len(fields) == 3 and fields[place].lower() in LABELS]
        key = LABELS[fields.pop(places[0]).lower()] if places else None
        if len(fields) != 2:
            faults[number] = f"{where}: expected two files and perhaps a key (target, nontarget, 1 or 0)"
            continue
        pairs.append(Pair((fields[0], fields[1]), (root / fields[0], root / fields[1]), key))
        if (key is None) != (pairs[0].is_target is None):
            faults[number] = f"{where}: give every pair a key, or none"
        for file in pairs[-1].files:
            if not file.is_file():
                faults.setdefault(
                    file, f"{where}: no such file: {shown(file)}. --root says where names start"
                )
    raise_faults(list(faults.values()))
    if not pairs:
        raise UserError(f"{shown(path)}: lists no pair")
    return pairs


def _fields(line: str) -> list[str]:
    by_tabs = [field.strip() for field in line.split("\t") if field.strip()]
    has_key = by_tabs[0].split()[0].lower() in LABELS or by_tabs[-1].split()[-1].lower() in LABELS
    return by_tabs if len(by_tabs) == (3 if has_key else 2) else line.split()
