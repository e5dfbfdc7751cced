"""One side of a call, as NIST's lists name it and as a data directory holds it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nist_files import Line

SEXES = {"male": ("m",), "female": ("f",), "both": ("m", "f")}


class Side(NamedTuple):
    segment: str
    channel: str  # a or b; empty where a list of 2004 names none

    @property
    def name(self) -> str:
        return f"{self.segment}-{self.channel}"


class Session(NamedTuple):
    name: str
    audio: Path
    channel: str
    speaker: str
    sex: str


def parse_side(text: str, line: Line, *, needs_channel: bool = True) -> Side:
    """Read `jabc.sph:a`, `jabc-a` or `jabc_a`."""
    match = re.fullmatch(r"([a-z]+)(?:\.sph)?(?:[-_:]([ab]))?", text)
    if not match or (needs_channel and not match[2]):
        raise line.fault(f"expected a segment and its channel, A or B, not '{text}'")
    return Side(match[1], match[2] or "")


def parse_model(line: Line, *, needs_channel: bool = True) -> tuple[str, str, list[Side]]:
    """The model, sex and sides of a .trn line. The sex is the name of the list's folder."""
    names = re.findall(r"[^,\s]+", " ".join(line.columns[1:]))
    sides = [parse_side(name, line, needs_channel=needs_channel) for name in names]
    return line.column(1), line.row.path.parent.name[0].lower(), sides


def data_tables(sessions: Sequence[Session]) -> dict[str, dict[str, str]]:
    return {
        "wav.scp": {each.name: str(each.audio) for each in sessions},
        "reco2file_and_channel": {
            each.name: f"{each.audio.stem.lower()} {each.channel.upper()}" for each in sessions
        },
        "utt2spk": {each.name: each.speaker for each in sessions},
        "spk2gender": {each.speaker: each.sex for each in sessions},
    }
