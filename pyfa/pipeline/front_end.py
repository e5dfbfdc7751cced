"""The settings that shape features, in the form that feature folders and models store them."""

import dataclasses
import json
import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.features import FeatureOptions, VadOptions, extract
from pyfa.run.settings import Settings

_NO_VAD = VadOptions(gaussians=0, alpha=0.0, quiet_db=0.0)  # never run: all frames are kept


def feature_options(settings: Settings, front_end: str | None = None) -> FeatureOptions:
    """The settings `features`, with those of one of `front_ends` laid over them."""
    if not front_end:
        return settings.options("features", FeatureOptions)
    section = f"front_ends.{front_end}"
    names = [field.name for field in dataclasses.fields(FeatureOptions)]
    if not (own := [name for name in names if f"{section}.{name}" in settings.values]):
        raise UserError(f"the settings have no {section}")
    shared = {name: settings[f"features.{name}"] for name in names if name not in own}
    if "cepstra" in own:
        shared["delta_deltas"] = min(shared["delta_deltas"], settings[f"{section}.cepstra"] - 1)
    try:
        return settings.options(section, FeatureOptions, **shared)
    except UserError as error:
        raise UserError(f"{error}. What that section lacks comes from 'features'") from None


@dataclass(frozen=True)
class FrontEnd:
    options: FeatureOptions
    vad: VadOptions

    @classmethod
    def from_settings(cls, settings: Settings, options: FeatureOptions | None = None) -> Self:
        options = options or feature_options(settings)
        return cls(options, settings.options("vad", VadOptions) if options.speech_only else _NO_VAD)

    @classmethod
    def from_signature(cls, signature: str) -> Self | None:
        """None for features that were not made here from audio."""
        values = json.loads(signature)
        if values.get("source") != "audio":
            return None

        def section(name: str) -> dict[str, Any]:
            return {
                key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")
            }

        return cls(
            FeatureOptions(**section("features")), VadOptions(**section("vad")) if section("vad") else _NO_VAD
        )

    def signature(self, stored_width: int | None = None) -> str:
        """JSON that differs if the features do. `stored_width` is that of features taken from a feats.scp."""
        values = {f"features.{key}": value for key, value in dataclasses.asdict(self.options).items()}
        if self.options.speech_only:
            values |= {f"vad.{key}": value for key, value in dataclasses.asdict(self.vad).items()}
        dim = self.options.dim if stored_width in (None, self.options.cepstra) else stored_width
        return json.dumps(
            values | {"source": "audio" if stored_width is None else "feats.scp", "dim": dim}, indent=1
        )

    def features(self, samples: np.ndarray, utterance: str, warp: float = 1.0) -> np.ndarray:
        """Raises Unusable. The utterance's id seeds the dither."""
        return extract(samples, self.options, self.vad, zlib.crc32(utterance.encode()), warp)
