"""Unsupervised speaker classes: one GMM a class, and each utterance in the class that fits it best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyfa.asr.emissions import Emissions, Workspace, find_slot, make_emissions, start_utterance
from pyfa.gmm import DiagGmm, GmmStats, accumulate
from pyfa.jit import kernel
from pyfa.jit.simd import LANES

_NUDGE = 0.2  # in standard deviations
_SUPERVECTOR_RELEVANCE = 4.0
_POWER_ITERATIONS = 30
# In natural logs: about four deviations of the difference between two near classes on one frame.
_MARGIN = 12.0


@dataclass(frozen=True)
class ClassStats:
    gmm: GmmStats  # (Z, G)
    classes: np.ndarray  # of each utterance, in order

    def __add__(self, other: "ClassStats") -> "ClassStats":
        return ClassStats(self.gmm + other.gmm, np.concatenate([self.classes, other.classes]))


def select(gmms: DiagGmm, index: int | np.ndarray) -> DiagGmm:
    """Index a batch of mixtures along its first axis."""
    return DiagGmm(gmms.weights[index], gmms.means[index], gmms.variances[index])


def stack(gmms: Sequence[DiagGmm]) -> DiagGmm:
    return DiagGmm(*map(np.stack, zip(*((g.weights, g.means, g.variances) for g in gmms), strict=True)))


def classify(gmms: DiagGmm, frames: np.ndarray, bounds: np.ndarray, margin: float = _MARGIN) -> np.ndarray:
    """The likeliest of the mixtures (Z, G) for each utterance, which is frames[bounds[u] : bounds[u + 1]]."""
    shape = int(np.diff(bounds).max()), *frames.shape[1:]
    emissions = make_emissions(gmms.packed, shape, Workspace(), shares=False)
    totals = np.zeros((len(bounds) - 1, len(gmms.weights)))
    frames = np.require(frames, np.float32, ["C", "W"])
    _race(emissions, frames, bounds, np.empty(shape, np.float32), margin, totals)
    return totals.argmax(axis=1)


@kernel
def _race(
    emissions: Emissions,
    frames: np.ndarray,
    bounds: np.ndarray,
    shuffled: np.ndarray,
    margin: float,
    totals: np.ndarray,
) -> None:
    """Fill totals (U, Z) with Σ_t log p(o_t | class), or -inf for a class that falls too far behind.

    Frames are taken 16 at a time from all over the utterance. After n of its T frames, a class that ends
    level with the leader strays from it in proportion to √(n (T - n) / T). One that trails by `margin`
    times that is out.
    """
    for u in range(len(totals)):
        own, length, place = totals[u], bounds[u + 1] - bounds[u], 0
        stride = (length + LANES - 1) // LANES
        for offset in range(stride):
            for t in range(bounds[u] + offset, bounds[u + 1], stride):
                for d in range(frames.shape[1]):
                    shuffled[place, d] = frames[t, d]
                place += 1
        start_utterance(emissions, shuffled[:length])
        for first in range(0, length, LANES):
            seen, best, left = min(first + LANES, length), -np.inf, 0
            for z in range(len(own)):
                for t in range(first, seen if own[z] > -np.inf else first):
                    own[z] += emissions.log_densities[find_slot(emissions, t, z), t % LANES]
                best = max(best, own[z])
            for z in range(len(own)):
                if best - own[z] > margin * math.sqrt(seen * (length - seen) / length):
                    own[z] = -np.inf
                left += own[z] > -np.inf
            if left == 1:
                break


def accumulate_classes(
    gmms: DiagGmm, frames: np.ndarray, bounds: np.ndarray, given: np.ndarray | None = None
) -> ClassStats:
    """Give each utterance's statistics to its class: the one given, or else the likeliest."""
    classes = classify(gmms, frames, bounds) if given is None else given
    of_frames = np.repeat(classes, np.diff(bounds))
    moments, log_likelihood = np.zeros((*gmms.weights.shape, 1 + 2 * gmms.dimension)), 0.0
    for index in np.unique(classes).tolist():
        own = accumulate(select(gmms, index), frames[of_frames == index])
        moments[index] = np.column_stack([own.counts, own.sums, own.squares])
        log_likelihood += own.log_likelihood
    return ClassStats(GmmStats.from_moments(moments, log_likelihood), classes)


def supervector(gmm: DiagGmm, frames: np.ndarray) -> np.ndarray:
    """(G, D) float32: how far an utterance's MAP means lie from the mixture's, in weighted deviations."""
    stats = accumulate(gmm, frames, squares=False)
    counts = stats.counts[:, None]
    offsets = (stats.sums - counts * gmm.means) / (counts + _SUPERVECTOR_RELEVANCE)
    return (offsets * np.sqrt(gmm.weights[:, None] / gmm.variances)).astype(np.float32)


def principal_direction(supervectors: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The direction (G, D) in which utterances (N, G, D) differ most, by power iteration from `start`.

    The supervectors are overwritten.
    """
    if len(supervectors) < 2:
        return start
    rows = supervectors.reshape(len(supervectors), -1)
    rows -= rows.mean(axis=0)
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12  # so that no odd utterance decides alone
    direction = start.ravel().astype(np.float32)
    for _ in range(_POWER_ITERATIONS):
        direction = rows.T @ (rows @ direction)
        if not direction.any():
            return start
        direction /= np.sqrt(np.mean(direction**2))
    return direction.reshape(start.shape)


def random_direction(gmm: DiagGmm, rng: np.random.Generator) -> np.ndarray:
    return rng.choice([-1.0, 1.0], size=gmm.means.shape)


def nudged_pair(gmm: DiagGmm, direction: np.ndarray) -> list[DiagGmm]:
    """Two copies of a mixture, with their means moved apart along a direction (G, D) of unit mean square."""
    shift = _NUDGE * direction * np.sqrt(gmm.variances)
    return [DiagGmm(gmm.weights, gmm.means + sign * shift, gmm.variances) for sign in (-1, 1)]


def refill(gmms: DiagGmm, classes: np.ndarray, rng: np.random.Generator) -> DiagGmm:
    """Give each class that has no utterance one half of the largest class."""
    members = [select(gmms, index) for index in range(len(gmms.weights))]
    sizes = np.bincount(classes, minlength=len(members)).astype(float)
    for empty in np.flatnonzero(sizes == 0).tolist():
        largest = int(sizes.argmax())
        members[largest], members[empty] = nudged_pair(
            members[largest], random_direction(members[largest], rng)
        )
        sizes[[largest, empty]] = sizes[largest] / 2
    return stack(members)
