"""Deal a background's sessions into panels: a few speakers of one sex and one fold, who share conditions."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyfa.io.data_dir import invert
from pyfa.io.speech import Speech
from pyfa.speaker.sampling import spread_over_speakers

LEAST_PEOPLE = 4
_PANEL_SESSIONS, _OCCASIONS_A_RUN, _PEOPLE_TO_PART_BY_SEX = 11, 3, 16


class Seat(NamedTuple):
    session: str
    person: str
    occasion: str
    sex: str = ""
    fold: int = 0
    turn: int = 0  # how many runs of the person's sessions came before this one's
    half: int | None = None  # of the session, where halves must stand for two occasions


def seats_of(speech: Speech, sessions: Iterable[str]) -> list[Seat]:
    people = {key: speech.person[speech.speaker[key]] for key in sessions}
    sex = {people[key]: speech.sex.get(speech.speaker[key], "") for key in people}
    if len(sex) < _PEOPLE_TO_PART_BY_SEX:
        sex = dict.fromkeys(sex, "")
    return [Seat(key, name, f"{name} {speech.occasion[key]}", sex[name]) for key, name in people.items()]


def in_halves(seats: Iterable[Seat]) -> list[Seat]:
    return [own._replace(occasion=f"{own.occasion} {half}", half=half) for own in seats for half in (0, 1)]


def repeated_people(seats: Iterable[Seat]) -> int:
    """How many were recorded on two occasions."""
    return sum(len(own) > 1 for own in invert({seat.occasion: seat.person for seat in seats}).values())


def make_panels(seats: Sequence[Seat], folds: int, most: int) -> list[list[Seat]]:
    """Of about `most` sessions at most. A person comes with a run of sessions, of different occasions."""
    numbered = {f"{index:08}": seat for index, seat in enumerate(seats)}
    by_person = invert({key: seat.person for key, seat in numbered.items()})
    runs = {name: _runs({key: numbered[key] for key in keys}) for name, keys in by_person.items()}

    # With too many, two turns of fewer people teach more than one turn of all.
    order = sorted(
        spread_over_speakers({name: name for name in runs}), key=lambda name: len(runs[name][0]) < 2
    )
    count = 1 + int(np.searchsorted(np.cumsum([sum(map(len, runs[name][:2])) for name in order]), most))
    people = sorted(
        order[: max(count, 2 * folds)], key=lambda name: (len(runs[name][0]) < 2, runs[name][0][0].sex)
    )
    waiting: dict[tuple[int, int, str], list[list[Seat]]] = {}
    for turn in range(max(len(runs[name]) for name in people)):
        for place, name in enumerate(people if most > 0 else ()):
            if turn < len(runs[name]):
                run = [seat._replace(fold=place % folds, turn=turn) for seat in runs[name][turn]]
                waiting.setdefault((turn, run[0].fold, run[0].sex), []).append(run)
                most -= len(run)

    panels = []
    for (turn, _, _), own in waiting.items():
        count = max(1, round(sum(map(len, own)) / _PANEL_SESSIONS))
        shuffled = [own[index] for index in np.random.default_rng(turn).permutation(len(own))]
        panels += [list(chain.from_iterable(shuffled[first::count])) for first in range(count)]
    return panels


def _runs(seats: dict[str, Seat]) -> list[list[Seat]]:
    occasion = {key: seat.occasion for key, seat in seats.items()}
    order, size = spread_over_speakers(occasion), min(len(set(occasion.values())), _OCCASIONS_A_RUN)
    return [[seats[key] for key in order[start : start + size]] for start in range(0, len(order), size)]
