"""Trial lists (`model test target|nontarget`) and score files (`model test score`)."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyfa.errors import raise_faults
from pyfa.io.tables import Row, read_rows, shown, write_lines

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

    def __len__(self) -> int:
        return len(self.is_target)

    def pairs(self) -> Iterator[tuple[str, str]]:
        for model, test in zip(self.model_index.tolist(), self.test_index.tolist(), strict=True):
            yield self.models[model], self.tests[test]

    def where(self, trial: int) -> str:
        """`file:line` of a trial."""
        label = "target" if self.is_target[trial] else "nontarget"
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


def read_trials(path: Path) -> Trials:
    found: dict[tuple[str, str], tuple[bool, int]] = {}
    faults = []
    for row in read_rows(path):
        fields = row.fields
        if len(fields) != 2 or fields[1].lower() not in _LABELS:
            faults.append(
                f"{row.where}: expected 'model test target|nontarget', found '{row.key} {row.value}'"
            )
        elif (pair := (row.key, fields[0])) in found:
            faults.append(f"{row.where}: trial '{row.key} {fields[0]}' is also on line {found[pair][1]}")
        else:
            found[pair] = _LABELS[fields[1].lower()], row.line
    if not found and not faults:
        faults.append(f"{shown(path)}: lists no trial")
    raise_faults(faults)

    models, model_index = _number([model for model, _ in found])
    tests, test_index = _number([test for _, test in found])
    is_target, line = np.array(list(found.values())).T
    order = np.lexsort((test_index, model_index))
    return Trials(
        path, models, tests, model_index[order], test_index[order], is_target[order] == 1, line[order]
    )


def write_trials(path: Path, trials: Iterable[tuple[str, str, bool]]) -> None:
    """Write (model, test, is_target) triples, sorted."""
    write_lines(path, (f"{m} {t} {'target' if same else 'nontarget'}" for m, t, same in sorted(trials)))


def write_scores(path: Path, trials: Trials, scores: np.ndarray) -> None:
    """One line for every trial."""
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    lines = (f"{m} {t} {score:.8g}" for (m, t), score in zip(trials.pairs(), scores.tolist(), strict=True))
    write_lines(path, lines)


def read_scores(path: Path, trials: Trials) -> np.ndarray:
    """The score of every trial, in the order of `trials`. Lines for other trials are passed over."""
    position = {pair: index for index, pair in enumerate(trials.pairs())}
    scores = [math.nan] * len(trials)
    faults = []
    for row in read_rows(path):
        try:
            test, text = row.fields
            score = float(text)
        except ValueError:
            faults.append(f"{row.where}: expected 'model test score', found '{row.key} {row.value}'")
            continue
        index = position.get((row.key, test))
        if not math.isfinite(score):
            faults.append(f"{row.where}: trial '{row.key} {test}' has the score {text}")
        elif index is not None and not math.isnan(scores[index]):
            faults.append(f"{row.where}: trial '{row.key} {test}' is scored twice")
        elif index is not None:
            scores[index] = score
    raise_faults(faults)
    raise_faults(
        [
            f"{trials.where(index)}: trial '{model} {test}' has no score in {shown(path)}"
            for (model, test), index in position.items()
            if math.isnan(scores[index])
        ]
    )
    return np.array(scores)


def _number(names: list[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct names, sorted, and each name's place among them."""
    place = {name: index for index, name in enumerate(sorted(set(names)))}
    return tuple(place), np.array([place[name] for name in names], np.intp)
