"""The one place that reads system names: what each means, and what must be built for it."""

from pyfa.run.systems import asr, speaker
from pyfa.settings import Settings


def check_names(task: str, settings: Settings) -> None:
    """Refuse a misspelt one before any long work."""
    if task in ("asr", "speaker"):
        {"asr": asr.requested, "speaker": speaker.requested}[task](settings)
