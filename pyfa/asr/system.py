"""A whole recogniser: all that it takes to go from a recording to HMM states."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pyfa.asr.centring import Centring
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.grammar import Language
from pyfa.asr.habits import Habits
from pyfa.asr.hmm import Hmm
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Normaliser
from pyfa.asr.sgmm import Sgmm
from pyfa.asr.tying import Tying
from pyfa.features.spec import FrontEndSpec
from pyfa.gmm import DiagGmm


@dataclass(frozen=True)
class Classifier:
    front_end: FrontEndSpec
    gmms: DiagGmm  # (Z, G)
    choice: FrameChoice


@dataclass(frozen=True)
class Classes:
    """An utterance's class is found by listening, or else read from one of its data directory's labels."""

    names: tuple[str, ...]
    classifier: Classifier | None
    label: str = ""


@dataclass(frozen=True)
class AcousticSystem:
    front_end: FrontEndSpec
    phones: tuple[str, ...]
    model: AcousticModel
    variance: np.ndarray  # (D,), of all training frames
    normaliser: Normaliser = field(default_factory=Normaliser)
    classes: Classes | None = None
    acoustic_scale: float = 1.0
    tying: Tying | None = None  # if its phones have context
    centring: Centring | None = None  # if its front end normalises by speaker
    subspace: Sgmm | None = None  # scores the tied states in decoding
    habits: Habits | None = None

    @property
    def states_per_phone(self) -> int:
        return self.tying.states_per_phone if self.tying else len(self.model.loops) // len(self.phones)

    def hmm(self, index: int = 0, smoothing: float = 0.0) -> Hmm:
        return self.model.hmm(index, smoothing, self.acoustic_scale)


class Weights(NamedTuple):
    """What tuning chooses for a model."""

    lm_weight: float
    penalty: float
    smoothing: float


@dataclass(frozen=True)
class ExportedRecogniser:
    name: str
    trained_on: str
    acoustic: AcousticSystem
    language: Language
    weights: tuple[float, ...]  # as Weights
    more_words: str = ""  # lines of the lexicon that the language has no use for, but alignment may
