"""Unsupervised speaker classes: one GMM a class, and each utterance in the class that fits it best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyfa.asr.emissions import Workspace, add_log_likelihoods, pack_states, prepare
from pyfa.gmm import DiagGmm, GmmStats, accumulate

_NUDGE = 0.2  # in standard deviations
_SUPERVECTOR_RELEVANCE = 4.0
_POWER_ITERATIONS = 30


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


def stack_stats(stats: Sequence[GmmStats]) -> GmmStats:
    counts, sums, squares = map(np.stack, zip(*((s.counts, s.sums, s.squares) for s in stats), strict=True))
    return GmmStats(counts, sums, squares, sum(s.log_likelihood for s in stats))


def classify(gmms: DiagGmm, utterances: Sequence[np.ndarray]) -> np.ndarray:
    """The likeliest of the mixtures (Z, G) for each utterance's frames (T, D)."""
    packed, workspace = pack_states(gmms), Workspace()
    totals = np.zeros((len(utterances), len(packed)))
    for frames, row in zip(utterances, totals, strict=True):
        add_log_likelihoods(prepare(packed, frames, workspace, shares=False), len(frames), row)
    return totals.argmax(axis=1)


def accumulate_classes(gmms: DiagGmm, utterances: Sequence[np.ndarray]) -> ClassStats:
    """Classify each utterance, and give its statistics to its class."""
    classes, nothing = classify(gmms, utterances), np.zeros((0, gmms.dimension), np.float32)
    stats = []
    for index in range(len(gmms.weights)):
        members = [utterances[i] for i in np.flatnonzero(classes == index).tolist()]
        stats.append(accumulate(select(gmms, index), np.concatenate([nothing, *members])))
    return ClassStats(stack_stats(stats), classes)


def supervector(gmm: DiagGmm, frames: np.ndarray) -> np.ndarray:
    """(G, D) float32: how far an utterance's MAP means lie from the mixture's, in weighted deviations."""
    stats = accumulate(gmm, frames, squares=False)
    counts = stats.counts[:, None]
    offsets = (stats.sums - counts * gmm.means) / (counts + _SUPERVECTOR_RELEVANCE)
    return (offsets * np.sqrt(gmm.weights[:, None] / gmm.variances)).astype(np.float32)


def principal_direction(supervectors: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The direction (G, D) in which utterances (N, G, D) differ most, by power iteration from `start`."""
    if len(supervectors) < 2:
        return start
    rows = supervectors.reshape(len(supervectors), -1)
    rows = rows - rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12  # so that no odd utterance decides alone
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
