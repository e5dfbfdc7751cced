"""Plan the built-in corpus: who speaks in which file, and the lists and keys that say so."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import NamedTuple

from pyfa.errors import UserError

_SEX_FOLDERS = {"m": "male", "f": "female"}
_CALL_TABLE_HEADER = (
    "CALL_ID,DATE_TIME,TOPICID,SIG_GRADE,CNV_GRADE,"
    "APIN,ASX.DL,APHNUM,APHSET,APHTYP,BPIN,BSX.DL,BPHNUM,BPHSET,BPHTYP"
)


@dataclass(frozen=True)
class Sizes:
    """For each sex."""

    seed: int
    ubm_calls: int
    background_speakers: int
    background_sessions: int
    test_speakers: int
    test_sessions: int
    impostor_models: int


class Person(NamedTuple):
    pin: int
    sex: str


class Year(NamedTuple):
    model_letter: str
    train_letter: str
    test_letter: str
    model_list: str
    train_audio: str
    test_audio: str
    trial_list: str
    model_errors: str
    test_errors: str


_2005 = Year(
    "M", "j", "n", "LDC2011S01/data/{}/1conv4w.trn", "LDC2011S01/data/speech", "LDC2011S04/data/speech",
    "LDC2011S04/1conv4w-1conv4w-v2.ndx", "keys/2005/model-errors-v0.txt", "keys/2005/testseg-error-v1.txt",
)  # fmt: skip
_2006 = Year(
    "T", "k", "o", "LDC2011S09/data/train/{}/1conv4w.trn", "LDC2011S09/data/train/data", "LDC2011S10/data",
    "LDC2011S10/1conv4w-1conv4w.ndx", "keys/2006/model-errors.txt", "keys/2006/testseg-errors.txt",
)  # fmt: skip


class Layout:
    """`calls` gives each audio file its speakers, one a channel. `lists` gives each text file its lines."""

    def __init__(self, sizes: Sizes, sexes: Sequence[str]) -> None:
        self.calls: dict[str, Sequence[Person]] = {}
        self.lists: dict[str, list[str]] = defaultdict(list)
        self._sizes = sizes
        self._pins = itertools.count(1000)
        self._names: dict[str, Iterator[tuple[str, ...]]] = defaultdict(
            lambda: itertools.product(ascii_lowercase, repeat=3)
        )
        self._rng = random.Random(sizes.seed)
        for sex in sexes:
            self._add_fisher(sex)
            self._add_2004(sex)
            self._add_test_year(_2005, sex)
            self._add_test_year(_2006, sex)

    def _people(self, count: int, sex: str) -> list[Person]:
        return [Person(next(self._pins), sex) for _ in range(count)]

    def _add_call(self, folder: str, letter: str, speakers: Sequence[Person]) -> str:
        if (letters := next(self._names[letter], None)) is None:
            raise UserError(
                f"the sizes under 'synth' need more than {26**3:,} files in {folder}. Lower them."
            )
        segment = letter + "".join(letters)
        self.calls[f"{folder}/{segment}.sph"] = speakers
        return segment

    def _add_calls(self, folder: str, letter: str, people: Sequence[Person]) -> dict[Person, tuple[str, str]]:
        """Pair the people off at random. Return each one's segment and channel."""
        order = self._rng.sample(people, len(people)) + self._people(len(people) % 2, people[0].sex)
        sides = {}
        for first, second in zip(order[::2], order[1::2], strict=True):
            segment = self._add_call(folder, letter, (first, second))
            sides[first], sides[second] = (segment, "a"), (segment, "b")
        return {person: sides[person] for person in people}

    def _add_fisher(self, sex: str) -> None:
        for _ in range(self._sizes.ubm_calls):
            table = self.lists.setdefault(
                "LDC2004T19/fe_03_p1_tran/doc/fe_03_p1_calldata.tbl", [_CALL_TABLE_HEADER]
            )
            number, speakers = len(table), self._people(2, sex)
            self.calls[f"LDC2004S13/fe_03_p1_sph1/audio/{number // 100:03}/fe_03_{number:05}.sph"] = speakers
            table.append(f"{number:05},,,," + "".join(f",{person.pin},{sex}.a,,," for person in speakers))

    def _add_2004(self, sex: str) -> None:
        train = "LDC2006S44/r93_6_1/sp04-06/train"
        for person in self._people(self._sizes.background_speakers, sex):
            model, segment = next(self._pins), self._add_call(f"{train}/data", "t", [person])
            self.lists[f"{train}/{_SEX_FOLDERS[sex]}/1side.trn"].append(f"{model} {segment}.sph")
            self.lists["keys/2004/model_speaker-map-v2.txt"].append(
                f"{model} {person.pin} - {sex.upper()} 1side"
            )
            for _ in range(self._sizes.background_sessions - 1):
                segment = self._add_call("LDC2006S44/r93_5_1/sp04-05/test/data", "x", [person])
                line = f"{segment} E - {self._rng.choice('AB')} 1s {person.pin} {sex.upper()} - - handset -"
                self.lists["keys/2004/sre04_key-v2.txt"].append(line)

    def _add_test_year(self, year: Year, sex: str) -> None:
        people = self._people(self._sizes.test_speakers, sex)
        models = {person: f"{year.model_letter}{next(self._pins)}" for person in people}
        for person, (segment, channel) in self._add_calls(
            year.train_audio, year.train_letter, people
        ).items():
            self.lists[year.model_list.format(_SEX_FOLDERS[sex])].append(
                f"{models[person]} {segment}.sph:{channel.upper()}"
            )
            if year is _2006:
                line = (
                    f"{models[person]} 1conv4w {person.pin} {sex} eng {segment}.sph:{channel} use land hand -"
                )
                self.lists["keys/2006/sre06_model_key.txt"].append(line.lower())

        for _ in range(self._sizes.test_sessions):
            for person, (segment, channel) in self._add_calls(
                year.test_audio, year.test_letter, people
            ).items():
                others = [other for other in people if other != person]
                impostors = self._rng.sample(others, min(len(others), self._sizes.impostor_models))
                if year is _2005:
                    self.lists["keys/2005/sre05-key-v7b.txt"].append(
                        f"{models[person]} {segment} ENG - {channel} {person.pin} - xx {sex} 1 ENG - ENG "
                        "TEST hand - STND MOD hand - STND"
                    )
                for claimed in (person, *impostors):
                    self.lists[year.trial_list].append(f"{models[claimed]} {sex} {segment} {channel.upper()}")
                    if year is _2006:
                        label = "target" if claimed == person else "nontarget"
                        self.lists["keys/2006/sre06_test_seg_key_v1.txt"].append(
                            f"{segment} 1conv4w - - {person.pin} {sex} {channel} eng - "
                            f"{models[claimed].lower()} xx land hand - - {label}"
                        )
        # These name only a model and a segment from outside the core condition, as many of NIST's do.
        self.lists[year.model_errors] = [f"{year.model_letter}0001"]
        self.lists[year.test_errors] = [f"{year.test_letter}zzz x x {year.model_letter}0001 x x"]
