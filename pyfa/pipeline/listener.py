"""How an exported model hears a recording: as the recipe that trained it did."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyfa.errors import UserError
from pyfa.features import resample
from pyfa.io.audio import read_audio
from pyfa.pipeline.front_end import FrontEnd

MODEL_FILE = "model.npz"

AudioFile = str | os.PathLike[str]


@dataclass(frozen=True)
class Listener:
    front_end: FrontEnd
    channel: str  # none, A or B

    def features(self, file: AudioFile, channel: str | None = None) -> np.ndarray:
        """Raises Unusable for silence. The file's name, less its suffix, is the id that seeds any dither."""
        audio, rate, side = (
            read_audio(Path(file)),
            self.front_end.options.sample_rate,
            channel or self.channel,
        )
        if audio.rate < rate:
            raise UserError(f"{file}: the audio is {audio.rate} Hz, and the model needs at least {rate} Hz")
        if (count := audio.samples.shape[1]) > 1 and side.upper() not in ("A", "B"):
            raise UserError(f"{file}: the audio has {count} channels. Choose one with --channel A or B")
        samples = audio.samples[:, int(count > 1 and side.upper() == "B")]
        return self.front_end.features(resample(samples, audio.rate, rate), Path(file).stem)
