"""What a session tells about the UBM's means (equations 3.1 and 3.2)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SessionStats:
    """The statistics of H sessions. The code that uses them keeps to their precision."""

    counts: np.ndarray  # (H, G): N = Σ_t γ_g(t)
    first: np.ndarray  # (H, G, D): F = Σ_t γ_g(t) (o_t - m_g) / σ_g

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, sessions: slice | np.ndarray) -> "SessionStats":
        return SessionStats(self.counts[sessions], self.first[sessions])
