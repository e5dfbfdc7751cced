"""Hear each panel again through simulated conditions, and make trials of what comes out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pyfa.features import Unusable, resample
from pyfa.io.joined_audio import SessionAudio
from pyfa.models.speaker.panels import Seat
from pyfa.speaker.hearing import Ear, Piece, analyse
from pyfa.synth.conditions import draw_condition
from pyfa.synth.excerpts import alike_excerpts, excerpt
from pyfa.synth.sounds import log_uniform

MOST_SECONDS = 45  # of a session
_SPEEDS = (1.13, 0.88, 1.28)
_MOST_TRIALS = 1500  # of each class, in one kind and one fold


class Version(NamedTuple):
    in_condition: bool = False
    at_speed: bool = False  # which makes other speakers of them
    shares: tuple[float, float] | None = None  # the range of the share that is kept
    same_words: bool = False

    @property
    def is_shared(self) -> bool:
        """Whether a panel has something in common that other panels lack."""
        return self.in_condition or self.same_words


VERSIONS = {
    "clean": Version(),
    **dict.fromkeys(["shared 1", "shared 2", "shared 3", "shared 4"], Version(in_condition=True)),
    "voices": Version(at_speed=True),
    "voices shared": Version(in_condition=True, at_speed=True),
    "short": Version(shares=(0.2, 0.5)),
    "shortest": Version(shares=(0.02, 0.2)),
    "short shared": Version(in_condition=True, shares=(0.05, 0.5)),
    "words": Version(shares=(0.03, 0.25), same_words=True),
}
# The versions on the two sides of each kind of trial, and its weight in the calibration.
KINDS = {
    ("clean", "clean"): 4.0,
    **{(f"shared {number}", f"shared {number}"): 1.0 for number in range(1, 5)},
    ("shared 1", "shared 2"): 0.7,
    ("clean", "shared 3"): 0.7,
    ("voices", "voices"): 0.5,
    ("voices shared", "voices shared"): 0.3,
    ("clean", "short"): 0.7,
    ("clean", "shortest"): 0.3,
    ("short", "short"): 7.5,
    ("shortest", "shortest"): 0.5,
    ("short shared", "short shared"): 1.0,
    ("words", "words"): 1.3,
}


class Take(NamedTuple):
    seat: Seat
    panel: int
    version: str
    speed: float
    piece: Piece

    @property
    def speaker(self) -> str:
        return f"{self.seat.person} {self.speed}"


def rehearse(ear: Ear, job: tuple[int, Sequence[Seat], SessionAudio]) -> list[Take]:
    """All the versions of one panel. A version that drowns a session's speech goes without it."""
    panel, seats, audio = job
    rate, takes, clarities = ear.rate, [], dict[Seat, float]()
    read = audio.read(rate, [])
    whole = [_part(read[seat.session].samples, seat.half, MOST_SECONDS * rate) for seat in seats]
    for number, (name, version) in enumerate(VERSIONS.items()):
        speed = _SPEEDS[(seats[0].turn + panel % 2) % len(_SPEEDS)] if version.at_speed else 1.0
        changed = _changed(whole, rate, version, speed, np.random.default_rng([panel, number]))
        for seat, samples in zip(seats, changed, strict=True):
            with suppress(Unusable):
                piece = ear.piece(analyse(ear.front_ends, samples, f"{seat.session} {name}"))
                usual = clarities.setdefault(seat, piece.clarity)
                if version.same_words:  # or the joins would give it away
                    piece = piece._replace(clarity=usual)
                takes.append(Take(seat, panel, name, speed, piece))
    return takes


def _part(samples: np.ndarray, half: int | None, most: int) -> np.ndarray:
    """From the middle, since a recording may begin with music or ringing."""
    own = samples if half is None else np.array_split(samples, 2)[half]
    return own[max(0, len(own) - most) // 2 :][:most]


def _changed(
    sessions: Sequence[np.ndarray], rate: int, version: Version, speed: float, rng: np.random.Generator
) -> list[np.ndarray]:
    changed = [resample(own, rate * speed, rate) for own in sessions]
    if version.shares:
        length = max(rate // 2, int(log_uniform(*version.shares, rng) * np.median(list(map(len, changed)))))
        if version.same_words:
            changed = alike_excerpts(changed, length, rate, rng)
        else:
            changed = [excerpt(own, length, rng) for own in changed]
    if version.in_condition:
        condition = draw_condition(rate, rng)
        changed = [condition.apply(own, rng) for own in changed]
    return changed


class Trials(NamedTuple):
    """Of one kind, as indices of takes."""

    kind: tuple[str, str]
    models: np.ndarray
    tests: np.ndarray
    is_target: np.ndarray


def trials_of(takes: Sequence[Take]) -> Iterator[Trials]:
    """Pairs of one sex and one speed, from two occasions. What is shared is shared within a panel."""
    facts = [
        (own.version, own.panel, own.speed, own.seat.person, own.seat.occasion, own.seat.sex) for own in takes
    ]
    version, *columns = map(np.array, zip(*facts, strict=True))
    rng = np.random.default_rng(0)
    for kind in KINDS:
        models, tests = (np.flatnonzero(version == own) for own in kind)
        panel, speed, person, occasion, sex = (own[models, None] == own[tests] for own in columns)
        allowed = speed & sex & ~occasion
        if kind[0] == kind[1]:
            allowed = np.triu(allowed & panel if VERSIONS[kind[0]].is_shared else allowed)
        pairs = np.vstack(
            [rng.permutation(np.argwhere(allowed & own))[:_MOST_TRIALS] for own in (person, ~person)]
        )
        yield Trials(kind, models[pairs[:, 0]], tests[pairs[:, 1]], person[*pairs.T])
