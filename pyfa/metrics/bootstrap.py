"""Confidence intervals by resampling speakers, since the errors of one speaker are not independent."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=16)  # drawing takes longer than using the draws, and every system needs the same
def resample_speakers(speakers: int, replicates: int, seed: int = 0) -> np.ndarray:
    """Return how often each speaker is drawn, with replacement, in each replicate: (replicates, speakers).

    The same arguments give the same draws, so the replicates of two systems are paired.
    """
    draws = np.random.default_rng(seed).multinomial(speakers, np.full(speakers, 1 / speakers), replicates)
    draws.flags.writeable = False
    return draws


def percentile_interval(values: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """Return the central interval of the replicates' values. NaN marks a replicate that has no value."""
    defined = values[~np.isnan(values)]
    if len(defined) == 0:
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
