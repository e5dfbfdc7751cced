import numpy as np
import pytest
from numba import njit

from pyfa.asr import simd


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
    assert results[0] == pytest.approx(np.exp(-np.minimum(values, 40).astype(float)), rel=1e-5, abs=0)
    assert results[1] == pytest.approx(np.log(values.astype(float)), abs=2e-6)
    assert np.array_equal(results[2].reshape(4, 16, 16), values.reshape(4, 16, 16).transpose(0, 2, 1))
