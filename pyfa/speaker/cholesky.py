"""Solve and invert many small positive definite matrices, 16 at a time in the lanes of vectors.

A symmetric R × R matrix is packed: its lower triangle, row by row, in P = R (R + 1) / 2 values.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from pyfa.jit import inlined, kernel, simd, subroutine
from pyfa.jit.simd import LANES, load, store

_ALL_LANES = 2**LANES - 1
_STRIP = 128  # rows of lanes that stay in the cache while they are transposed
# A pivot below this share of its diagonal entry shows a matrix that rounding may have left indefinite.
# Then the diagonal is raised, by R times the second share.
_LEAST_PIVOT, _ROUNDING = 1e-4, 3e-7


def packed(matrices: np.ndarray) -> np.ndarray:
    """From (..., R, R) to (..., P)."""
    rank = matrices.shape[-1]
    return matrices.reshape(*matrices.shape[:-2], rank**2).take(_places(rank)[0], axis=-1)


def unpacked(triangles: np.ndarray) -> np.ndarray:
    """From (..., P) to (..., R, R)."""
    return triangles.take(_places(math.isqrt(2 * triangles.shape[-1]))[1], axis=-1)


@cache
def _places(rank: int) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.tril_indices(rank)
    places = np.empty((rank, rank), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows * rank + columns, places


def solve(triangles: np.ndarray, ridge: float, rows: np.ndarray) -> np.ndarray:
    """Return rows (A + ridge I)⁻¹ as float32 (N, K, R), for packed A (N, P) and rows (N, K, R)."""
    return _solved(np.require(triangles, np.float32, ["C", "W"]), ridge, rows, False)[0]


def posteriors(triangles: np.ndarray, projections: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """With L = I + A, return x = L⁻¹ B (N, R), packed L⁻¹ + x xᵀ (N, P), and Σ log|L|. May overwrite A."""
    triangles = np.require(triangles, np.float32, ["C", "W"])
    factors, log_determinant = _solved(triangles, 1.0, projections[:, None], True)
    return factors[:, 0], triangles, log_determinant


def _solved(triangles: np.ndarray, ridge: float, rows: np.ndarray, moments: bool) -> tuple[np.ndarray, float]:
    rows, size = np.array(rows, np.float32, order="C"), triangles.shape[1]
    scratch = (simd.aligned_zeros((own, LANES)) for own in (size, size, *[rows.shape[2]] * 3))
    return rows, _solve(triangles, ridge, rows, moments, *scratch)


@kernel
def _solve(
    triangles: np.ndarray,
    ridge: float,
    rows: np.ndarray,
    moments: bool,
    factor: np.ndarray,
    inverse: np.ndarray,
    scales: np.ndarray,
    solution: np.ndarray,
    column: np.ndarray,
) -> float:
    """Solve in place, and return the sum of the log-determinants. The last five are scratch, in lanes."""
    rank, log_determinant = len(scales), 0.0
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        for share in (0.0, _ROUNDING * rank):
            _to_lanes(triangles, first, count, factor)
            if _factorise(factor, ridge, share, scales):
                break
        for i in range(rank):
            for lane in range(count):
                log_determinant -= math.log(scales[i, lane])
        for k in range(rows.shape[1]):
            for lane in range(count):
                for i in range(rank):
                    solution[i, lane] = rows[first + lane, k, i]
            _substitute(factor, scales, 0, solution)
            for lane in range(count):
                for i in range(rank):
                    rows[first + lane, k, i] = solution[i, lane]
        if moments:
            for j in range(rank):
                for i in range(j, rank):
                    store(column, (i, 0), 1.0 if i == j else 0.0)
                _substitute(factor, scales, j, column)
                for i in range(j, rank):
                    outer = load(solution, (i, 0)) * load(solution, (j, 0))
                    store(inverse, (i * (i + 1) // 2 + j, 0), load(column, (i, 0)) + outer)
            for start in range(0, len(inverse), _STRIP):
                for lane in range(count):
                    values, strip = triangles[first + lane, start:], inverse[start : start + _STRIP]
                    for p in range(len(strip)):
                        values[p] = strip[p, lane]
    return log_determinant


@inlined
def _to_lanes(triangles: np.ndarray, first: int, count: int, lanes: np.ndarray) -> None:
    for start in range(0, len(lanes), _STRIP):
        for lane in range(LANES):
            values, strip = triangles[first + min(lane, count - 1), start:], lanes[start : start + _STRIP]
            for p in range(len(strip)):
                strip[p, lane] = values[p]


@inlined
def _dot(left: np.ndarray, start: int, right: np.ndarray, other_start: int, count: int) -> Any:
    """In two sums that take turns, so that an addition need not wait for the last."""
    one = other = simd.zeros()
    for k in range(count):
        one, other = other + load(left, (start + k, 0)) * load(right, (other_start + k, 0)), one
    return one + other


@subroutine
def _factorise(factor: np.ndarray, ridge: float, share: float, scales: np.ndarray) -> bool:
    """Turn A into the unit lower triangle T of A + ridge I = T diag(1 / scales) Tᵀ, off its diagonal.

    A's diagonal is raised by `share` of itself. Return whether every pivot can be trusted.
    """
    trusted = _ALL_LANES
    for i in range(len(scales)):
        row = i * (i + 1) // 2
        for j in range(i):
            store(
                factor,
                (row + j, 0),
                load(factor, (row + j, 0)) - _dot(factor, row, factor, j * (j + 1) // 2, j),
            )
        pivot = diagonal = load(factor, (row + i, 0)) * (1 + share) + ridge
        for j in range(i):
            unscaled = load(factor, (row + j, 0))
            scaled = unscaled * load(scales, (j, 0))
            store(factor, (row + j, 0), scaled)
            pivot = pivot - scaled * unscaled
        store(scales, (i, 0), 1.0 / pivot)
        trusted &= simd.lanes_above(pivot, diagonal * _LEAST_PIVOT)
    return trusted == _ALL_LANES


@subroutine
def _substitute(factor: np.ndarray, scales: np.ndarray, first: int, values: np.ndarray) -> None:
    """Solve for values[first:] in place, as if the values before those were zeros."""
    for i in range(first, len(scales)):
        known = _dot(factor, i * (i + 1) // 2 + first, values, first, i - first)
        store(values, (i, 0), load(values, (i, 0)) - known)
    for i in range(first, len(scales)):
        store(values, (i, 0), load(values, (i, 0)) * load(scales, (i, 0)))
    for i in range(len(scales) - 1, first, -1):
        row, value = i * (i + 1) // 2, load(values, (i, 0))
        for k in range(first, i):
            store(values, (k, 0), load(values, (k, 0)) - load(factor, (row + k, 0)) * value)
