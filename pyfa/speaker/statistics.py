"""What a session tells about the UBM's means (equations 3.1 and 3.2)."""

from dataclasses import dataclass

import numpy as np

from pyfa import gmm


@dataclass(frozen=True)
class SessionStats:
    """The statistics of H sessions. The code that uses them keeps to their precision."""

    counts: np.ndarray  # (H, G): N = Σ_t γ_g(t)
    first: np.ndarray  # (H, G, D): F = Σ_t γ_g(t) (o_t - m_g) / σ_g

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, sessions: slice | np.ndarray) -> "SessionStats":
        return SessionStats(self.counts[sessions], self.first[sessions])


def session_statistics(ubm: gmm.DiagGmm, frames: np.ndarray) -> SessionStats:
    """Return the statistics of the one session whose frames are (T, D)."""
    stats = gmm.accumulate(ubm, frames, squares=False)
    first = (stats.sums - stats.counts[:, None] * ubm.means) / np.sqrt(ubm.variances)
    return SessionStats(stats.counts[None].astype(np.float32), first[None].astype(np.float32))
