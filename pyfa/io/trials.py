"""Trial lists (`model test`, then target or nontarget unless blind) and score files (`model test score`)."""

from collections.abc import Collection, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.tables import Row, shown, write_lines
from pyfa.io.trial_columns import Columns

_AT_ONCE = 1_000_000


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
        models = map(self.models.__getitem__, _in_turn(self.model_index))
        return zip(models, map(self.tests.__getitem__, _in_turn(self.test_index)), strict=True)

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


def _in_turn(values: np.ndarray) -> Iterator[Any]:
    """As Python's numbers, of which millions at once would take a gigabyte."""
    return chain.from_iterable(own.tolist() for own in np.array_split(values, 1 + len(values) // 10_000))


def _keys(model_index: np.ndarray, test_index: np.ndarray, tests: Sized) -> np.ndarray:
    """They sort as the trials do."""
    return model_index * np.int64(len(tests)) + test_index


def _repeats(keys: np.ndarray) -> Iterator[tuple[int, int]]:
    """The index of each key that came before, and that of its first."""
    ranked = np.sort(keys)
    if (ranked[1:] != ranked[:-1]).all():
        return iter(())
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    repeated = np.flatnonzero(firsts[inverse] != np.arange(len(keys)))
    return zip(repeated.tolist(), firsts[inverse[repeated]].tolist(), strict=True)


def read_trials(path: Path) -> Trials:
    """The label may also come first, as VoxCeleb has it."""
    columns = Columns(path, "model test target|nontarget")
    if not len(columns.line):
        raise UserError(f"{shown(path)}: lists no trial")
    is_blind = bool((columns.widths == 2).all())
    after, before = columns.labels(2), columns.labels(0)
    first = int(not is_blind and (before >= 0).sum() > (after >= 0).sum())
    labels = before if first else after
    if not is_blind:
        columns.refuse_form((columns.widths != 3) | (labels < 0))
    (models, model_index), (tests, test_index) = columns.values(first), columns.values(first + 1)
    keys = _keys(model_index, test_index, tests)
    for index, earlier in _repeats(keys):
        columns.refuse(index, first, f"is also on line {columns.line[earlier]}")
    columns.raise_faults()
    order = np.argsort(keys, kind="stable")
    each = model_index[order], test_index[order], labels[order] == 1, columns.line[order]
    return Trials(path, models, tests, *each, is_blind)


def write_trials(path: Path, trials: Iterable[tuple[str, str, bool]]) -> None:
    """Write (model, test, is_target) triples, sorted."""
    write_lines(path, (f"{m} {t} {'target' if same else 'nontarget'}" for m, t, same in sorted(trials)))


def write_scores(path: Path, trials: Trials, scores: np.ndarray) -> None:
    """One line for every trial."""
    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    lines = (f"{m} {t} {score:z.8g}" for (m, t), score in zip(trials.pairs(), _in_turn(scores), strict=True))
    write_lines(path, lines)


def read_scores(path: Path, trials: Trials) -> np.ndarray:
    """The score of every trial, in the order of `trials`. Lines for other trials are passed over.

    The score may also come first, and a line may have a label too.
    """
    columns = Columns(path, "model test score")
    first, score, label = _score_layout(columns, trials)
    position = _positions(
        columns.places(first, trials.models), columns.places(first + 1, trials.tests), trials
    )
    values = columns.numbers(score)
    columns.refuse_form((columns.widths != 3) & ((columns.widths != 4) | (columns.labels(label) < 0)))
    for index in np.flatnonzero(~np.isfinite(values)).tolist():
        columns.refuse(
            index, first, f"has the score {columns.field(index, score)}, which is not a finite number"
        )
    is_used = position >= 0
    if repeated := [index for index, _ in _repeats(position[is_used])]:
        for index in np.flatnonzero(is_used)[repeated].tolist():
            columns.refuse(index, first, "is scored twice")
    columns.raise_faults()
    del columns
    scores = np.full(len(trials) + 1, np.nan)
    scores[position] = values
    scores = scores[:-1]
    raise_faults(
        [
            f"{trials.where(i)}: trial '{trials.models[trials.model_index[i]]} "
            f"{trials.tests[trials.test_index[i]]}' has no score in {shown(path)}"
            for i in np.flatnonzero(np.isnan(scores)).tolist()
        ]
    )
    return scores


def _positions(models: np.ndarray, tests: np.ndarray, trials: Trials) -> np.ndarray:
    """Each pair's place among the trials, or -1."""
    wanted, positions = (
        _keys(trials.model_index, trials.test_index, trials.tests),
        np.empty(len(models), np.int32),
    )
    for own in (slice(start, start + _AT_ONCE) for start in range(0, len(models), _AT_ONCE)):
        keys = np.where(
            (models[own] >= 0) & (tests[own] >= 0), _keys(models[own], tests[own], trials.tests), -1
        )
        order = np.argsort(keys)  # a search for sorted keys stays in the cache
        found = np.minimum(np.searchsorted(wanted, keys[order]), len(wanted) - 1)
        positions[own][order] = np.where(wanted[found] == keys[order], found, -1)
    return positions


def _score_layout(columns: Columns, trials: Trials) -> tuple[int, int, int]:
    """The columns of the model, of the score and of any label. The test follows the model."""

    def fit(first: int) -> int:
        return int(
            (
                (columns.places(first, trials.models) >= 0) & (columns.places(first + 1, trials.tests) >= 0)
            ).sum()
        )

    first = max(range(2 if columns.usual_width < 4 else 3), key=fit)
    one, other = (column for column in range(4) if column not in (first, first + 1))
    if columns.usual_width < 4:
        return first, one, other
    is_label = [
        np.isnan(columns.numbers(own)).sum() + (columns.labels(own) >= 0).sum() for own in (one, other)
    ]
    return (first, other, one) if is_label[0] > is_label[1] else (first, one, other)
