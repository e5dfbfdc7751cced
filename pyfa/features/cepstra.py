"""Static cepstra, by the steps of Kaldi's compute-mfcc-feats.

The kernel cuts a block of frames into 16 runs, and stores those side by side, as (sample, run). Every step,
the FFT included, is then arithmetic on whole vectors, and 16 frames stay in the fastest cache.
"""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from pyfa.features import filters
from pyfa.features.options import FeatureOptions
from pyfa.jit import compiled, inlined, kernel, simd
from pyfa.jit.simd import LANES, load, spread, store

ENERGY_FLOOR = np.finfo(np.float32).eps
_RUN_FRAMES = 12
_LOG_TWO = np.float32(np.log(2))
_ROOT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)


def static_cepstra(samples: np.ndarray, options: FeatureOptions, warp: float = 1.0) -> np.ndarray:
    """Return float32 (T, cepstra) for (N,) samples on the int16 scale. Column 0 is the log energy.

    For "mfcc_0", one more column holds the mean of the filters' log energies.
    """
    return _analysed(samples, options, _tables(options, warp, True))


def log_bands(samples: np.ndarray, options: FeatureOptions) -> np.ndarray:
    """Return float32 (T, filters): the log energies that the cepstra are the cosine transform of."""
    return _analysed(samples, options, _tables(options, 1.0, False))


def _analysed(samples: np.ndarray, options: FeatureOptions, tables: tuple[np.ndarray, ...]) -> np.ndarray:
    if samples.ndim != 1:
        raise ValueError(f"need the (N,) samples of one channel; got {samples.shape}")
    length, shift = options.frame_length, options.frame_shift
    result = np.empty((max(0, 1 + (len(samples) - length) // shift), len(tables[-1])), np.float32)
    # Writable too: numba would compile the kernel again for a read-only array.
    if not (samples.dtype == np.float32 and samples.flags.carray):
        samples = np.array(samples, np.float32)
    rows = 4 * options.fft_size + 2 * options.filters + _RUN_FRAMES * shift + 3 * LANES
    scratch = _scratch(rows, threading.get_ident())
    _analyse(samples, shift, float(options.preemphasis), scratch, result, *tables)
    return result


@lru_cache(maxsize=256)
def _scratch(rows: int, _thread: int) -> np.ndarray:
    return simd.aligned_empty((rows, LANES))


@lru_cache(maxsize=64)
def _tables(options: FeatureOptions, warp: float, as_cepstra: bool) -> tuple[np.ndarray, ...]:
    size, count = options.fft_size, options.filters
    bank = filters.filter_bank(
        options.type, count, options.low_hz, options.top_hz, options.sample_rate, size, warp
    )
    transform = np.eye(count, count + 1)  # the column after the filters' is the energy's
    if as_cepstra:
        cosines = filters.cosine_transform(options.cepstra, count, options.lifter)[1:]
        means = np.full((int(options.type == "mfcc_0"), count), 1 / count)
        transform = np.vstack([np.eye(1, count + 1, count), np.vstack([cosines, means]) @ transform])
    bits = size.bit_length() - 2
    bit_reversed = np.array([int(f"{k:0{bits}b}"[::-1], 2) for k in range(size // 2)])
    angles = -2 * np.pi * np.arange(size // 2) / size
    window = filters.window(options.window, options.frame_length)
    roots = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    matrices = (np.ascontiguousarray(own, np.float32) for own in (window, roots, bank / 4, transform))
    return bit_reversed, _spans(bank), _spans(transform), *matrices


def _spans(matrix: np.ndarray) -> np.ndarray:
    """(rows, 2): where each row's values other than zero start and end."""
    used = matrix != 0
    return np.column_stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)])


@kernel
def _analyse(
    samples: np.ndarray,
    shift: int,
    preemphasis: float,
    scratch: np.ndarray,
    result: np.ndarray,
    bit_reversed: np.ndarray,
    bank_spans: np.ndarray,
    transform_spans: np.ndarray,
    window: np.ndarray,
    roots: np.ndarray,
    bank: np.ndarray,
    transform: np.ndarray,
) -> None:
    """Fill result (T, C) with transform · ln [bank · |2 FFT(frame)|², Σ frame²].

    With n the FFT size: roots (n/2, 2) holds exp(−2πik/n), bank is (F, n/2) and transform (C, F + 1).
    """
    size, count = 2 * len(roots), len(bank)
    packed, power, bands = scratch[:size], scratch[size:], scratch[2 * size + count + 1 :]
    square, runs = bands[count + 1 :], bands[count + 1 + LANES :]
    for first in range(0, len(result), LANES * _RUN_FRAMES):
        run = min(_RUN_FRAMES, (len(result) - first + LANES - 1) // LANES)
        for i in range(0, (run - 1) * shift + len(window), LANES):
            _gather(samples, first * shift + i, run * shift, square)
            simd.transpose(square, (0, 0), runs, (i, 0))
        for frame in range(run):
            store(bands, (count, 0), _window(runs[frame * shift :], preemphasis, window, packed))
            _fft(packed, roots, bit_reversed)
            _unpack_power(packed, roots, bit_reversed, power)
            _multiply(bank, bank_spans, power, bands)
            for band in range(count + 1):
                for lane in range(bands.shape[1]):
                    bands[band, lane] = _floored_log(bands[band, lane])
            _multiply(transform, transform_spans, bands, power)
            for lane in range(min(LANES, (len(result) - first - frame + run - 1) // run)):
                row = result[first + lane * run + frame]
                for column in range(len(row)):
                    row[column] = power[column, lane]


@inlined
def _gather(samples: np.ndarray, start: int, stride: int, square: np.ndarray) -> None:
    """Row r of square (16, 16) gets the samples from start + r × stride on, and zeros past their end."""
    for row in range(LANES):
        place = start + row * stride
        if place + LANES <= len(samples):
            store(square, (row, 0), load(samples, (place,)))
        else:
            store(square, (row, 0), 0.0)
            for i in range(len(samples) - place):
                square[row, i] = samples[place + i]


@compiled(fastmath={"contract"}, _nrt=False)  # no "nnan": NaN in the audio must reach the log energy
def _floored_log(value: np.float32) -> np.float32:
    """ln max(value, ENERGY_FLOOR) to float32's precision. Unlike np.log, it vectorises.

    With value = 2^e m and m within a factor √2 of 1: ln m = 2 (s + s³/3 + s⁵/5 + ...), s = (m − 1) / (m + 1).
    """
    bits = np.float32(ENERGY_FLOOR if value < ENERGY_FLOOR else value).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = s * s
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    not_finite = value - value  # zero, or NaN
    return np.float32(exponent) * _LOG_TWO + s * (np.float32(2) + square * series) + not_finite


@inlined
def _window(frames: np.ndarray, preemphasis: float, window: np.ndarray, packed: np.ndarray) -> Any:
    """Centre, pre-emphasise, window and pad 16 frames. Return their energies, taken after centring.

    The mean is of the differences from the first sample, so that a constant frame centres to exact zeros.
    Each sum is in two parts that take turns, so that an addition need not wait for the last.
    """
    start, one, other = load(frames, (0, 0)), simd.zeros(), simd.zeros()
    for i in range(len(window)):
        one, other = other + (load(frames, (i, 0)) - start), one
    mean = start + (one + other) / len(window)
    previous, one, other = start - mean, simd.zeros(), simd.zeros()
    for i in range(len(window)):
        centred = load(frames, (i, 0)) - mean
        store(packed, (i, 0), spread(window, (i,)) * (centred - preemphasis * previous))
        previous, one, other = centred, other + centred * centred, one
    for i in range(len(window), len(packed)):
        store(packed, (i, 0), 0.0)
    return one + other


@inlined
def _fft(packed: np.ndarray, roots: np.ndarray, bit_reversed: np.ndarray) -> None:
    """FFT in place of the n/2 points packed[2m] + i packed[2m + 1], leaving the bins in bit-reversed order.

    In this ordering all butterflies of a group share one root. Two stages are done in one pass.
    """
    groups, span = 1, len(packed) // 4
    if simd.lowest_bit(len(roots)) % 2:
        for m in range(0, 2 * span, 2):
            a, b = _butterfly(_point(packed, m), _point(packed, m + 2 * span), _root(roots, 0))
            _put(packed, m, a)
            _put(packed, m + 2 * span, b)
        groups, span = 2, span // 2
    while span >= 2:
        for group in range(groups):
            outer, upper = _root(roots, bit_reversed[group]), _root(roots, bit_reversed[2 * group])
            lower = _root(roots, bit_reversed[2 * group + 1])
            for m in range(4 * span * group, 4 * span * group + span, 2):
                a, c = _butterfly(_point(packed, m), _point(packed, m + 2 * span), outer)
                b, d = _butterfly(_point(packed, m + span), _point(packed, m + 3 * span), outer)
                a, b = _butterfly(a, b, upper)
                _put(packed, m, a)
                _put(packed, m + span, b)
                c, d = _butterfly(c, d, lower)
                _put(packed, m + 2 * span, c)
                _put(packed, m + 3 * span, d)
        groups, span = groups * 4, span // 4


@inlined
def _point(packed: np.ndarray, row: int) -> Any:
    return load(packed, (row, 0)), load(packed, (row + 1, 0))


@inlined
def _put(packed: np.ndarray, row: int, point: Any) -> None:
    store(packed, (row, 0), point[0])
    store(packed, (row + 1, 0), point[1])


@inlined
def _root(roots: np.ndarray, k: int) -> Any:
    return spread(roots, (k, 0)), spread(roots, (k, 1))


@inlined
def _butterfly(kept: Any, turned: Any, root: Any) -> Any:
    """kept ± root × turned, each a pair of real and imaginary parts."""
    real, imag = root[0] * turned[0] - root[1] * turned[1], root[0] * turned[1] + root[1] * turned[0]
    return (kept[0] + real, kept[1] + imag), (kept[0] - real, kept[1] - imag)


@inlined
def _unpack_power(packed: np.ndarray, roots: np.ndarray, bit_reversed: np.ndarray, power: np.ndarray) -> None:
    """Get the real signal's |2 X_k|² from Z, the FFT of its packed samples.

    2 X_k and 2 X*_{n/2−k} are (Z_k + Z*_{n/2−k}) ∓ i exp(−2πik/n) (Z_k − Z*_{n/2−k}).
    """
    half = len(roots)
    for k in range(half // 2 + 1):
        here, mirror = _point(packed, 2 * bit_reversed[k]), _point(packed, 2 * bit_reversed[-k])
        even, odd = (here[0] + mirror[0], here[1] - mirror[1]), (here[1] + mirror[1], mirror[0] - here[0])
        low, high = _butterfly(even, odd, _root(roots, k))
        store(power, (k, 0), low[0] * low[0] + low[1] * low[1])
        store(power, (half - k, 0), high[0] * high[0] + high[1] * high[1])


@inlined
def _multiply(matrix: np.ndarray, spans: np.ndarray, columns: np.ndarray, product: np.ndarray) -> None:
    """product = matrix @ columns, skipping the zeros that make up most of a filter bank."""
    for row in range(len(matrix)):
        one = other = simd.zeros()
        for k in range(spans[row, 0], spans[row, 1]):
            one, other = other + spread(matrix, (row, k)) * load(columns, (k, 0)), one
        store(product, (row, 0), one + other)
