"""The training sets: Fisher for the UBM, and SRE 2004 for U, the cohorts and the SVM's impostors."""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from nist_files import Corpus
from nist_sides import Session, Side, parse_model

from pyfa.errors import UserError
from pyfa.io.audio import probe_audio

Item = TypeVar("Item")

DAMAGED_FISHER_CALLS = ("fe_03_00446", "fe_03_01243", "fe_03_06716")
SPEECH_FRACTION = 0.3  # of one side of a call, as the paper found


def fisher_sides(corpus: Corpus, sexes: Collection[str]) -> list[Session]:
    """Every usable side. Without the call tables, which give the PINs, each side is a speaker of its own."""
    speakers: dict[Side, tuple[str, str]] = {}
    for line in corpus.lines("fisher sexes", 1):
        if match := re.search(r"(fe_03_\d{5})\.sph (\S)(\S)", " ".join(line.columns)):
            for channel, sex in zip("ab", match.groups()[1:], strict=True):
                speakers[Side(match[1], channel)] = f"{match[1]}{channel}", sex
    for line in corpus.lines("fisher calls", 12, ","):
        if line.column(1).isdigit():  # not the header
            for channel, pin in (("a", 6), ("b", 11)):
                sex = line.column(pin + 1)[:1]
                # Men and women sometimes shared a PIN.
                speakers[Side(f"fe_03_{line.column(1):0>5}", channel)] = f"fe{line.column(pin)}{sex}", sex
    return [
        Session(f"{speaker}-{side.name}", corpus.audio(side.segment), side.channel, speaker, sex)
        for side, (speaker, sex) in sorted(speakers.items())
        if sex in sexes and corpus.has_audio(side.segment) and side.segment not in DAMAGED_FISHER_CALLS
    ]


def draw_sides(sides: Sequence[Session], speech_seconds: float) -> list[Session]:
    """Enough sides for that much speech: sexes in turn, and no speaker twice before all have had a turn."""
    by_sex: dict[str, dict[str, list[Session]]] = defaultdict(lambda: defaultdict(list))
    for side in random.Random(0).sample(sides, len(sides)):
        by_sex[side.sex][side.speaker].append(side)
    drawn, seconds = [], 0.0
    for side in _in_turn(_in_turn(speakers.values()) for speakers in by_sex.values()):
        if seconds >= speech_seconds:
            break
        audio = probe_audio(side.audio)
        seconds += SPEECH_FRACTION * audio.frames / audio.rate
        drawn.append(side)
    return drawn


def sre04_test_sides(corpus: Corpus, sexes: Collection[str]) -> dict[Side, tuple[str, str]]:
    """Side -> PIN and sex, for the key's whole sides. Its shorter segments are cut from these."""
    return {
        Side(line.column(1), line.column(4)): (line.column(6), line.column(7))
        for line in corpus.lines("sre04 key", 7)
        if line.column(5) == "1s" and line.column(7) in sexes
    }


def sre04_training_sides(corpus: Corpus, sexes: Collection[str]) -> dict[Side, tuple[str | None, str]]:
    """The same for the training lists. One person has several models, so the PIN needs the model map."""
    pins = {line.column(1): line.column(2) for line in corpus.lines("sre04 model key", 2)}
    models = [parse_model(line, needs_channel=False) for line in corpus.lines("sre04 models", 2)]
    models.sort(key=lambda model: model[0] in pins)  # a side may serve several models: let a mapped one win
    return {side: (pins.get(model), sex) for model, sex, sides in models for side in sides if sex in sexes}


def sre04_session(corpus: Corpus, side: Side, pin: str, sex: str) -> Session:
    """The audio of 2004 is mono, and then a listed channel only names the side of the source call."""
    path = corpus.audio(side.segment)
    channel = "a" if probe_audio(path).channels == 1 else side.channel
    if not channel:
        raise UserError(
            f"{path} has two channels, and SRE 2004's training list does not say which is {pin}'s"
        )
    return Session(f"{pin}-{side.segment}-{channel}", path, channel, pin, sex)


def _in_turn(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    return (item for items in itertools.zip_longest(*groups) for item in items if item is not None)
