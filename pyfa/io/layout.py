"""The stored format's own names. They never change with the source's: a change here needs a migration.

Each part lists its fields in the order in which its class takes them.
"""

from pyfa.asr import system as asr
from pyfa.asr.centring import Centring
from pyfa.asr.frame_choice import FrameChoice
from pyfa.asr.grammar import Language
from pyfa.asr.habits import Habits
from pyfa.asr.hmm import Hmm
from pyfa.asr.language_model import Bigram
from pyfa.asr.lda import Projection
from pyfa.asr.lexicon import Lexicon
from pyfa.asr.models import AcousticModel
from pyfa.asr.ngrams import Ngrams
from pyfa.asr.normalisation import Adapter, Normaliser, SpeakerPrior
from pyfa.asr.sgmm import Sgmm
from pyfa.asr.stranded import MtmCounts
from pyfa.asr.tying import Tying
from pyfa.asr.vtln import Warper
from pyfa.features.options import VadOptions
from pyfa.features.spec import FrontEndSpec
from pyfa.gmm import DiagGmm
from pyfa.speaker import system as speaker
from pyfa.speaker.calibration import Calibration, Decision
from pyfa.speaker.hearing import Ear
from pyfa.speaker.judge import Judge
from pyfa.speaker.place import Place
from pyfa.speaker.plda import Plda
from pyfa.speaker.subspace import Subspace
from pyfa.speaker.voiceprints import Nuisance, Space

PARTS: dict[str, tuple[type, str]] = {
    "front end": (FrontEndSpec, "settings channel"),
    "speech detector": (VadOptions, "gaussians alpha quiet_db"),
    "gmm": (DiagGmm, "weights means variances"),
    # Recognition
    "transcriber": (asr.ExportedRecogniser, "system trained_on recogniser language weights more_words"),
    "recogniser": (
        asr.AcousticSystem,
        "front_end phones states variance transforms classes acoustic_scale tying centring subspace habits",
    ),
    "subspace gmm": (Sgmm, "selector bases covariances directions vectors mixing bounds weights"),
    "habits": (Habits, "words pronunciations counts"),
    "centring": (Centring, "usual"),
    "tying": (Tying, "states_per_phone roots nodes"),
    "states": (AcousticModel, "weights means variances loops mtms"),
    "mixture transitions": (MtmCounts, "counts prior"),
    "hmm": (Hmm, "gmm loops mtms acoustic_scale"),
    "classes": (asr.Classes, "names classifier label"),
    "classifier": (asr.Classifier, "front_end gmms choice"),
    "frame choice": (FrameChoice, "vad step"),
    "transforms": (Normaliser, "vtln vtln_frames lda fmllr training_warps"),
    "vtln": (Warper, "factors matrices gmm"),
    "lda": (Projection, "statics context matrix"),
    "fmllr": (Adapter, "first_pass prior training_speakers training_transforms"),
    "fmllr prior": (SpeakerPrior, "hmm silent_states frames"),
    "language": (Language, "lexicon grammar silence_probability tying habits"),
    "n-grams": (Ngrams, "words counts trie"),
    "lexicon": (Lexicon, "words pronunciations states_per_phone phones"),
    "bigram": (Bigram, "unigrams backoffs pairs log_probs"),
    # Verification
    "verifier": (speaker.ExportedVerifier, "trained_on members fusion decision"),
    "robust verifier": (speaker.RobustSystem, "trained_on calibrated_on ear space judge decision place"),
    "ear": (Ear, "front_ends ubms piece_seconds"),
    "voiceprint space": (Space, "nuisances cohort gaussians"),
    "nuisance": (Nuisance, "mean directions"),
    "judge": (Judge, "plain ranges scales networks usual whitening familiar_distance"),
    "place": (Place, "directions presence seconds calibration adapted_on"),
    "member": (speaker.Member, "back_end cohort_models cohort_tests"),
    "back end": (speaker.Backend, "ubm scoring subspace objectives plda impostors"),
    "ubm": (speaker.Ubm, "gmm front_end notes"),
    "subspace": (Subspace, "basis"),
    "plda": (Plda, "mean whitening lda centre diagonalising between"),
    "impostors": (speaker.Impostors, "vectors gram people nuisance_directions"),
    "label classifier": (speaker.LabelModels, "back_end label names offsets people"),
    "fusion": (speaker.Fusion, "systems calibration trained_on"),
    "calibration": (Calibration, "weights offset"),
    "decision": (Decision, "prior miss_cost false_alarm_cost"),
}
NAMES = {kind: name for name, (kind, _) in PARTS.items()}

# Format 1 had these parts too, with the same fields, under other names. format1.py rebuilds the rest.
FORMAT_1_NAMES = {
    "VadOptions": "speech detector",
    "DiagGmm": "gmm",
    "AcousticModel": "states",
    "MtmCounts": "mixture transitions",
    "Hmm": "hmm",
    "FrameChoice": "frame choice",
    "Warper": "vtln",
    "Projection": "lda",
    "SpeakerPrior": "fmllr prior",
    "Bigram": "bigram",
    "Subspace": "subspace",
    "Plda": "plda",
    "Calibration": "calibration",
    "Decision": "decision",
}
