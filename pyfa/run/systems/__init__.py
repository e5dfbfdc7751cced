"""The one place that reads system names: what each means, and what must be built for it."""

from pyfa.run.systems import asr, speaker
from pyfa.settings import Settings


def check_names(task: str, settings: Settings) -> None:
    """Refuse a misspelt one before any long work."""
    if task == "asr":
        asr.requested(settings)
    elif task == "speaker":
        speaker.requested(settings, has_robust=False)  # which checks every candidate
