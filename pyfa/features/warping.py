"""A change of vocal-tract length as a linear map of finished frames, so that it needs no audio."""

import numpy as np

from pyfa.features import filters
from pyfa.features.options import FeatureOptions


def warp_matrix(options: FeatureOptions, warp: float) -> np.ndarray:
    """Return A (D, D) such that A o is close to the frame that filters moved by `warp` would give.

    The cepstra define a smooth log spectrum. It is read off at the moved filters' centres, and turned into
    cepstra again. Deltas and mean removal are linear, so the same map serves them. The energy stays.
    """
    if options.normalise == "mean_variance":
        raise ValueError("a warp needs cepstra that keep their variances")
    places = filters.warped_centres(
        options.type, options.filters, options.low_hz, options.top_hz, options.sample_rate, warp
    )
    analysis = filters.cosine_transform(options.cepstra, options.filters, options.lifter)[1:]
    moved, still = (
        np.cos(np.pi * np.arange(1, options.cepstra) * (own[:, None] + 0.5) / options.filters)
        for own in (places, np.arange(options.filters))
    )
    statics = np.eye(options.cepstra)
    statics[1:, 1:] = analysis @ moved / np.diag(analysis @ still)
    return np.kron(np.eye(3), statics)[np.ix_(options.columns, options.columns)]
