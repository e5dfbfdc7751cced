"""Speaker verification with factor-analysis session compensation (Matrouf, 2012).

A session's mean supervector is m + D y + U x. Everything here is in the UBM's own units: statistics,
offsets D y and the subspace U are centred on its means and divided by its standard deviations, so
Σ drops out of the paper's equations. Shapes use G Gaussians, D dimensions, rank R, H sessions,
S speakers, M models and T frames.
"""
