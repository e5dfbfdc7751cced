"""The settings that shape features, in the form that feature folders and models store them."""

import dataclasses
import json
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pyfa import features
from pyfa.features.options import FeatureOptions, VadOptions

if TYPE_CHECKING:
    from pyfa.features.detector import Detection

# Where features come from. Only the first can be made again from a recording.
AUDIO, ARCHIVES, ARRAYS = "audio", "feats.scp", "arrays"


@dataclass(frozen=True)
class FrontEndSpec:
    values: dict[str, Any]  # the settings by key, with `source` and `dim`
    channel: str = field(default="none", compare=False)  # the side to take from stereo

    @classmethod
    def of(cls, options: FeatureOptions, vad: VadOptions, channel: str) -> Self:
        values = {f"features.{key}": value for key, value in dataclasses.asdict(options).items()}
        if options.speech_only:
            values |= {f"vad.{key}": value for key, value in dataclasses.asdict(vad).items()}
        return cls(values | {"source": AUDIO, "dim": options.dim}, channel)

    def with_source(self, source: str, dim: int) -> Self:
        return dataclasses.replace(self, values=self.values | {"source": source, "dim": dim})

    @property
    def signature(self) -> str:
        return json.dumps(self.values, sort_keys=True)

    @property
    def source(self) -> str:
        return self.values["source"]

    @property
    def dim(self) -> int:
        return self.values["dim"]

    @property
    def frame_seconds(self) -> float:
        """pyfa's own shift is a whole number of samples."""
        if self.source == AUDIO:
            return self.options.frame_shift / self.options.sample_rate
        return self.values["features.frame_shift_ms"] / 1000

    @property
    def boundary_seconds(self) -> float:
        """From a frame's first sample to where it takes over from the last, midway between their centres."""
        return (self.values["features.frame_length_ms"] / 1000 - self.frame_seconds) / 2

    @cached_property
    def options(self) -> FeatureOptions:
        return FeatureOptions(
            *(self.values[f"features.{f.name}"] for f in dataclasses.fields(FeatureOptions))
        )

    @cached_property
    def vad(self) -> VadOptions:
        """Without speech_only it is never run."""
        return VadOptions(*(self.values.get(f"vad.{f.name}", 0) for f in dataclasses.fields(VadOptions)))

    def differences(self, other: "FrontEndSpec") -> list[str]:
        """Of arrays from elsewhere, only the width is known."""
        keys = ["dim"] if ARRAYS in (self.source, other.source) else sorted(self.values | other.values)
        return [
            f"{key} is {self.values.get(key)} there and {other.values.get(key)} here"
            for key in keys
            if self.values.get(key) != other.values.get(key)
        ]

    def extract(
        self, samples: np.ndarray, name: str, warp: float = 1.0, detection: "Detection | None" = None
    ) -> np.ndarray:
        """Raises Unusable. The utterance's name seeds the dither."""
        return features.extract(samples, self.options, self.vad, zlib.crc32(name.encode()), warp, detection)
