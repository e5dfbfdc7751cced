"""The fixed matrices of a cepstral analysis: window, filter bank and cosine transform."""

import numpy as np

# Kaldi's knees of the piecewise-linear warp: above zero, and below half the sample rate.
WARP_LOW_HZ = 100.0
WARP_HIGH_MARGIN_HZ = 500.0


def window(kind: str, length: int) -> np.ndarray:
    cosine = np.cos(2 * np.pi * np.arange(length) / (length - 1))
    return {"povey": (0.5 - 0.5 * cosine) ** 0.85, "hamming": 0.54 - 0.46 * cosine}[kind]


def filter_bank(
    kind: str, count: int, low_hz: float, high_hz: float, rate: int, fft_size: int, warp: float = 1.0
) -> np.ndarray:
    """Return (count, fft_size / 2) triangles of peak 1, evenly spaced in hertz ("lfcc") or else in mel."""
    to_scale, edges = _linear if kind == "lfcc" else _mel, _edges(kind, count, low_hz, high_hz, rate, warp)
    bins = to_scale(np.arange(fft_size // 2) * rate / fft_size)
    left, centre, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    return np.maximum(0, np.minimum((bins - left) / (centre - left), (right - bins) / (right - centre)))


def warped_centres(
    kind: str, count: int, low_hz: float, high_hz: float, rate: int, warp: float
) -> np.ndarray:
    """Return (count,): where each warped filter's centre lies, in the numbering of the unwarped filters."""
    moved, still = (_edges(kind, count, low_hz, high_hz, rate, own) for own in (warp, 1.0))
    return (moved[1:-1] - still[1]) / (still[1] - still[0])


def _edges(kind: str, count: int, low_hz: float, high_hz: float, rate: int, warp: float) -> np.ndarray:
    to_scale = _linear if kind == "lfcc" else _mel
    edges = np.linspace(to_scale(low_hz), to_scale(high_hz), count + 2)
    if warp == 1.0:
        return edges
    return to_scale(
        _warped(edges if kind == "lfcc" else 700 * np.expm1(edges / 1127), warp, low_hz, high_hz, rate)
    )


def cosine_transform(cepstra: int, filters: int, lifter: float) -> np.ndarray:
    """Return the first rows (cepstra, filters) of the orthonormal DCT-II, each times its lifter weight."""
    order = np.arange(cepstra)[:, None]
    rows = np.sqrt(2 / filters) * np.cos(np.pi * order * (np.arange(filters) + 0.5) / filters)
    rows[0] /= np.sqrt(2)
    return rows * (1 + lifter / 2 * np.sin(np.pi * order / lifter)) if lifter else rows


def _mel(hz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hz) / 700)


def _linear(hz: np.ndarray | float) -> np.ndarray:
    return np.asarray(hz)


def _warped(hz: np.ndarray, warp: float, low_hz: float, high_hz: float, rate: int) -> np.ndarray:
    """Divide frequencies by the warp between two knees, and hold the ends of the band in place."""
    lower = WARP_LOW_HZ * max(1, warp)
    upper = (rate / 2 - WARP_HIGH_MARGIN_HZ) * min(1, warp)
    if not (warp > 0 and low_hz < WARP_LOW_HZ and lower < upper and rate / 2 - WARP_HIGH_MARGIN_HZ < high_hz):
        raise ValueError(
            f"a warp of {warp:g} needs low_hz below {WARP_LOW_HZ:g} and high_hz above "
            f"{rate / 2 - WARP_HIGH_MARGIN_HZ:g}"
        )
    return np.interp(hz, [low_hz, lower, upper, high_hz], [low_hz, lower / warp, upper / warp, high_hz])
