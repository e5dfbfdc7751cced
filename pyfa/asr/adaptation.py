"""MLLR of the means, with a tree of regression classes that backs off where data is short."""

from dataclasses import replace

import numpy as np

from pyfa.gmm import DiagGmm, GmmStats

_RIDGE = 1e-6  # leaves alone the directions of a transform that its Gaussians do not determine


def regression_tree(gmm: DiagGmm, silence: list[int], depth: int) -> list[np.ndarray]:
    """The states of each node, parents first: all; silence and speech; then speech halved, `depth` times.

    A node is halved across the principal axis of its states' mean vectors.
    """
    states = np.arange(len(gmm.weights))
    centres = np.einsum("sm,smd->sd", gmm.weights, gmm.means) / np.sqrt(gmm.variances.mean(axis=(0, 1)))
    level = [np.setdiff1d(states, silence)]
    nodes = [states, np.array(silence), *level]
    for _ in range(depth):
        halves = []
        for members in (members for members in level if len(members) > 1):
            offsets = centres[members] - centres[members].mean(axis=0)
            side = offsets @ np.linalg.svd(offsets, full_matrices=False)[2][0] > 0
            halves += [members[side], members[~side]] if side.any() else []
        level = halves
        nodes += halves
    return nodes


def mllr(gmm: DiagGmm, stats: GmmStats, tree: list[np.ndarray], min_frames: float) -> DiagGmm:
    """Move each state's means by the transform of its deepest node that has seen `min_frames` frames."""
    means, waiting = gmm.means.copy(), np.ones(len(gmm.means), bool)
    for members in reversed(tree):
        if waiting[members].any() and stats.counts[members].sum() >= min_frames:
            parts = (gmm.means, gmm.variances, stats.sums)
            old, variances, sums = (part[members].reshape(-1, gmm.dimension) for part in parts)
            new = _transformed(old, variances, stats.counts[members].reshape(-1, 1), sums)
            means[members[waiting[members]]] = new.reshape(len(members), -1, gmm.dimension)[waiting[members]]
            waiting[members] = False
    return replace(gmm, means=means)


def _transformed(
    means: np.ndarray, variances: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Return m + W ξ with ξ = [1, m], for the likeliest W (Leggetter and Woodland, 1995). Row d solves

    (Σ_g N_g ξ_g ξ_gᵀ / σ²_gd) w_d = Σ_g (X_gd - N_g m_gd) ξ_g / σ²_gd
    """
    extended = np.hstack([np.ones((len(means), 1)), means])
    seen = counts[:, 0] > 0
    weighted = (extended[seen] * root[:, None] for root in np.sqrt(counts[seen] / variances[seen]).T)
    grams = np.stack([rows.T @ rows for rows in weighted])
    targets = ((sums - counts * means) / variances).T @ extended
    diagonal = np.arange(extended.shape[1])
    grams[:, diagonal, diagonal] += _RIDGE * (grams[:, diagonal, diagonal] + 1)
    return means + extended @ np.linalg.solve(grams, targets[..., None])[..., 0].T
