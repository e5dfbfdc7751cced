"""What `import pyfa` gives."""

from pyfa.metrics.detection import detection_errors
from pyfa.metrics.ratios import ratio_figures
from pyfa.metrics.word_errors import word_error_rate
from pyfa.models.asr.adaptive_training import SAT
from pyfa.models.asr.class_models import ClassAdapted, ClassWeights
from pyfa.models.asr.hmms import GMMHMM, Retrained, Stranded
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.speaker_classes import SpeakerClasses
from pyfa.models.asr.subspace_states import SubspaceGMM
from pyfa.models.asr.transforms import LDA, VTLN
from pyfa.models.asr.triphones import Triphones
from pyfa.models.front_end import FrontEnd
from pyfa.models.loading import load
from pyfa.models.speaker.back_ends import PLDA, SVM
from pyfa.models.speaker.calibrator import Calibrator
from pyfa.models.speaker.classifier import Classifier
from pyfa.models.speaker.robust import RobustVerifier
from pyfa.models.speaker.store import SpeakerStore
from pyfa.models.speaker.subspaces import FactorAnalysis, IVectors
from pyfa.models.speaker.ubm import UBM
from pyfa.models.speaker.verifier import Verifier
from pyfa.report.alignment_run import align_folder

__all__ = [
    "GMMHMM",
    "LDA",
    "PLDA",
    "SAT",
    "SVM",
    "UBM",
    "VTLN",
    "Calibrator",
    "ClassAdapted",
    "ClassWeights",
    "Classifier",
    "FactorAnalysis",
    "FrontEnd",
    "IVectors",
    "Lang",
    "Retrained",
    "RobustVerifier",
    "SpeakerClasses",
    "SpeakerStore",
    "Stranded",
    "SubspaceGMM",
    "Triphones",
    "Verifier",
    "align_folder",
    "detection_errors",
    "load",
    "ratio_figures",
    "word_error_rate",
]
