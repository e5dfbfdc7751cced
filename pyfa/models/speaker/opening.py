"""Open stored verification models, and statistics with the model that made them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from pyfa.errors import UserError
from pyfa.io.model_dir import read_whole
from pyfa.io.sessions import Sessions, maker_of, read_sessions
from pyfa.io.tables import shown
from pyfa.models.estimator import PathLike
from pyfa.models.speaker.calibrator import Calibrator
from pyfa.models.speaker.classifier import Classifier
from pyfa.models.speaker.deciding import Decider
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.robust import RobustVerifier
from pyfa.models.speaker.scorer import Scorer
from pyfa.models.speaker.verifier import Verifier
from pyfa.speaker.system import Backend, ExportedVerifier, Fusion, LabelModels, RobustSystem


def opened(
    stored: Backend | ExportedVerifier | RobustSystem | LabelModels | Fusion,
    options: Mapping[str, Any],
    **settings: Any,
) -> Any:
    model: Any
    if isinstance(stored, Backend):
        model = SpeakerModel.of(stored, **settings)
    elif isinstance(stored, ExportedVerifier):
        model = Verifier(stored, **settings)
    elif isinstance(stored, RobustSystem):
        model = RobustVerifier(**settings)
        model.system_ = stored
    elif isinstance(stored, LabelModels):
        model = Classifier(None, **settings)
        model.models_ = stored
    else:
        model = Calibrator(**settings)
        model.fusion_ = stored
    model.adopt(options)
    return model


def load_scorer(path: PathLike, **settings: Any) -> Scorer:
    return opened(*read_whole(path, Backend, ExportedVerifier, RobustSystem), **settings)


def load_classifier(path: PathLike, **settings: Any) -> Classifier:
    return opened(*read_whole(path, LabelModels), **settings)


def read_fusion(path: Path) -> Fusion:
    """A calibration whose systems a step can find by their names."""
    fusion, _ = read_whole(path, Fusion)
    if not all(fusion.names):
        raise UserError(f"{shown(path)} does not name its systems. Make it with train_calibration.py.")
    return fusion


def read_with_maker(path: Path, **settings: Any) -> tuple[Sessions, SpeakerModel | None]:
    """Statistics or vectors, and the model that made them if it was pyfa's."""
    sessions, maker = read_sessions(path), maker_of(path)
    return sessions, load_model(maker, **settings) if maker else None


def read_statistics_dir(path: Path, **settings: Any) -> tuple[Sessions, SpeakerModel]:
    sessions, model = read_with_maker(path, **settings)
    if not (sessions.ubm_digest and model):
        raise UserError(f"{shown(path)} holds vectors, and statistics are needed")
    return sessions, model


def load_model(path: PathLike, **settings: Any) -> SpeakerModel:
    """Of an exported model, the first of those that it fuses."""
    scorer = load_scorer(path, **settings)
    return scorer.models[0] if isinstance(scorer, Decider) else cast(SpeakerModel, scorer)
