"""Where the benchmark's scripts find things. Relative paths start from the work directory."""

from pathlib import Path

SCRIPTS = Path(__file__).parent
CONF = SCRIPTS.with_name("conf")

PEERS, KALDI_SYSTEM = Path("exp/peers"), Path("exp/kaldi")
FEATURES, MODELS = Path("exp/feats"), Path("exp/models")
LANG, SESSION_STATS = Path("exp/lang"), Path("exp/stats")


def first_of(data: Path) -> Path:
    """The data directory that holds the first utterance of this one."""
    return data.with_name(f"{data.name}_first")
