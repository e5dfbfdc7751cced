"""From recordings to features."""

from typing import Any

from pyfa.io.extraction import front_end_of
from pyfa.io.given import as_speech, note_maker, shaped
from pyfa.models.estimator import Estimator
from pyfa.models.skipping import require_usable


class FrontEnd(Estimator):
    """Takes the settings `features`. The defaults are verification's if type="lfcc", else recognition's."""

    SECTIONS = ("features",)

    def __init__(self, task: str | None = None, **settings: Any) -> None:
        self.TASK = task or ("speaker" if str(settings.get("type")).lower() == "lfcc" else "asr")
        super().__init__(**settings)
        self.spec = front_end_of(self.settings)

    def transform(self, audio: Any) -> Any:
        """A float32 array (frames, dimensions) for each recording. One with no usable sound is an error."""
        speech = as_speech(audio)
        features = speech.features(self.spec, self.runner)
        arrays = list(features.shard(require_usable(speech, features)).arrays())
        for frames in arrays:
            note_maker(frames, self.spec)
        return shaped(audio, arrays)
