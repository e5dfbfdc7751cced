"""Faults that the user can mend. A script prints them without a traceback."""

from collections.abc import Sequence

MAX_LISTED_FAULTS = 50


class UserError(Exception):
    """Bad input or settings. The message gives the file, line and id, the cause, and what to do."""

    faults: Sequence[str] = ()  # if it lists several


class NotFittedError(UserError, AttributeError):
    """An estimator was asked for what it learns in `fit`."""


def raise_faults(faults: Sequence[str]) -> None:
    """Raise one UserError that lists the faults, if there are any."""
    if not faults:
        return
    lines = list(faults[:MAX_LISTED_FAULTS])
    if len(faults) > len(lines):
        lines.append(f"... and {len(faults) - len(lines)} more")
    if len(faults) > 1:
        lines.insert(0, f"{len(faults)} faults:")
    error = UserError("\n".join(lines))
    error.faults = faults
    raise error
