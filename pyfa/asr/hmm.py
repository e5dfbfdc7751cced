"""The acoustic model, plain or stranded, its statistics and its maximum-likelihood update."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.strands import LEAVE, STAY
from pyfa.gmm import DiagGmm, Floors, GmmStats, PackedStats, ml_update
from pyfa.jit import simd

_FLAT_LOOP = 0.75
_LEAST_MOVE = 0.01  # no state may become impossible to stay in, or to leave


class Moves(NamedTuple):
    """Transitions as the kernels read them."""

    log_probs: np.ndarray  # (S, 2): of staying and of leaving
    mtms: np.ndarray  # (S, 2, M, M') float32; no states in a plain model
    uniform: np.ndarray  # (1, M'): the strand of the first frame


@dataclass(frozen=True)
class Hmm:
    """S states of M Gaussians. With mixture transition matrices it is stranded, and uses no weights."""

    gmm: DiagGmm  # (S, M)
    loops: np.ndarray  # (S,): the probability of staying in a state
    mtms: np.ndarray | None = None  # (S, 2, M, M): for staying and for leaving; rows sum to 1
    acoustic_scale: float = 1.0  # each Gaussian's density is raised to this power

    def __post_init__(self) -> None:
        states, gaussians = self.gmm.weights.shape
        if self.loops.shape != (states,) or not ((self.loops > 0) & (self.loops < 1)).all():
            raise ValueError(f"need {states} loop probabilities between 0 and 1")
        shape = (states, 2, gaussians, gaussians)
        if self.mtms is not None and (self.mtms.shape != shape or not (self.mtms > 0).all()):
            raise ValueError(f"need positive mixture transition matrices of shape {shape}")

    def __getstate__(self) -> dict[str, object]:
        """Without `packed`, whose layout suits this processor and perhaps not a worker's."""
        return {name: value for name, value in vars(self).items() if name != "packed"}

    @property
    def stranded(self) -> bool:
        return self.mtms is not None

    @property
    def strand_width(self) -> int:
        return simd.padded(self.gmm.gaussians) if self.stranded else 0

    @cached_property
    def packed(self) -> np.ndarray:
        return self.gmm.tiled(not self.stranded) * np.float32(self.acoustic_scale)

    @cached_property
    def moves(self) -> Moves:
        states, gaussians = self.gmm.weights.shape
        width = simd.padded(gaussians)
        mtms = simd.aligned_zeros((states if self.stranded else 0, 2, gaussians, width))
        if self.mtms is not None:
            mtms[..., :gaussians] = self.mtms
        uniform = np.zeros((1, width), np.float32)
        uniform[0, :gaussians] = 1 / gaussians
        return Moves(np.log(np.stack([self.loops, 1 - self.loops], axis=1)), mtms, uniform)


@dataclass(frozen=True)
class HmmStats:
    packed: PackedStats  # (S, M), with the log-likelihood of the utterances
    moves: np.ndarray  # (S, 2): expected stays and exits
    mtms: np.ndarray  # (S, 2, M, M): the same between Gaussians; no states in a plain model
    failed: tuple[str, ...] = ()  # utterances with no path, which add nothing

    @cached_property
    def gmm(self) -> GmmStats:
        return self.packed.unpacked()

    def __add__(self, other: "HmmStats") -> "HmmStats":
        return HmmStats(
            self.packed + other.packed,
            self.moves + other.moves,
            self.mtms + other.mtms,
            self.failed + other.failed,
        )


def flat_start(states: int, mean: np.ndarray, variance: np.ndarray, quiet: Sequence[int]) -> Hmm:
    """Give every state the data's Gaussian, but start the `quiet` ones lower in column 0, the log energy.

    Without that hint, the first and last states of words learn the pauses, and silence does not.
    """
    means, variances = (np.tile(values, (states, 1, 1)) for values in (mean, variance))
    if quiet:
        means[:, 0, 0] += np.sqrt(variance[0]) * np.where(np.isin(np.arange(states), quiet), -1.0, 0.5)
    return Hmm(DiagGmm(np.ones((states, 1)), means, variances), np.full(states, _FLAT_LOOP))


def update_loops(loops: np.ndarray, moves: np.ndarray) -> np.ndarray:
    visits = moves[:, STAY] + moves[:, LEAVE]
    estimate = np.divide(moves[:, STAY], visits, out=loops.copy(), where=visits > 0)
    return np.clip(estimate, _LEAST_MOVE, 1 - _LEAST_MOVE)


def update(hmm: Hmm, stats: HmmStats, floors: Floors) -> Hmm:
    """The M step for Gaussians, weights and loops. An unseen state stays as it was."""
    return replace(hmm, gmm=ml_update(hmm.gmm, stats.gmm, floors), loops=update_loops(hmm.loops, stats.moves))
