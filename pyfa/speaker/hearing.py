"""From samples to the measurements that voiceprints are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyfa.features.detector import detect
from pyfa.features.spec import FrontEndSpec
from pyfa.features.surroundings import long_spectra, ripples
from pyfa.gmm import DiagGmm
from pyfa.speaker.scoring import session_statistics

_LEAST_ODDS = 1.5  # a frame that another sound has a share in is worse than none
_RELEVANCE = 4.0


class Session(NamedTuple):
    frames: Sequence[np.ndarray]  # of speech, for each front end
    spectra: np.ndarray
    clarity: float


class Piece(NamedTuple):
    """What is measured of a stretch of one speaker's speech."""

    supervectors: Sequence[np.ndarray]  # (G D,) for each front end, in half precision
    ripples: np.ndarray
    sounds: np.ndarray  # √(share of the frames) − √weight, for the Gaussians of all the UBMs
    distance: float  # from the UBMs' means
    seconds: float
    clarity: float


def analyse(front_ends: Sequence[FrontEndSpec], samples: np.ndarray, name: str) -> Session:
    """Raises Unusable."""
    rate = front_ends[0].options.sample_rate
    with np.errstate(all="ignore"):  # the front end names what is wrong with wild samples
        detection = detect(samples, rate)
    strict = detection.stricter(_LEAST_ODDS)
    frames = [own.extract(samples, name, detection=strict) for own in front_ends]
    return Session(frames, long_spectra(samples, rate), detection.clarity)


@dataclass(frozen=True)
class Ear:
    front_ends: tuple[FrontEndSpec, ...]
    ubms: tuple[DiagGmm, ...]
    piece_seconds: float  # of speech. More is cut into pieces, since the calibration has met no more

    @property
    def rate(self) -> int:
        return self.front_ends[0].options.sample_rate

    def hear(self, sessions: Sequence[Session]) -> list[Piece]:
        """One speaker's sessions, end to end."""
        frames, spectra, clarities = zip(*sessions, strict=True)
        sizes = [len(own[0]) for own in frames]
        streams = [*map(np.vstack, zip(*frames, strict=True)), np.vstack(spectra)]
        seconds = sum(sizes) * self.front_ends[0].frame_seconds
        count = int(np.clip(round(seconds / self.piece_seconds), 1, min(map(len, streams))))
        parts = zip(*(np.array_split(own, count) for own in streams), strict=True)
        return [self.piece(Session(own[:-1], own[-1], np.average(clarities, weights=sizes))) for own in parts]

    def piece(self, session: Session) -> Piece:
        """A supervector has the blocks v_g = F_g / √(N_g + τ), each divided by √(|v_g|² + the mean of those).

        That keeps a few Gaussians, such as those that a ticking clock fills, from ruling the rest.
        """
        supervectors, sounds, distances = [], [], []
        for ubm, frames in zip(self.ubms, session.frames, strict=True):
            stats = session_statistics(ubm, frames)
            blocks = stats.first[0] / np.sqrt(stats.counts[0, :, None] + _RELEVANCE)
            squares = np.square(blocks).sum(axis=1, keepdims=True) + 1e-20
            supervectors.append(unit((blocks / np.sqrt(squares + squares.mean())).ravel()).astype(np.float16))
            sounds.append(np.sqrt(stats.counts[0] / len(frames)) - np.sqrt(ubm.weights))
            distances.append(np.log(squares.mean()))
        seconds = len(session.frames[0]) * self.front_ends[0].frame_seconds
        joined = np.concatenate(sounds, dtype=np.float32) / len(sounds) ** 0.5
        return Piece(
            supervectors, ripples(session.spectra), joined, np.mean(distances), seconds, session.clarity
        )


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-20)
