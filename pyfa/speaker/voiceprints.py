"""Voiceprints: supervectors of several front ends, less the directions in which conditions move them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from pyfa.features import surroundings
from pyfa.speaker.hearing import Piece, unit

_PIECES_AT_ONCE = 512


class Prints(NamedTuple):
    """Of N speakers or tests, each as the mean over its pieces. A row holds the fields end to end."""

    voices: np.ndarray  # (N, V). A piece's has the length 1, as have the next two
    ripples: np.ndarray
    pause_ripples: np.ndarray
    sounds: np.ndarray
    cohort_mean: np.ndarray  # (N,), as are the rest. Of the highest cosines with the cohort
    cohort_deviation: np.ndarray
    ripple_length: np.ndarray
    sounds_length: np.ndarray
    distance: np.ndarray
    seconds: np.ndarray
    clarity: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, widths: Sequence[int]) -> Self:
        *vectors, scalars = np.split(rows, np.cumsum(widths), axis=1)
        return cls(*vectors, *scalars.T)


@dataclass(frozen=True)
class Nuisance:
    """The directions in which one speaker's supervectors differ most."""

    mean: np.ndarray  # (G D,)
    directions: np.ndarray  # (R, G D), orthonormal

    @classmethod
    def fit(cls, supervectors: np.ndarray, speakers: np.ndarray, rank: int) -> Self:
        from sklearn.utils.extmath import randomized_svd  # slow to import, and only training needs it

        within = supervectors.astype(np.float32)
        mean = within.mean(axis=0)
        for speaker in (names := np.unique(speakers)):
            within[speakers == speaker] -= within[speakers == speaker].mean(axis=0)
        rank = max(1, min(rank, (len(within) - len(names)) // 8, len(mean) // 8))
        *_, directions = randomized_svd(within, rank, n_oversamples=40, n_iter=1, random_state=0)
        return cls(mean, directions)

    def removed(self, supervectors: np.ndarray) -> np.ndarray:
        """What is left, at length 1."""
        centred = supervectors - self.mean
        return unit(centred - centred @ self.directions.T @ self.directions)


@dataclass(frozen=True)
class Space:
    """What turns pieces into voiceprints."""

    nuisances: tuple[Nuisance, ...]
    cohort: np.ndarray  # (C, V) voices, in half precision
    gaussians: int  # of all the UBMs

    @classmethod
    def fit(cls, pieces: Sequence[Piece], speakers: np.ndarray, rank: int, cohort: Sequence[int]) -> Self:
        """`cohort` has the indices of its pieces."""
        nuisances = tuple(Nuisance.fit(own, speakers, rank) for own in _supervectors(pieces))
        drawn = [pieces[index] for index in cohort]
        return cls(nuisances, _voices(nuisances, drawn).astype(np.float16), len(pieces[0].sounds))

    @property
    def widths(self) -> tuple[int, ...]:
        """Of the vectors in a row."""
        return self.cohort.shape[1], surroundings.SIZE, surroundings.SIZE, self.gaussians

    @property
    def size(self) -> int:
        return sum(self.widths) + len(Prints._fields) - len(self.widths)

    def rows(self, speakers: Sequence[Sequence[Piece]]) -> np.ndarray:
        """A mean over pieces has the cosines that one piece expects, so length alone cannot raise a score."""
        pieces, sizes = list(chain.from_iterable(speakers)), list(map(len, speakers))
        owners, rows = np.repeat(range(len(sizes)), sizes), np.zeros((len(sizes), self.size), np.float32)
        for start in range(0, len(pieces), _PIECES_AT_ONCE):
            block = slice(start, start + _PIECES_AT_ONCE)
            for owner, row in zip(owners[block], np.column_stack(self._prints(pieces[block])), strict=True):
                rows[owner] += row / sizes[owner]
        return rows

    @cached_property
    def _cohort(self) -> np.ndarray:
        return self.cohort.astype(np.float32)

    def _prints(self, pieces: Sequence[Piece]) -> Prints:
        voices = _voices(self.nuisances, pieces)
        highest = np.sort(voices @ self._cohort.T, axis=1)[:, -max(2, len(self.cohort) // 4) :]
        ripples, sounds, *scalars = (np.array(own, np.float32) for own in list(zip(*pieces, strict=True))[1:])
        cohort = highest.mean(axis=1), highest.std(axis=1) + 1e-6
        lengths = (np.linalg.norm(own, axis=1) for own in (ripples[:, 0], sounds))
        return Prints(voices, unit(ripples[:, 0]), unit(ripples[:, 1]), sounds, *cohort, *lengths, *scalars)


def _supervectors(pieces: Sequence[Piece]) -> Iterator[np.ndarray]:
    return map(np.array, zip(*(own.supervectors for own in pieces), strict=True))


def _voices(nuisances: Sequence[Nuisance], pieces: Sequence[Piece]) -> np.ndarray:
    return np.hstack(list(map(Nuisance.removed, nuisances, _supervectors(pieces)))) / len(nuisances) ** 0.5
