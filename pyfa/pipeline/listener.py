"""How an exported model hears a recording: as the recipe that trained it did."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyfa.errors import UserError
from pyfa.features import resample
from pyfa.io.audio import read_audio
from pyfa.pipeline.front_end import FrontEnd

MODEL_FILE = "model.npz"

AudioFile = str | os.PathLike[str]


def listed(files: AudioFile | Sequence[AudioFile]) -> list[AudioFile]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


@dataclass(frozen=True)
class Listener:
    front_end: FrontEnd
    channel: str  # none, A or B

    def features(self, file: AudioFile, channel: str | None = None) -> np.ndarray:
        """Raises Unusable for silence. The file's name, less its suffix, is the id that seeds any dither."""
        if channel not in (None, "A", "B", "a", "b"):
            raise UserError(f"the channel must be 'A' or 'B', not {channel!r}")
        side, rate = (channel or self.channel).upper(), self.front_end.options.sample_rate
        audio = read_audio(Path(file))
        if audio.rate < rate:
            raise UserError(f"{file}: the audio is {audio.rate} Hz, and the model needs at least {rate} Hz")
        if (count := audio.samples.shape[1]) > 1 and side not in ("A", "B"):
            raise UserError(
                f"{file}: has {count} channels. Choose one with --channel A or B (in Python, channel='A')"
            )
        samples = audio.samples[:, int(count > 1 and side == "B")]
        return self.front_end.features(resample(samples, audio.rate, rate), Path(file).stem)
