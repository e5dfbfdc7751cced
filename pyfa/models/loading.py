"""Open any stored model as the estimator that uses it."""

from typing import Any

from pyfa.asr.system import AcousticSystem, Classes, ExportedRecogniser
from pyfa.io.model_dir import read_whole
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.speaker_classes import SpeakerClasses
from pyfa.models.estimator import PathLike
from pyfa.models.speaker.opening import opened
from pyfa.speaker.system import Backend, ExportedVerifier, Fusion, LabelModels, RobustSystem


def load(path: PathLike, **settings: Any) -> Any:
    """The model in a folder or a file, of any format version. Bad input raises UserError."""
    kinds = AcousticSystem, ExportedRecogniser, Classes, Backend, ExportedVerifier, Fusion, LabelModels
    stored, options = read_whole(path, *kinds, RobustSystem)
    if isinstance(stored, Classes):
        return SpeakerClasses.load(path, **settings)
    return as_estimator(stored, options, **settings)


def as_estimator(stored: Any, options: dict[str, Any], **settings: Any) -> Any:
    if isinstance(stored, AcousticSystem | ExportedRecogniser):
        return Recogniser.of(stored, options, **settings)
    return opened(stored, options, **settings)
