import numpy as np
import pytest
from numba import njit

from pyfa.jit import simd


@njit
def apply_all(values, results):
    for row in range(0, len(values), 16):
        simd.transpose(values, (row, 0), results, (2, row, 0))
    for row in range(len(values)):
        simd.store(results, (0, row, 0), simd.exp(0.0 - simd.load(values, (row, 0))))
        simd.store(results, (1, row, 0), simd.log(simd.load(values, (row, 0))))


def test_vector_functions_match_numpy():
    values = np.linspace(0.01, 300, 64 * 16, dtype=np.float32).reshape(64, 16)
    results = np.zeros((3, 64, 16), np.float32)
    apply_all(values, results)
    assert results[0] == pytest.approx(np.exp(-np.minimum(values, 40).astype(float)), rel=4e-6, abs=0)
    assert results[1] == pytest.approx(np.log(values.astype(float)), abs=2e-6)
    assert np.array_equal(results[2].reshape(4, 16, 16), values.reshape(4, 16, 16).transpose(0, 2, 1))


@njit
def multiply(left, rows, right, results):
    consecutive, chosen = simd.products(left, 2, right, 1), simd.products(left, rows, right, 1)
    for i in range(simd.TILE):
        simd.store(results, (0, i, 0), consecutive[i])
        simd.store(results, (1, i, 0), chosen[i])


def test_products_are_rows_of_the_matrix_product():
    rng = np.random.default_rng(0)
    left, right = rng.random((20, 7), np.float32), rng.random((2, 9, 16), np.float32)
    rows, results = rng.integers(20, size=simd.TILE), np.zeros((2, simd.TILE, 16), np.float32)
    multiply(left, rows, right, results)
    assert results == pytest.approx(
        (left @ right[1, :7])[np.array([2 + np.arange(simd.TILE), rows])], rel=1e-5
    )
