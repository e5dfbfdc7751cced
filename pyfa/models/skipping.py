"""Account for every utterance: training may skip a few and lists them; enrolment and tests may skip none."""

import logging
from collections.abc import Mapping

from pyfa.errors import UserError, raise_faults
from pyfa.features.options import OTHER_SOUND
from pyfa.io.feature_set import Features
from pyfa.io.speech import Speech
from pyfa.settings import Settings

logger = logging.getLogger(__name__)


def refuse(speech: Speech, reasons: Mapping[str, str]) -> None:
    raise_faults([f"{speech.where(key)}: {reason}" for key, reason in sorted(reasons.items())])


def refuse_unusable(speech: Speech, reasons: Mapping[str, str]) -> None:
    refuse(speech, {key: f"{reason}. Check its audio." for key, reason in reasons.items()})


def require_usable(speech: Speech, features: Features, ids: list[str] | None = None) -> list[str]:
    usable, unusable = speech.usable(features, ids)
    refuse_unusable(speech, unusable)
    return usable


def without_interludes(speech: Speech, usable: list[str], skipped: Mapping[str, str]) -> dict[str, str]:
    """The skipped utterances but for other sounds, such as a cough, in a session that has speech."""
    if OTHER_SOUND not in skipped.values():
        return dict(skipped)
    heard = {(speech.speaker[key], speech.session[key]) for key in usable}
    return {
        key: reason
        for key, reason in skipped.items()
        if reason != OTHER_SOUND or (speech.speaker[key], speech.session[key]) not in heard
    }


def most_skipped(settings: Settings, total: int) -> int:
    return min(max(settings["skip.max_count"], int(settings["skip.max_fraction"] * total)), total - 1)


def check_skipped(settings: Settings, speech: Speech, skipped: Mapping[str, str], total: int) -> None:
    """Fail if these utterances, with their reasons, are more than a few of the total."""
    if skipped and len(skipped) > (allowed := most_skipped(settings, total)):
        try:
            refuse(speech, skipped)
        except UserError as listing:
            raise UserError(
                f"{listing}\nThat is {len(skipped)} of {total} training utterances, and at most "
                f"{allowed} may be skipped. Mend or remove them, or raise skip.max_fraction."
            ) from None
    for key, reason in sorted(skipped.items()):
        logger.info("Skipped %s: %s", speech.where(key), reason)


def warn_of_skipped(speech: Speech, skipped: Mapping[str, str]) -> None:
    if skipped:
        key = min(skipped)
        logger.warning(
            "Utterances skipped: %d, such as %s: %s", len(skipped), speech.where(key), skipped[key]
        )


def check_role(
    settings: Settings, speech: Speech, role: str, usable: list[str], skipped: Mapping[str, str], total: int
) -> None:
    """In verification only the background may lose utterances, and not too many."""
    lost = skipped if role == "test" else without_interludes(speech, usable, skipped)
    if role != "background":
        refuse_unusable(speech, lost)
    check_skipped(settings, speech, lost, total)
