"""A whole back end of verification, and the fusion of several that is exported."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.features.spec import FrontEndSpec
from pyfa.gmm import DiagGmm
from pyfa.speaker.calibration import Calibration, Decision
from pyfa.speaker.hearing import Ear
from pyfa.speaker.judge import Judge
from pyfa.speaker.place import Place
from pyfa.speaker.plda import Plda
from pyfa.speaker.subspace import Subspace
from pyfa.speaker.voiceprints import Space

FRAME_SCORINGS = ("hybrid", "model_domain")
OFFSET_SCORINGS = (*FRAME_SCORINGS, "linear")  # their speakers are enrolled alike, as D y
SUBSPACE_SCORINGS = (*OFFSET_SCORINGS, "cosine")  # the others are "svm" and those of vectors
VECTOR_SCORINGS = ("plda", "vector_cosine")


@dataclass(frozen=True)
class Ubm:
    gmm: DiagGmm
    front_end: FrontEndSpec
    notes: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Stored with all that is derived from this UBM, so that parts of two runs are never mixed."""
        arrays = self.gmm.weights, self.gmm.means, self.gmm.variances
        signature = self.front_end.signature.encode()
        return hashlib.sha1(b"".join(map(np.ndarray.tobytes, arrays)) + signature).hexdigest()


@dataclass(frozen=True)
class Impostors:
    """What every speaker's SVM is trained against."""

    vectors: np.ndarray  # (I, G D), with the directions projected out
    gram: np.ndarray  # (I, I)
    people: tuple[str, ...]
    directions: np.ndarray  # (R, G D): NAP's, or none


@dataclass(frozen=True)
class Backend:
    """With only a UBM it is plain MAP. With only a PLDA it takes another toolkit's vectors."""

    ubm: Ubm | None
    scoring: str = "hybrid"
    subspace: Subspace | None = None
    objectives: tuple[float, ...] = ()  # of the subspace's iterations, divided by the number of frames
    plda: Plda | None = None
    impostors: Impostors | None = None

    @property
    def vector_size(self) -> int:
        """Of an enrolled speaker."""
        if self.plda:
            return 2 * len(self.plda.between) + 1 if self.scoring == "plda" else len(self.plda.between)
        size = self.ubm.gmm.means.size if self.ubm else 0
        return size + 1 if self.scoring == "svm" else size  # an SVM has a bias

    @cached_property
    def digest(self) -> str:
        """Stored with enrolled speakers. It is the same for back ends that can score each other's."""
        family = "offsets" if self.scoring in OFFSET_SCORINGS else self.scoring
        arrays = [self.subspace.basis] if self.subspace else []
        arrays += [self.plda.diagonalising, self.plda.mean] if self.plda else []
        arrays += [self.impostors.gram.diagonal()] if self.impostors else []
        content = b"".join(map(np.ndarray.tobytes, arrays)) + (self.ubm.digest if self.ubm else "").encode()
        return f"{family}:{hashlib.sha1(content).hexdigest()}"


@dataclass(frozen=True)
class LabelModels:
    """A model for each value of a label, such as each language."""

    backend: Backend
    label: str
    names: tuple[str, ...]
    offsets: np.ndarray  # (values, G D): D y
    people: tuple[str, ...]  # who were trained on


@dataclass(frozen=True)
class Fusion:
    """The calibration of one system's scores, or of several systems'."""

    names: tuple[str, ...]
    calibration: Calibration
    trained_on: str = ""


@dataclass(frozen=True)
class Member:
    """A back end, with the vectors of a cohort if its scores take adaptive S-norm."""

    backend: Backend
    cohort_models: np.ndarray | None = None
    cohort_tests: np.ndarray | None = None  # None where they equal the models


@dataclass(frozen=True)
class ExportedVerifier:
    trained_on: str
    members: tuple[Member, ...]
    fusion: Fusion
    decision: Decision


@dataclass(frozen=True)
class RobustSystem:
    """A verifier that was trained and calibrated through simulated conditions."""

    trained_on: str
    calibrated_on: str
    ear: Ear
    space: Space
    judge: Judge
    decision: Decision
    place: Place | None = None
