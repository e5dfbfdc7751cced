"""Diagonal Gaussian mixtures: likelihoods, statistics, EM, MAP and splitting. Both tasks use this copy."""

from pyfa.gmm.model import LOG_ZERO, DiagGmm
from pyfa.gmm.statistics import (
    GmmStats,
    PackedStats,
    accumulate,
    best_gaussians,
    frame_log_likelihoods,
    posterior_average,
)
from pyfa.gmm.update import Floors, map_update, ml_update, split

__all__ = [
    "LOG_ZERO",
    "DiagGmm",
    "Floors",
    "GmmStats",
    "PackedStats",
    "accumulate",
    "best_gaussians",
    "frame_log_likelihoods",
    "map_update",
    "ml_update",
    "posterior_average",
    "split",
]
