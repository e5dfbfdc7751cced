"""Trial lists (`model test`, then target or nontarget unless blind) and score files (`model test score`)."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np

from pyfa.errors import MAX_LISTED_FAULTS, UserError, raise_faults
from pyfa.io.tables import Row, read_text, shown, write_lines

_LABELS = {"target": True, "nontarget": False, "non-target": False}


@dataclass(frozen=True)
class Trials:
    """Trials sorted by model, then test. Trial i is models[model_index[i]] against tests[test_index[i]]."""

    path: Path
    models: tuple[str, ...]
    tests: tuple[str, ...]
    model_index: np.ndarray
    test_index: np.ndarray
    is_target: np.ndarray
    line: np.ndarray
    is_blind: bool  # then none counts as a target

    def __len__(self) -> int:
        return len(self.is_target)

    def pairs(self) -> Iterator[tuple[str, str]]:
        models = map(self.models.__getitem__, self.model_index.tolist())
        return zip(models, map(self.tests.__getitem__, self.test_index.tolist()), strict=True)

    def one_class_faults(self) -> list[str]:
        """A fault if error rates cannot be measured on these trials."""
        if self.is_target.any() and not self.is_target.all():
            return []
        if self.is_blind:
            return [
                f"{shown(self.path)}: its trials are not marked target or nontarget, which is needed here."
            ]
        missing = "nontarget" if self.is_target.all() else "target"
        return [f"{shown(self.path)}: there is no {missing} trial. Error rates need both kinds."]

    def where(self, trial: int) -> str:
        """`file:line` of a trial."""
        label = "" if self.is_blind else "target" if self.is_target[trial] else "nontarget"
        rest = f"{self.tests[self.test_index[trial]]} {label}"
        return Row(self.models[self.model_index[trial]], rest, self.path, int(self.line[trial])).where

    def unknown_ids(self, models: Collection[str], tests: Collection[str]) -> list[str]:
        """One fault for each model or test that is not among these, at its first line."""
        faults = []
        for kind, names, index, known, source in (
            ("model", self.models, self.model_index, set(models), "a speaker of enroll/utt2spk"),
            ("test", self.tests, self.test_index, set(tests), "an utterance of test/"),
        ):
            for number, name in enumerate(names):
                if name not in known:
                    uses = np.flatnonzero(index == number)
                    first = self.where(uses[self.line[uses].argmin()])
                    faults.append(f"{first}: {kind} '{name}' is not {source} ({len(uses)} trials use it)")
        return faults


class _Columns:
    """A file of `model test value` lines. It is split in bulk, since it may have a million of them."""

    def __init__(self, path: Path, expected: str, may_lack_values: bool = False) -> None:
        self._path, self._expected = path, expected
        self._faults: dict[int, str] = {}
        self._text = read_text(path)
        lines = self._text.split("\n")
        widths = np.fromiter(map(len, map(str.split, lines)), int, len(lines))
        width = 2 if may_lack_values and widths.max() == 2 else 3
        self.line = np.flatnonzero(widths == width) + 1
        malformed = np.flatnonzero((widths != width) & (widths != 0))
        self.refuse_lines(malformed + 1)
        fields = (" ".join(lines[n - 1] for n in self.line) if len(malformed) else self._text).split()
        self.models, self.tests = fields[::width], fields[1::width]
        self.values = fields[2::3] if width == 3 else []

    def refuse_lines(self, numbers: np.ndarray) -> None:
        """As not of the expected form."""
        self._faults |= dict.fromkeys(numbers.tolist(), "")

    def refuse(self, index: int, problem: str) -> None:
        self._faults.setdefault(
            int(self.line[index]), f"trial '{self.models[index]} {self.tests[index]}' {problem}"
        )

    def raise_faults(self) -> None:
        lines = self._text.split("\n") if self._faults else []
        faults: list[str] = []
        for number, problem in sorted(self._faults.items()):
            key, *rest = fields = lines[number - 1].split()
            problem = problem or f"expected '{self._expected}', found '{' '.join(fields)}'"
            row = Row(key, " ".join(rest), self._path, number)
            faults.append(f"{row.where}: {problem}" if len(faults) < MAX_LISTED_FAULTS else "")
        raise_faults(faults)


def _repeats(keys: np.ndarray) -> Iterator[tuple[int, int]]:
    """The index of each key that came before, and that of its first."""
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    repeated = np.flatnonzero(firsts[inverse] != np.arange(len(keys)))
    return zip(repeated.tolist(), firsts[inverse[repeated]].tolist(), strict=True)


def read_trials(path: Path) -> Trials:
    columns = _Columns(path, "model test target|nontarget", may_lack_values=True)
    (models, model_index), (tests, test_index) = _number(columns.models), _number(columns.tests)
    spellings, spelling_index = _number(columns.values or ["nontarget"] * len(columns.line))
    labels = np.array([_LABELS.get(text.lower(), -1) for text in spellings], int)[spelling_index]
    columns.refuse_lines(columns.line[labels < 0])
    keys = model_index * len(tests) + test_index
    for index, first in _repeats(keys):
        columns.refuse(index, f"is also on line {columns.line[first]}")
    columns.raise_faults()
    if not len(keys):
        raise UserError(f"{shown(path)}: lists no trial")
    order = np.argsort(keys, kind="stable")
    each = model_index[order], test_index[order], labels[order] == 1, columns.line[order]
    return Trials(path, models, tests, *each, is_blind=not columns.values)


def write_trials(path: Path, trials: Iterable[tuple[str, str, bool]]) -> None:
    """Write (model, test, is_target) triples, sorted."""
    write_lines(path, (f"{m} {t} {'target' if same else 'nontarget'}" for m, t, same in sorted(trials)))


def write_scores(path: Path, trials: Trials, scores: np.ndarray) -> None:
    """One line for every trial."""
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    lines = (f"{m} {t} {score:z.8g}" for (m, t), score in zip(trials.pairs(), scores.tolist(), strict=True))
    write_lines(path, lines)


def read_scores(path: Path, trials: Trials) -> np.ndarray:
    """The score of every trial, in the order of `trials`. Lines for other trials are passed over."""
    columns = _Columns(path, "model test score")
    values = np.fromiter(map(_parse_score, columns.values), float, len(columns.values))
    for index in np.flatnonzero(~np.isfinite(values)).tolist():
        columns.refuse(index, f"has the score {columns.values[index]}, which is not a finite number")
    models, tests = _places(trials.models, columns.models), _places(trials.tests, columns.tests)
    keys = models * len(trials.tests) + tests
    wanted = trials.model_index * len(trials.tests) + trials.test_index
    position = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
    used = np.flatnonzero((models >= 0) & (tests >= 0) & (wanted[position] == keys))
    for index, _ in _repeats(position[used]):
        columns.refuse(used[index], "is scored twice")
    columns.raise_faults()
    scores = np.full(len(trials), np.nan)
    scores[position[used]] = values[used]
    raise_faults(
        [
            f"{trials.where(i)}: trial '{trials.models[trials.model_index[i]]} "
            f"{trials.tests[trials.test_index[i]]}' has no score in {shown(path)}"
            for i in np.flatnonzero(np.isnan(scores)).tolist()
        ]
    )
    return scores


def _parse_score(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _places(known: Sequence[str], names: list[str]) -> np.ndarray:
    """Each name's place among the known ones, or -1."""
    place = {name: index for index, name in enumerate(known)}
    return np.fromiter(map(place.get, names, repeat(-1)), np.intp, len(names))


def _number(names: list[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct names, sorted, and each name's place among them."""
    distinct = tuple(sorted(set(names)))
    return distinct, _places(distinct, names)
