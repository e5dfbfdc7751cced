"""Account for every utterance: training may skip a few and lists them; enrolment and tests may skip none."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import shown, write_table
from pyfa.run.settings import Settings
from pyfa.run.step import Step

logger = logging.getLogger(__name__)


def split_usable(
    data: DataDir, features: FeatureSet, ids: Iterable[str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """The utterances (by default all) that have features, and the reason for each that has none."""
    wanted = data.utterances if ids is None else list(ids)
    raise_faults(
        [
            f"{data.where(key)} is not in {shown(features.path)}, which was made from other data"
            for key in wanted
            if key not in features.frames and key not in features.unusable
        ]
    )
    unusable = {key: features.unusable[key] for key in wanted if key in features.unusable}
    return [key for key in wanted if key in features.frames], unusable


def require_usable(data: DataDir, features: FeatureSet, ids: Iterable[str] | None = None) -> list[str]:
    """The utterances (by default all). It is an error if one has no features."""
    usable, unusable = split_usable(data, features, ids)
    raise_faults([f"{data.where(key)}: {reason}. Check its audio." for key, reason in unusable.items()])
    return usable


def most_skipped(settings: Settings, total: int) -> int:
    return min(max(settings["skip.max_count"], int(settings["skip.max_fraction"] * total)), total - 1)


def check_skipped(step: Step, data: DataDir, skipped: Mapping[str, str], total: int) -> None:
    """Fail if these utterances, with their reasons, are more than a few of the total."""
    if not skipped:
        return
    if len(skipped) > (allowed := most_skipped(step.settings, total)):
        try:
            raise_faults([f"{data.where(key)}: {reason}" for key, reason in sorted(skipped.items())])
        except UserError as listing:
            raise UserError(
                f"{listing}\nThat is {len(skipped)} of {total} training utterances, and at most "
                f"{allowed} may be skipped. Mend or remove them, or raise skip.max_fraction."
            ) from None


def list_skipped(step: Step, data: DataDir, skipped: Mapping[str, str], total: int, path: Path) -> None:
    """`check_skipped`, then write them to `path` and to the log."""
    check_skipped(step, data, skipped, total)
    write_table(step.output(path), skipped)
    for key, reason in sorted(skipped.items()):
        logger.info("Skipped %s: %s", data.where(key), reason)
    if skipped:
        logger.warning("Skipped %d of %d utterances, listed in %s", len(skipped), total, shown(path))
