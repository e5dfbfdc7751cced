"""Where run.sh puts what the timing steps read. Paths start from the work directory."""

from pathlib import Path

PEERS = Path("exp/peers")

# The 8 kHz copy of the training set, and its first utterance alone.
NARROW, NARROW_FIRST = Path("data/narrow"), Path("data/narrow_first")
SPEAKER_FEATURES, SESSION_STATS = Path("exp/speaker/feats"), Path("exp/speaker/stats")
UBM, KALDI_UBM = Path("exp/speaker/ubm/ubm.npz"), Path("exp/speaker/ubm/final.dubm")

# A work directory of egs/tidigits.
PHONES = Path("exp/phones")
PHONE_CONFIG, PHONE_MODELS = PHONES / "exp/.pyfa/config.yaml", PHONES / "exp/final"
TRAIN_FEATURES, TEST_FEATURES = PHONES / "exp/feats/train", PHONES / "exp/feats/test"
TEST_DATA = PHONES / "data/test"
PLAIN, STRANDED = "si", "ssgmm32"

KALDI_SYSTEM = Path("exp/kaldi")
