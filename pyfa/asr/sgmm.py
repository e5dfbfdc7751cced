"""Subspace GMMs (Povey et al., 2011): factor analysis of the states, as the first paper's is of speakers.

All states share I full-covariance Gaussians. Substate m of a state is only a vector v_m, which gives
Gaussian i the mean M_i v_m and the weight exp(w_i · v_m) / Σ_i' exp(w_i' · v_m).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyfa.asr.sgmm_kernels import EVERY_LANE, Scorer, Sums, add_frames
from pyfa.gmm import DiagGmm, best_gaussians
from pyfa.jit import simd
from pyfa.jit.simd import LANES

# In frames: what holds a vector and a basis near their old values, and a covariance near the mean of all.
_VECTOR_PRIOR, _BASIS_PRIOR, _COVARIANCE_PRIOR = 1.0, 20.0, 100.0
_WEIGHT_STEPS = 2
_SPLIT_DEVIATIONS = 0.1


@dataclass(frozen=True)
class SgmmStats:
    counts: np.ndarray  # (N, I)
    linear: np.ndarray  # (N, K)
    crossed: np.ndarray  # (I, D, K): Σ γ o vᵀ
    scatter: np.ndarray  # (I, D, D)
    log_likelihood: float

    def __add__(self, other: "SgmmStats") -> "SgmmStats":
        return SgmmStats(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Sgmm:
    selector: DiagGmm  # (I,): it chooses the Gaussians that a frame is scored on
    bases: np.ndarray  # (I, D, K): M
    covariances: np.ndarray  # (I, D, D)
    directions: np.ndarray  # (I, K): w
    vectors: np.ndarray  # (N, K)
    mixing: np.ndarray  # (N,): each substate's share of its state
    bounds: np.ndarray  # (J + 1,): of each state's substates
    weights: tuple[float, float] = (
        1.0,
        0.0,
    )  # of its log density, and of the plain GMM's, in a state's score

    @classmethod
    def start(cls, ubm: DiagGmm, states: int, size: int) -> "Sgmm":
        """Every state is the UBM. The other directions move its means alike, most where they differ."""
        deviations = np.sqrt(ubm.weights @ ubm.variances)
        spread = np.linalg.eigh(np.atleast_2d(np.cov((ubm.means / deviations).T, aweights=ubm.weights)))[1][
            :, ::-1
        ]
        axes = np.broadcast_to(
            deviations[:, None] * spread[:, : size - 1], (ubm.gaussians, ubm.dimension, size - 1)
        )
        bases, covariances = np.dstack([ubm.means, axes]), ubm.variances[..., None] * np.eye(ubm.dimension)
        vectors = np.tile(np.eye(1, size), (states, 1))
        return cls(
            ubm,
            bases,
            covariances,
            np.zeros((ubm.gaussians, size)),
            vectors,
            np.ones(states),
            np.arange(states + 1),
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    @property
    def owners(self) -> np.ndarray:
        """(N,): each substate's state."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def _projected(self) -> tuple[np.ndarray, np.ndarray]:
        """Σ_i⁻¹ M_i (I, D, K), and H_i = M_iᵀ Σ_i⁻¹ M_i (I, K, K)."""
        solved = np.linalg.solve(self.covariances, self.bases)
        return solved, self.bases.mT @ solved

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        (count, dimension, size), (solved, grams) = self.bases.shape, self._projected
        factors, width = np.linalg.cholesky(self.covariances), simd.padded(size)
        projections = simd.aligned_zeros((count, dimension, width + simd.padded(dimension)))
        projections[..., :size], projections[..., width : width + dimension] = (
            solved,
            np.linalg.inv(factors).mT,
        )
        constants = np.log(np.sqrt(2 * np.pi) * factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        squares = _triangles(grams * (2 - np.eye(size))) @ _outer(self.vectors).T
        normalisers = (
            _log_weights(self.directions, self.vectors) + np.log(self.mixing)[:, None] - constants
        ).T - squares / 2
        vectors = simd.aligned_zeros((len(self.vectors), width))
        vectors[:, :size] = self.vectors
        return (
            projections,
            np.ascontiguousarray(normalisers, np.float32),
            vectors,
            self.bounds.astype(np.int64),
        )

    def scorer(self, frames: np.ndarray) -> Scorer:
        return _scorer(self._tables, self.weights, selected_gaussians(self.selector, frames))

    def accumulate(
        self, frames: np.ndarray, states: np.ndarray, selected: np.ndarray, lanes: np.ndarray | None = None
    ) -> SgmmStats:
        """The E step over frames (T, D), given each one's state and Gaussians. They are best sorted.

        `lanes`, from `every_lane`, is narrowed to the Gaussians that are worth trying in the next pass.
        """
        frames, states = np.ascontiguousarray(frames, np.float32), states.astype(np.int32)
        scorer = _scorer(self._tables, self.weights, selected.astype(np.uint32))
        count, dimension, size = self.bases.shape
        shapes = (len(self.vectors), count), scorer.vectors.shape, scorer.projections.shape
        sums, width = Sums(*map(simd.aligned_zeros, shapes)), scorer.vectors.shape[1]
        lanes, pair = every_lane(len(frames)) if lanes is None else lanes, np.zeros_like(scorer.rows[:1])
        total = add_frames(scorer, frames, states, lanes, sums, pair)
        parts = sums.linear[:, :size], sums.moments[..., :size], sums.moments[..., width : width + dimension]
        linear, crossed, scatter = (own.astype(np.float64) for own in parts)
        return SgmmStats(sums.counts, linear, crossed, scatter, total)

    def updated(self, stats: SgmmStats, *, vectors_only: bool = False, bases_too: bool = False) -> "Sgmm":
        """The M step. The bases move only in some, since they and the vectors can overshoot together."""
        totals = stats.counts.sum(axis=1, dtype=np.float64) + 1e-3
        mixing = totals / np.add.reduceat(totals, self.bounds[:-1])[self.owners]
        model = replace(self, vectors=self._new_vectors(stats), mixing=mixing)
        if vectors_only:
            return model
        counts, bases = stats.counts.sum(axis=0, dtype=np.float64)[:, None, None], self.bases
        grams = _summed(stats.counts.T, self.vectors)
        crossed = stats.crossed @ bases.mT
        residuals = stats.scatter - crossed - crossed.mT + bases @ grams @ bases.mT
        usual = residuals.sum(axis=0) / counts.sum()
        usual += 1e-4 * np.trace(usual) / len(usual) * np.eye(len(usual))
        covariances = (residuals + _COVARIANCE_PRIOR * usual) / (counts + _COVARIANCE_PRIOR)
        if bases_too:
            prior = _BASIS_PRIOR * (grams.sum(axis=0) / counts.sum() + 1e-6 * np.eye(bases.shape[2]))
            bases = np.linalg.solve(grams + prior, (stats.crossed + bases @ prior).mT).mT
        directions = _new_directions(self.directions, model.vectors, stats.counts)
        return replace(
            model, bases=bases, covariances=(covariances + covariances.mT) / 2, directions=directions
        )

    def _usual_gram(self, counts: np.ndarray) -> np.ndarray:
        gram = np.average(self._projected[1], axis=0, weights=counts.sum(axis=0))
        return gram + 1e-4 * np.eye(len(gram))

    def _new_vectors(self, stats: SgmmStats) -> np.ndarray:
        """Each solves H v = g, where the weights' part of the objective is bounded by a quadratic."""
        counts, directions = stats.counts, self.directions
        expected = counts.sum(axis=1, keepdims=True) * np.exp(_log_weights(directions, self.vectors))
        bound, prior = np.maximum(counts, expected), _VECTOR_PRIOR * self._usual_gram(counts)
        targets = (
            stats.linear
            + (counts - expected + bound * (self.vectors @ directions.T)) @ directions
            + self.vectors @ prior
        )
        grams = counts @ _triangles(self._projected[1]) + bound @ _outer(directions) + _triangles(prior)
        return np.linalg.solve(_symmetric(grams), targets[..., None])[..., 0]

    def split(self, stats: SgmmStats, wanted: np.ndarray, rng: np.random.Generator) -> "Sgmm":
        """Halve each state's heaviest substates, until it has `wanted` (J,) or twice its number."""
        owners, had = self.owners, np.diff(self.bounds)
        ranks = np.argsort(np.lexsort((-self.mixing, owners))) - self.bounds[owners]
        copies = 1 + (ranks < (wanted - had)[owners])
        whitening = np.linalg.inv(np.linalg.cholesky(self._usual_gram(stats.counts)))
        shifts = (
            _SPLIT_DEVIATIONS * rng.standard_normal(self.vectors.shape) @ whitening * (copies - 1)[:, None]
        )
        vectors = np.repeat(self.vectors - shifts, copies, axis=0)
        vectors[np.cumsum(copies) - 1] += 2 * shifts
        bounds = np.append(0, np.cumsum(copies))[self.bounds]
        return replace(self, vectors=vectors, mixing=np.repeat(self.mixing / copies, copies), bounds=bounds)


def selected_gaussians(selector: DiagGmm, frames: np.ndarray) -> np.ndarray:
    return best_gaussians(selector, frames, LANES)[0]


def every_lane(frames: int) -> np.ndarray:
    return np.full(frames, EVERY_LANE, np.uint16)


def _scorer(tables: tuple[np.ndarray, ...], weights: tuple[float, float], selected: np.ndarray) -> Scorer:
    projections, normalisers, vectors, bounds = tables
    shapes = (
        (LANES, projections.shape[2]),
        (vectors.shape[1], LANES),
        (2, LANES),
        (np.diff(bounds).max(initial=0), LANES),
    )
    scratch: Any = [*map(simd.aligned_zeros, shapes), np.empty(len(bounds) - 1, np.float32)]
    return Scorer(
        projections, normalisers, vectors, bounds, np.array(weights, np.float32), selected, *scratch
    )


def no_scorer() -> Scorer:
    tables = [np.zeros((0,) * axes, np.float32) for axes in (3, 2, 2)]
    return _scorer((*tables, np.zeros(1, np.int64)), (0.0, 1.0), np.zeros((0, LANES), np.uint32))


def _triangles(matrices: np.ndarray) -> np.ndarray:
    """The upper triangles of symmetric matrices (..., K, K), which halve the work of a product."""
    return matrices[..., *np.triu_indices(matrices.shape[-1])].astype(np.float32)


def _symmetric(triangles: np.ndarray) -> np.ndarray:
    size = math.isqrt(2 * triangles.shape[1])
    places, (rows, columns) = np.empty((size, size), int), np.triu_indices(size)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return triangles.take(places, axis=1).astype(np.float64)


def _outer(vectors: np.ndarray) -> np.ndarray:
    """The triangle of each v vᵀ."""
    own, (rows, columns) = vectors.T.astype(np.float32, order="C"), np.triu_indices(vectors.shape[1])
    return (own[rows] * own[columns]).T


def _summed(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(A, K, K): Σ_b weights[a, b] v_b v_bᵀ."""
    return _symmetric(weights.astype(np.float32, copy=False) @ _outer(vectors))


def _log_weights(directions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(N, I)"""
    logits = vectors.astype(np.float32) @ directions.T.astype(np.float32)
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _new_directions(directions: np.ndarray, vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Newton steps on Σ γ_mi log weight_mi, each halved until it gains."""
    totals, logs = counts.sum(axis=1, keepdims=True), _log_weights(directions, vectors)
    prior = vectors.T @ vectors / len(vectors) + 1e-4 * np.eye(vectors.shape[1])
    for _ in range(_WEIGHT_STEPS):
        expected, before = totals * np.exp(logs), (counts * logs).sum(dtype=np.float64)
        gradient = (counts - expected).T @ vectors
        step = np.linalg.solve(_summed(np.maximum(counts, expected).T, vectors) + prior, gradient[..., None])[
            ..., 0
        ]
        for share in 1, 0.5, 0.25, 0.125:
            tried = _log_weights(directions + share * step, vectors)
            if (counts * tried).sum(dtype=np.float64) >= before:
                directions, logs = directions + share * step, tried
                break
    return directions
