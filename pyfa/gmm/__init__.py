"""Diagonal Gaussian mixtures: likelihoods, statistics, EM, MAP and splitting. Both tasks use this copy."""

from pyfa.gmm.kernels import fast_exp
from pyfa.gmm.model import LOG_ZERO, DiagGmm, expand
from pyfa.gmm.statistics import GmmStats, accumulate, frame_log_likelihoods, posterior_average
from pyfa.gmm.update import Floors, map_update, ml_update, split

__all__ = [
    "LOG_ZERO",
    "DiagGmm",
    "Floors",
    "GmmStats",
    "accumulate",
    "expand",
    "fast_exp",
    "frame_log_likelihoods",
    "map_update",
    "ml_update",
    "posterior_average",
    "split",
]
