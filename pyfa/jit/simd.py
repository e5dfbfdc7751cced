"""A numba type for 16 float32 lanes, so that a kernel can keep its sums in registers.

LLVM maps the type to whatever the processor has: one AVX-512 register, two of AVX2, four of NEON.
Vectors take + - * with each other and with numbers. Nothing here checks bounds.
"""

import math
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen
from numba.extending import models, overload, register_model

LANES = 16
# Sums that `products` forms at once: enough to keep the multipliers busy, and few enough for the registers.
TILE = 8 if "+avx512f" in (os.environ.get("NUMBA_CPU_FEATURES") or codegen.get_host_cpu_features()) else 4

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_OPERATOR_OPTIONS: Any = {"forceinline": True, "_nrt": False}
_FUSABLE = ("contract",)
_LOWEST_EXPONENT = -40.0  # keeps products of a few results clear of slow denormals


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x16")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32, make: Any = np.empty) -> np.ndarray:
    """Like np.empty, but on a 64-byte boundary: a load that crosses a cache line costs two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Pages that are never written to cost nothing."""
    return aligned_empty(shape, make=np.zeros)


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type == _VECTOR:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of arguments[0][arguments[1]], as a pointer to a vector."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _is_row_of_floats(array: Any, index: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C" and len(index) == array.ndim


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The 16 values that start at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_VECTOR(array, index), generate) if _is_row_of_floats(array, index) else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or 16 copies of a number, from array[index] on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], value)
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.void(array, index, value), generate) if _is_row_of_floats(array, index) else None


@intrinsic
def spread(_typing: Any, array: Any, index: Any) -> Any:
    """16 copies of array[index]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        value = builder.load(builder.bitcast(address, ir.FloatType().as_pointer()))
        return _as_vector(context, builder, value, types.float32)

    return (_VECTOR(array, index), generate) if _is_row_of_floats(array, index) else None


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. The index may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, flag = _address(context, builder, signature, arguments), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, to keep, and as data

    return (types.void(array, index), generate) if _is_row_of_floats(array, index) else None


@intrinsic
def products(_typing: Any, left: Any, rows: Any, right: Any, panel: Any) -> Any:
    """TILE vectors: the i-th is Σ_k left[rows[i], k] right[panel, k], for left (N, K) and right (P, ≥ K, 16).

    `rows` is an array of indices, or the first of consecutive ones. The sums stay in registers.
    """
    result = types.UniTuple(_VECTOR, TILE)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def number(value: int) -> Any:
            return context.get_constant(types.intp, value)

        def pointer(place: int, array_type: Any, *index: Any) -> Any:
            array = context.make_array(array_type)(context, builder, arguments[place])
            return cgutils.get_item_pointer(context, builder, array_type, array, index)

        def row(i: int) -> Any:
            if isinstance(rows, types.Array):
                return context.cast(
                    builder, builder.load(pointer(1, rows, number(i))), rows.dtype, types.intp
                )
            return builder.add(context.cast(builder, arguments[1], rows, types.intp), number(i))

        starts = [pointer(0, left, row(i), number(0)) for i in range(TILE)]
        first = pointer(
            2, right, context.cast(builder, arguments[3], panel, types.intp), number(0), number(0)
        )
        columns = builder.bitcast(first, _FLOATS.as_pointer())
        depth = cgutils.unpack_tuple(builder, context.make_array(left)(context, builder, arguments[0]).shape)[
            1
        ]
        sums = [cgutils.alloca_once_value(builder, _constant(0)) for _ in starts]
        with cgutils.for_range(builder, depth) as loop:
            column = builder.load(builder.gep(columns, [loop.index], source_etype=_FLOATS), align=4)
            for start, total in zip(starts, sums, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                term = builder.fmul(
                    column, _as_vector(context, builder, value, types.float32), flags=_FUSABLE
                )
                builder.store(builder.fadd(builder.load(total), term, flags=_FUSABLE), total)
        return context.make_tuple(builder, result, [builder.load(total) for total in sums])

    is_valid = _is_row_of_floats(left, (0, 0)) and _is_row_of_floats(right, (0, 0, 0))
    return (result(left, rows, right, panel), generate) if is_valid else None


def _lanewise(build: Callable[..., Any]) -> Any:
    """Make an intrinsic of two vectors or numbers from build(builder, left, right)."""

    @intrinsic
    def function(_typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return build(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

        return _VECTOR(left, right), generate

    return function


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _define_operator(operation: Any, instruction: str) -> None:
    function = _lanewise(lambda builder, *both: getattr(builder, instruction)(*both, flags=_FUSABLE))

    @overload(operation, jit_options=_OPERATOR_OPTIONS)
    def _(left, right):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's
        return (lambda left, right: function(left, right)) if _VECTOR in (left, right) else None


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


maximum, minimum = _lanewise(_larger), _lanewise(_smaller)
_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def zeros(_typing: Any) -> Any:
    return _VECTOR(), lambda *_: _FLOATS([0.0] * LANES)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    """Make an intrinsic that folds a vector to a number, in a fixed order."""

    @intrinsic
    def function(_typing: Any, vector: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            for distance in (8, 4, 2, 1):
                swap = _INTEGERS([lane ^ distance for lane in range(LANES)])
                value = combine(builder, value, builder.shuffle_vector(value, value, swap))
            return builder.extract_element(value, ir.IntType(32)(0))

        return types.float32(vector), generate

    return function


lane_sum = _across_lanes(lambda builder, left, right: builder.fadd(left, right))
lane_max = _across_lanes(_larger)


@intrinsic
def lanes_above(_typing: Any, vector: Any, threshold: Any) -> Any:
    """An integer whose bit i says that lane i is above the threshold."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _as_vector(context, builder, arguments[1], threshold))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector, threshold), generate


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an integer that has one."""
    return types.int64(types.int64), lambda _c, builder, _s, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def where_above(_typing: Any, vector: Any, threshold: Any, values: Any) -> Any:
    """`values` in the lanes where the vector is above the threshold, and 0 in the others."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _as_vector(context, builder, arguments[1], threshold))
        return builder.select(above, arguments[2], _constant(0))

    return _VECTOR(vector, threshold, values), generate


@intrinsic
def choose(_typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other`, as a conditional move: for a condition that cannot be predicted."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return chosen(types.boolean, chosen, chosen), generate


def _constant(value: float) -> Any:
    return _FLOATS([float(np.float32(value))] * LANES)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Horner's rule, with the constant term first in the list."""
    result = _constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = builder.fadd(builder.fmul(result, x, flags=_FUSABLE), _constant(coefficient), flags=_FUSABLE)
    return result


@intrinsic
def exp(_typing: Any, vector: Any) -> Any:
    """e^max(x, -40) for x < 88, within 4e-6 of itself: 2^n times a polynomial in the remainder."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        x = _larger(builder, arguments[0], _constant(_LOWEST_EXPONENT))
        power = builder.fmul(x, _constant(1 / math.log(2)))
        rounder = _constant(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
        shifted = builder.fadd(power, rounder)
        remainder = builder.fsub(power, builder.fsub(shifted, rounder))
        series = _polynomial(builder, remainder, [math.log(2) ** k / math.factorial(k) for k in range(6)])
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)

    return _VECTOR(vector), generate


@intrinsic
def log(_typing: Any, vector: Any) -> Any:
    """ln x for normal x > 0, within 2e-6: with x = 2^n m, it is n ln 2 + 2 atanh((m - 1) / (m + 1))."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits, one, shift = builder.bitcast(arguments[0], _INTEGERS), _constant(1), _INTEGERS([23] * LANES)
        power = builder.ashr(builder.sub(bits, builder.bitcast(one, _INTEGERS)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(power, shift)), _FLOATS)
        ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / k for k in (1, 3, 5, 7, 9)])
        whole = builder.fmul(builder.sitofp(power, _FLOATS), _constant(math.log(2)))
        return builder.fadd(whole, builder.fmul(ratio, series))

    return _VECTOR(vector), generate


@intrinsic
def transpose(_typing: Any, source: Any, source_corner: Any, target: Any, target_corner: Any) -> Any:
    """Copy the 16 × 16 square at source[source_corner], over the last two axes, to target, transposed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row_addresses(first: int) -> list[Any]:
            array_type, corner_type = signature.args[first : first + 2]
            corner = _address(context, builder, types.void(array_type, corner_type), arguments[first:])
            shape = context.make_array(array_type)(context, builder, arguments[first]).shape
            width = cgutils.unpack_tuple(builder, shape)[-1]
            start = builder.bitcast(corner, ir.FloatType().as_pointer())
            rows = (builder.gep(start, [builder.mul(width, width.type(row))]) for row in range(LANES))
            return [builder.bitcast(row, _FLOATS.as_pointer()) for row in rows]

        rows = [builder.load(address, align=4) for address in row_addresses(0)]
        for bit in (1, 2, 4, 8):  # swap this bit of the row's index with the same bit of the lane's
            low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            masks = _INTEGERS(low), _INTEGERS([place + bit for place in low])
            rows = [
                builder.shuffle_vector(rows[i & ~bit], rows[i | bit], masks[bool(i & bit)])
                for i in range(LANES)
            ]
        for row, address in zip(rows, row_addresses(2), strict=True):
            builder.store(row, address, align=4)

    valid = _is_row_of_floats(source, source_corner) and _is_row_of_floats(target, target_corner)
    return (types.void(source, source_corner, target, target_corner), generate) if valid else None
