#!/usr/bin/env python3
"""Make train/ and test/ from any copy of TIDIGITS (LDC93S10), and print its counts beside the paper's."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import write_data_dir
from pyfa.io.search import find_files
from pyfa.io.tables import write_lines
from pyfa.run.step import StepParser, run_script

log = logging.getLogger(__name__)

# Every release ends its paths so. The file's name is the transcript and the take: 3z9oa.
AUDIO = r"/(train|test)/(man|woman|boy|girl)/([a-z]{2})/([1-9zo]+)([ab])\.(?:wav|sph|flac)$"
SYNTHETIC_MARK = "synthetic-tidigits.txt"
WORDS = {
    "z": "ZERO", "o": "OH", "1": "ONE", "2": "TWO", "3": "THREE", "4": "FOUR", "5": "FIVE", "6": "SIX",
    "7": "SEVEN", "8": "EIGHT", "9": "NINE",
}  # fmt: skip
AGES = {"adults": ("man", "woman"), "children": ("boy", "girl")}
PAPER_DIGITS = {
    ("train", "adults"): 28_329,
    ("train", "children"): 12_895,
    ("test", "adults"): 28_554,
    ("test", "children"): 12_533,
}


class Utterance(NamedTuple):
    part: str  # train or test
    group: str
    initials: str
    digits: str
    take: str
    path: Path

    @property
    def speaker(self) -> str:
        return f"{self.group}_{self.initials}"

    @property
    def name(self) -> str:
        return f"{self.speaker}-{self.digits}{self.take}"


def read_utterances(files: Sequence[Path]) -> list[Utterance]:
    found: dict[str, Utterance] = {}
    speakers: dict[str, Utterance] = {}
    faults = []
    for path in files:
        part, group, initials, digits, take = re.findall(AUDIO, str(path).lower())[0]
        utterance = Utterance(part, group, initials, digits, take, path)
        if (first := found.setdefault(utterance.name, utterance)) is not utterance:
            faults.append(f"{path}: '{first.name}' is also in {first.path}. Give --corpus one copy.")
        elif (first := speakers.setdefault(utterance.speaker, utterance)).part != part:
            faults.append(f"{path}: speaker '{first.speaker}' is in both train and test: see {first.path}")
    raise_faults(faults)
    return list(found.values())


def compare_with_paper(utterances: Sequence[Utterance]) -> list[str]:
    """Print the counts, and return a note for each that is not the paper's."""
    notes = []
    print(f"{'':15}{'speakers':>9}{'strings':>9}{'digits':>9}{'paper':>9}")
    for (part, age), expected in PAPER_DIGITS.items():
        members = [each for each in utterances if each.part == part and each.group in AGES[age]]
        speakers, digits = len({each.speaker for each in members}), sum(len(each.digits) for each in members)
        print(f"{part:6}{age:9}{speakers:9}{len(members):9,}{digits:9,}{expected:9,}")
        if not members:
            notes.append(f"This copy of TIDIGITS has no {age} in its {part} set")
        elif digits != expected:
            notes.append(f"The {age} of the {part} set say {digits:,} digits; the paper's say {expected:,}")
    return notes


def data_tables(utterances: Sequence[Utterance]) -> dict[str, dict[str, object]]:
    return {
        "wav.scp": {each.name: each.path for each in utterances},
        "utt2spk": {each.name: each.speaker for each in utterances},
        "text": {each.name: [WORDS[digit] for digit in each.digits] for each in utterances},
        "spk2gender": {each.speaker: "m" if each.group in ("man", "boy") else "f" for each in utterances},
        "spk2group": {each.speaker: each.group for each in utterances},
    }


def main() -> None:
    parser = StepParser(__doc__, task="asr")
    parser.add_input("corpus", nargs="+", help="folders that hold the corpus, at any depth")
    parser.add_output("out_dir", help="receives train/ and test/")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        files = find_files(step.args.corpus, f"{AUDIO}|/{SYNTHETIC_MARK}$")
        utterances = read_utterances([path for path in files if path.name != SYNTHETIC_MARK])
        notes = compare_with_paper(utterances)
        for part in ("train", "test"):
            members = [each for each in utterances if each.part == part]
            if not members:
                raise UserError(
                    f"TIDIGITS (LDC93S10) has no {part} set under {', '.join(map(str, step.args.corpus))}: "
                    f"no path ends like {part}/man/fd/3z9a.wav (or .sph, .flac). Add its disc to --corpus."
                )
            write_data_dir(out_dir / part, data_tables(members), step.output)

        if len(files) > len(utterances):
            write_lines(step.output(out_dir / "description"), ["synthetic speech"])
        elif notes:
            for note in notes:
                log.warning(note)
            write_lines(step.output(out_dir / "notes"), notes)


if __name__ == "__main__":
    run_script(main)
