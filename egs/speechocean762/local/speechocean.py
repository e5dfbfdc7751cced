"""Read speechocean762 as its publisher lays it out. open_digits takes its digit strings from here too."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.download import Archive
from pyfa.io.search import find_files
from pyfa.io.tables import read_table

ARCHIVE = Archive(
    "https://www.openslr.org/resources/101/speechocean762.tar.gz",
    "sha256:876c34b828c2ebcc35ba2ff1ba5947d50e6b0162fc4a4af91db0942422b3bdd5",
    digest_confirmed=False,
)
SETS = ("train", "test")


class Utterance(NamedTuple):
    name: str
    audio: str
    speaker: str
    sex: str
    group: str  # man, woman, boy or girl
    words: tuple[str, ...]


def find_corpus(roots: Sequence[Path]) -> Path:
    found = [path.parents[1] for path in find_files(roots, r"/resource/text-phone$")]
    if not found:
        raise UserError(
            f"speechocean762 is not under {', '.join(map(str, roots))}: there is no resource/text-phone. "
            "Add its folder with another --corpus, or give no --corpus to download it."
        )
    if len(found) > 1:
        raise UserError(f"speechocean762 is both in {found[0]} and in {found[1]}. Give one with --corpus.")
    return found[0]


def read_set(corpus: Path, name: str) -> list[Utterance]:
    data = DataDir(corpus / name, base=corpus)
    faults = [
        f"{data.where(utterance, 'utt2spk')} has no line in {corpus / name / table}"
        for utterance, speaker in data.speaker.items()
        for table, key in (
            ("wav.scp", utterance),
            ("text", utterance),
            ("spk2gender", speaker),
            ("spk2age", speaker),
        )
        if key not in data.table(table)
    ]
    raise_faults(faults)
    return [
        Utterance(
            utterance,
            data.audio[utterance],
            speaker,
            data.sex[speaker],
            data.groups[speaker][-1],
            data.text[utterance],
        )
        for utterance, speaker in data.speaker.items()
    ]


def with_phones(corpus: Path, utterances: Sequence[Utterance]) -> list[Utterance]:
    """Put each utterance's phones in the place of its words, without their stress and position marks."""
    path = corpus / "resource/text-phone"
    phones: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for key, row in read_table(path).items():
        name, _, position = key.rpartition(".")
        phones[name][position] = [re.sub(r"\d?(_[BIES])?$", "", phone) for phone in row.fields]

    result, faults = [], []
    for utterance in utterances:
        positions = [str(position) for position in range(len(utterance.words))]
        by_word = phones[utterance.name]
        if by_word.keys() == set(positions):
            result.append(utterance._replace(words=tuple(p for at in positions for p in by_word[at])))
        else:
            faults.append(
                f"{path}: '{utterance.name}' has {len(positions)} words, but phones for {len(by_word)}"
            )
    raise_faults(faults)
    return result


def data_tables(utterances: Sequence[Utterance]) -> dict[str, dict[str, object]]:
    return {
        "wav.scp": {each.name: each.audio for each in utterances},
        "utt2spk": {each.name: each.speaker for each in utterances},
        "text": {each.name: each.words for each in utterances},
        "spk2gender": {each.speaker: each.sex for each in utterances},
        "spk2group": {each.speaker: each.group for each in utterances},
    }
