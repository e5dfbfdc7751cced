"""Full covariance matrices, for the linear maps that suit frames or vectors to diagonal Gaussians."""

import numpy as np


def diagonalise(first: np.ndarray, second: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return V (D, D) with Vᵀ first V = I, and the falling diagonal (D,) of Vᵀ second V.

    The eigenvalues of `first` are held to at least `floor` times their mean.
    """
    variances, axes = np.linalg.eigh(first)
    whitening = axes / np.sqrt(np.maximum(variances, floor * variances.mean()) + 1e-30)
    values, directions = np.linalg.eigh(whitening.T @ second @ whitening)
    return whitening @ directions[:, ::-1], np.maximum(values[::-1], 0)
