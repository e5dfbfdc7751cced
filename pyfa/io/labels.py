"""The values of a data directory's label tables, as people spell them. Each parser raises ValueError."""

import math
import re

from pyfa.errors import UserError

CHILD_MAX_AGE = 15
GROUPS = ("all", "adult", "man", "woman", "child", "boy", "girl")
SEX_NAMES = {"m": "male", "f": "female"}
# All the values of the labels that follow from spk2age, spk2group and spk2gender.
DERIVED = {"age": ("adult", "child"), "sex_age": ("man", "woman", "boy", "girl")}

_SEXES = {
    **dict.fromkeys(["m", "male", "man", "male_masculine"], "m"),
    **dict.fromkeys(["f", "female", "woman", "female_feminine"], "f"),
}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")
_CHANNELS = {"a": 0, "1": 0, "left": 0, "b": 1, "2": 1, "right": 1}
_FINE_GROUPS = {("adult", "m"): "man", ("adult", "f"): "woman", ("child", "m"): "boy", ("child", "f"): "girl"}
_GROUP_PARTS = {group: parts for parts, group in _FINE_GROUPS.items()}


def parse_id(text: str) -> str:
    if len(text.split()) != 1:
        raise ValueError(f"expected one id without spaces, found '{text}'")
    return text


def parse_sex(text: str) -> str:
    if text.lower() not in _SEXES:
        raise ValueError(f"the sex must be m, f, male or female, not '{text}'")
    return _SEXES[text.lower()]


def parse_group(text: str) -> str:
    if text.lower() not in GROUPS[1:]:
        raise ValueError(f"the group must be one of {', '.join(GROUPS[1:])}, not '{text}'")
    return text.lower()


def parse_channel(text: str) -> int:
    """The channel's index from 0."""
    if text.lower() not in _CHANNELS:
        raise ValueError(f"the channel must be A or B (also 1 or 2, left or right), not '{text}'")
    return _CHANNELS[text.lower()]


def chosen_channel(*choices: str | None) -> str:
    """The first of an option, a setting and a model's own that names a side: A, B or else none."""
    chosen = next((own for own in choices if own not in (None, "none")), None)
    if chosen not in (None, "A", "B", "a", "b"):
        raise UserError(f"the channel must be 'A' or 'B', not {chosen!r}")
    return chosen.upper() if chosen else "none"


def channel_index(*choices: str | None) -> int | None:
    return _CHANNELS.get(chosen_channel(*choices).lower())


def parse_number(text: str, what: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        hint = " (write the decimal mark as a point)" if "," in text else ""
        raise ValueError(f"the {what} must be a number, not '{text}'{hint}")
    return number


def parse_age(text: str) -> float:
    age = parse_number(text, "age")
    if not 0 <= age <= 130:
        raise ValueError(f"the age must be from 0 to 130 years, not {text}")
    return age


def parse_time(text: str, what: str) -> float:
    """Seconds, or [hours:]minutes:seconds."""
    if clock := _CLOCK.fullmatch(text):
        return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), 6)
    return parse_number(text, what)


def parse_span(start_text: str, end_text: str) -> tuple[float, float | None]:
    """Start and end in seconds. Kaldi's end of -1, the end of the recording, becomes None."""
    start, end = parse_time(start_text, "start"), parse_time(end_text, "end")
    if start < 0 or (end <= start and end != -1):
        raise ValueError(f"the segment must start at 0 or later and end after that, not {start} to {end}")
    return start, None if end == -1 else end


def group_sex(group: str | None) -> str | None:
    """The sex that a group implies, if it implies one."""
    return _GROUP_PARTS[group][1] if group in _GROUP_PARTS else None


def speaker_groups(group: str | None, age: float | None, sex: str | None) -> tuple[str, ...]:
    """The groups that these labels place a speaker in: (), ("child",) or ("child", "girl")."""
    if group in _GROUP_PARTS:
        return _GROUP_PARTS[group][0], group
    if group is None and age is not None:
        group = "child" if age < CHILD_MAX_AGE + 1 else "adult"
    if group is None:
        return ()
    return (group,) if sex is None else (group, _FINE_GROUPS[group, sex])
