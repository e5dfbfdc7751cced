"""Static cepstra, by the steps of Kaldi's compute-mfcc-feats.

The kernel takes LANES frames at a time and stores them side by side, as (sample, frame). Every step,
the FFT included, is then a loop over frames that compiles to vector instructions, and the working
memory stays in the cache however long the recording is. The loops index whole arrays, because
each slice would cost an atomic reference count, and an unsigned index spares the test for a negative one.
"""

from functools import lru_cache

import numpy as np

from pyfa.features import filters
from pyfa.features.options import FeatureOptions
from pyfa.jit import compiled

LANES = 64
ENERGY_FLOOR = np.finfo(np.float32).eps
_LOG_TWO = np.float32(np.log(2))
_ROOT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)

# No "nnan": NaN in the audio must reach the log energy, where the caller looks for it.
_kernel = compiled(fastmath={"contract"})


def static_cepstra(samples: np.ndarray, options: FeatureOptions, warp: float = 1.0) -> np.ndarray:
    """Return float32 (T, cepstra) for (N,) samples on the int16 scale. Column 0 is the log energy.

    For "mfcc_0", one more column holds the mean of the filters' log energies.
    """
    *tables, transform = _tables(options, warp)
    if options.type == "mfcc_0":
        transform = np.vstack([transform, np.full_like(transform[0], 1 / options.filters)])
    return _analysed(samples, options, *tables, transform)


def log_bands(samples: np.ndarray, options: FeatureOptions) -> np.ndarray:
    """Return float32 (T, filters): the log energies that the cepstra are the cosine transform of."""
    *tables, _ = _tables(options, 1.0)
    selection = np.eye(1 + options.filters, options.filters, -1, np.float32)
    return _analysed(samples, options, *tables, selection)[:, 1:]


def _analysed(samples: np.ndarray, options: FeatureOptions, *tables: np.ndarray) -> np.ndarray:
    if samples.ndim != 1:
        raise ValueError(f"need the (N,) samples of one channel; got {samples.shape}")
    frames = max(0, 1 + (len(samples) - options.frame_length) // options.frame_shift)
    result = np.empty((frames, len(tables[-1])), np.float32)
    # Writable too: numba would compile the kernel again for a read-only array.
    if not (samples.dtype == np.float32 and samples.flags.carray):
        samples = np.array(samples, np.float32)
    _analyse(samples, options.frame_shift, options.preemphasis, result, *tables)
    return result


@lru_cache(maxsize=64)
def _tables(options: FeatureOptions, warp: float) -> tuple[np.ndarray, ...]:
    size = options.fft_size
    bank = filters.filter_bank(
        options.type, options.filters, options.low_hz, options.top_hz, options.sample_rate, size, warp
    )
    bits = size.bit_length() - 2
    bit_reversed = np.array([int(f"{k:0{bits}b}"[::-1], 2) for k in range(size // 2)])
    angles = -2 * np.pi * np.arange(size // 2) / size
    tables = (
        filters.window(options.window, options.frame_length),
        np.stack([np.cos(angles), np.sin(angles)], axis=1),
        bank,
        filters.cosine_transform(options.cepstra, options.filters, options.lifter),
    )
    return bit_reversed, *(np.ascontiguousarray(table, np.float32) for table in tables)


@_kernel
def _analyse(
    samples: np.ndarray,
    shift: int,
    preemphasis: float,
    result: np.ndarray,
    bit_reversed: np.ndarray,
    window: np.ndarray,
    roots: np.ndarray,
    bank: np.ndarray,
    transform: np.ndarray,
) -> None:
    """Fill result (T, C) with transform · ln(bank · |FFT(frame)|²), and its column 0 with ln Σ frame².

    With n the FFT size: roots (n/2, 2) holds exp(−2πik/n), bank is (F, n/2) and transform (C, F).
    """
    half = len(roots)
    packed = np.empty((2, half, LANES), np.float32)
    real, imag = packed[0].reshape(-1), packed[1].reshape(-1)
    power = np.empty((half, LANES), np.float32)
    bands = np.empty((len(bank), LANES), np.float32)
    cepstra = np.empty((len(transform), LANES), np.float32)
    # Frames overlap, so they share storage: sample i of a frame is hops[i % shift, lane + i // shift].
    hops = np.zeros((shift, LANES + (len(window) - 1) // shift), np.float32)
    mean, energy = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for first in range(0, len(result), LANES):
        count = min(LANES, len(result) - first)
        for hop in range(hops.shape[1]):
            start = (first + hop) * shift
            for i in range(min(shift, len(samples) - start)):
                hops[i, hop] = samples[np.uint64(start + i)]
        _frame_means(hops, len(window), mean)
        _window_and_pack(hops, mean, np.float32(preemphasis), window, packed, energy)
        _fft(real, imag, roots, bit_reversed)
        _unpack_power(packed, roots, bit_reversed, power)
        _multiply(bank, power, bands)
        for band in range(len(bands)):
            for lane in range(LANES):
                bands[band, lane] = _floored_log(bands[band, lane])
        _multiply(transform, bands, cepstra)
        for lane in range(count):
            result[first + lane, 0] = _floored_log(energy[lane])
            for order in range(1, len(cepstra)):
                result[first + lane, order] = cepstra[order, lane]


@_kernel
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


@_kernel
def _frame_means(hops: np.ndarray, length: int, mean: np.ndarray) -> None:
    """Sum the differences from a frame's first sample, so that a constant frame centres to exact zeros."""
    for lane in range(len(mean)):
        mean[lane] = 0
    for i in range(length):
        hop, row = divmod(i, len(hops))
        for lane in range(len(mean)):
            mean[lane] += hops[row, np.uint64(lane + hop)] - hops[0, lane]
    for lane in range(len(mean)):
        mean[lane] = hops[0, lane] + mean[lane] / np.float32(length)


@_kernel
def _window_and_pack(
    hops: np.ndarray,
    mean: np.ndarray,
    preemphasis: np.float32,
    window: np.ndarray,
    packed: np.ndarray,
    energy: np.ndarray,
) -> None:
    """Centre, take the energy, pre-emphasise, window and pad.

    Even samples go to packed[0] and odd ones to packed[1], as the parts of a complex signal half as long.
    """
    lanes = len(mean)
    previous = np.empty(lanes, np.float32)
    for lane in range(lanes):
        previous[lane], energy[lane] = hops[0, lane] - mean[lane], 0
    for i in range(len(window)):
        hop, row = divmod(i, len(hops))
        weight = window[i]
        for lane in range(lanes):
            centred = hops[row, np.uint64(lane + hop)] - mean[lane]
            energy[lane] += centred * centred
            packed[i % 2, i // 2, lane] = weight * (centred - preemphasis * previous[lane])
            previous[lane] = centred
    for i in range(len(window), 2 * packed.shape[1]):
        for lane in range(lanes):
            packed[i % 2, i // 2, lane] = 0


@_kernel
def _fft(real: np.ndarray, imag: np.ndarray, roots: np.ndarray, bit_reversed: np.ndarray) -> None:
    """Radix-2 FFT of n/2 points in place, leaving the bins in bit-reversed order.

    In this ordering all butterflies of a group share one root, so a group is one contiguous loop.
    """
    groups, span = 1, len(real) // 2
    while span >= LANES:
        for group in range(groups):
            cos, sin = roots[bit_reversed[group], 0], roots[bit_reversed[group], 1]
            for i in range(span):
                upper, lower = np.uint64(2 * group * span + i), np.uint64((2 * group + 1) * span + i)
                turned_real = cos * real[lower] - sin * imag[lower]
                turned_imag = cos * imag[lower] + sin * real[lower]
                kept_real, kept_imag = real[upper], imag[upper]
                real[upper], real[lower] = kept_real + turned_real, kept_real - turned_real
                imag[upper], imag[lower] = kept_imag + turned_imag, kept_imag - turned_imag
        groups, span = groups * 2, span // 2


@_kernel
def _unpack_power(packed: np.ndarray, roots: np.ndarray, bit_reversed: np.ndarray, power: np.ndarray) -> None:
    """Get the real signal's |X_k|² from Z, the FFT of its packed samples.

    2 X_k = (Z_k + Z*_{n/2−k}) − i exp(−2πik/n) (Z_k − Z*_{n/2−k})
    """
    half = len(power)
    for k in range(half):
        here, mirror = bit_reversed[k], bit_reversed[half - k if k else 0]
        cos, sin = roots[k, 0], roots[k, 1]
        for lane in range(power.shape[1]):
            here_real, here_imag = packed[0, here, lane], packed[1, here, lane]
            mirror_real, mirror_imag = packed[0, mirror, lane], packed[1, mirror, lane]
            odd_real, odd_imag = here_imag + mirror_imag, mirror_real - here_real
            bin_real = here_real + mirror_real + cos * odd_real - sin * odd_imag
            bin_imag = here_imag - mirror_imag + cos * odd_imag + sin * odd_real
            power[k, lane] = np.float32(0.25) * (bin_real * bin_real + bin_imag * bin_imag)


@_kernel
def _multiply(matrix: np.ndarray, columns: np.ndarray, product: np.ndarray) -> None:
    """product = matrix @ columns, skipping the zeros that make up most of a filter bank."""
    for row in range(len(matrix)):
        for lane in range(product.shape[1]):
            product[row, lane] = 0
        for k in range(matrix.shape[1]):
            weight = matrix[row, k]
            if weight != 0:
                for lane in range(product.shape[1]):
                    product[row, lane] += weight * columns[k, lane]
