"""The compiled passes around the two matrix products of a GMM."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

# Posteriors below e^-30 of a frame's best change no float32 sum, and would breed slow denormals.
_NEGLIGIBLE = np.float32(-30.0)
_UNDERFLOW = np.float32(-87.0)

# Called without their first argument, which mypy cannot know.
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def _float_from_bits(_context: Any, _bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), generate


@_intrinsic
def fast_max(_context: Any, _a: Any, _b: Any) -> Any:
    """The greater of two finite float32 values, inside a kernel. Unlike `max`, a loop over it vectorises."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        single = arguments[0].type
        maximum = builder.module.declare_intrinsic(
            "llvm.maxnum", [single], ir.FunctionType(single, [single] * 2)
        )
        return builder.call(maximum, arguments, fastmath=("fast",))

    return types.float32(types.float32, types.float32), generate


@njit(nogil=True, cache=True, fastmath={"contract"}, forceinline=True)
def fast_exp(x: np.float32) -> np.float32:
    """Return e^x for x < 88 within 3e-7 of itself, and 0 for x <= -87.

    It has no call and no branch, so a loop around it vectorises, which one around np.exp does not.
    With n = round(x / ln 2) and r = x - n ln 2, e^x = 2^n e^r, and e^r is its Taylor series.
    """
    x = np.float32(x)
    clipped = x if x > _UNDERFLOW else _UNDERFLOW
    n = np.floor(clipped * np.float32(1.4426950408889634) + np.float32(0.5))
    r = clipped - n * np.float32(0.693359375) + n * np.float32(2.1219444e-4)  # ln 2, in two parts
    series = np.float32(1 / 120) + r * np.float32(1 / 720)
    series = np.float32(1 / 24) + r * series
    series = np.float32(1 / 6) + r * series
    series = np.float32(1 / 2) + r * series
    series = np.float32(1) + r * (np.float32(1) + r * series)
    power = _float_from_bits(np.int32((np.int32(n) + 127) << 23))
    return series * power if x > _UNDERFLOW else np.float32(0)


@njit(nogil=True, cache=True, fastmath=True)
def normalise_rows(scores: np.ndarray, log_sums: np.ndarray) -> None:
    """Replace float32 log scores (T, G) by posteriors, and fill log_sums (T,) with each row's log-sum-exp."""
    count, gaussians = scores.shape
    for t in range(count):
        peak = scores[t, 0]
        for g in range(gaussians):
            peak = fast_max(peak, scores[t, g])
        total = np.float32(0)
        for g in range(gaussians):
            gap = scores[t, g] - peak
            value = fast_exp(gap) if gap > _NEGLIGIBLE else np.float32(0)
            scores[t, g] = value
            total += value
        scale = np.float32(1) / total
        for g in range(gaussians):
            scores[t, g] *= scale
        log_sums[t] = peak + np.log(total)


@njit(nogil=True, cache=True)
def expand_rows(frames: np.ndarray, expanded: np.ndarray) -> None:
    """Fill expanded (T, 1 + 2D) with [1, o, o²] from frames (T, D)."""
    dimension = frames.shape[1]
    for t in range(len(frames)):
        expanded[t, 0] = 1
        for d in range(dimension):
            expanded[t, 1 + d] = frames[t, d]
        for d in range(dimension):
            expanded[t, np.uint64(1 + dimension + d)] = frames[t, d] ** 2  # an unsigned index vectorises


@njit(nogil=True, cache=True)
def add_to(totals: np.ndarray, block: np.ndarray) -> None:
    """Add float32 block (K, G) to the first K rows of float64 totals. numpy is slow at mixed precisions."""
    for k in range(block.shape[0]):
        for g in range(block.shape[1]):
            totals[k, g] += block[k, g]
