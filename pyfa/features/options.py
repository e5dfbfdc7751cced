"""The front end's settings. conf/speaker.yaml and conf/asr.yaml explain each one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.features.filters import filter_bank

OTHER_SOUND = "no speech frames: there is only other sound, such as music, tones or noise"


class Unusable(Exception):
    """An utterance that gives no features, such as digital silence."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class VadOptions:
    gaussians: int
    alpha: float
    quiet_db: float


@dataclass(frozen=True)
class FeatureOptions:
    type: str
    sample_rate: int
    frame_length_ms: float
    frame_shift_ms: float
    window: str
    preemphasis: float
    dither: float
    filters: int
    low_hz: float
    high_hz: float
    cepstra: int
    lifter: float
    keep_energy: bool
    deltas: bool
    delta_deltas: int
    speech_only: bool
    normalise: str

    def __post_init__(self) -> None:
        nyquist = self.sample_rate / 2
        if self.top_hz > nyquist:
            raise ValueError(f"high_hz ({self.high_hz:g}) is above half the sample_rate ({nyquist:g})")
        if self.low_hz >= self.top_hz:
            raise ValueError(f"low_hz ({self.low_hz:g}) must be below high_hz ({self.top_hz:g} Hz)")
        if self.frame_shift_ms > self.frame_length_ms:
            raise ValueError(
                f"frame_shift_ms ({self.frame_shift_ms:g}) is longer than frame_length_ms "
                f"({self.frame_length_ms:g}), which would leave out the audio between frames"
            )
        if self.cepstra > self.filters:
            raise ValueError(f"cepstra ({self.cepstra}) cannot be more than filters ({self.filters})")
        if self.deltas and self.delta_deltas > self.static_dim:
            raise ValueError(
                f"delta_deltas ({self.delta_deltas}) cannot be more than the {self.static_dim} static "
                "columns that cepstra and keep_energy give"
            )
        bank = filter_bank(self.type, self.filters, self.low_hz, self.top_hz, self.sample_rate, self.fft_size)
        if not bank.any(axis=1).all():
            raise ValueError(
                f"{self.filters} filters are too narrow for frames of {self.frame_length_ms:g} ms: one of "
                "them covers no frequency bin. Lower filters, or raise frame_length_ms"
            )

    @cached_property
    def frame_length(self) -> int:
        """Samples in a frame."""
        return int(self.sample_rate * self.frame_length_ms / 1000)

    @cached_property
    def frame_shift(self) -> int:
        """Samples from one frame to the next."""
        return int(self.sample_rate * self.frame_shift_ms / 1000)

    @property
    def overlapping_frames(self) -> int:
        """How many of the following frames share samples with a frame."""
        return (self.frame_length - 1) // self.frame_shift

    def frames_in(self, milliseconds: float) -> int:
        return max(1, round(milliseconds / self.frame_shift_ms))

    @property
    def fft_size(self) -> int:
        return 1 << (self.frame_length - 1).bit_length()

    @property
    def top_hz(self) -> float:
        """The upper edge of the last filter."""
        return self.high_hz if self.high_hz > 0 else self.sample_rate / 2 + self.high_hz

    @property
    def static_dim(self) -> int:
        return self.cepstra if self.keep_energy else self.cepstra - 1

    @property
    def dim(self) -> int:
        """Columns in a finished frame."""
        return self.static_dim + (self.cepstra + self.delta_deltas if self.deltas else 0)

    @cached_property
    def columns(self) -> np.ndarray:
        """Where each of those lies in [statics, deltas, delta-deltas]."""
        size = self.cepstra
        kept = list(range(size - self.static_dim, size))
        if not self.deltas:
            return np.array(kept)
        differenced = kept if self.keep_energy else [*kept, 0]
        twice_differenced = kept[: self.delta_deltas]
        return np.array(kept + [size + c for c in differenced] + [2 * size + c for c in twice_differenced])
