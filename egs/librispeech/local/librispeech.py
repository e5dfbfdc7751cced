"""The verification protocol on LibriSpeech: its sessions, its trials and its development folds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.download import Archive
from pyfa.io.search import find_files
from pyfa.io.tables import read_rows

_OPENSLR = "https://www.openslr.org/resources"
ARCHIVES = [
    Archive(f"{_OPENSLR}/31/train-clean-5.tar.gz", "md5:5df7d4e78065366204ca6845bb08f490"),
    Archive(
        f"{_OPENSLR}/12/dev-clean.tar.gz",
        "sha256:76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    ),
    Archive(
        f"{_OPENSLR}/12/test-clean.tar.gz",
        "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    ),
]
BACKGROUND_SUBSETS = ("train-clean-5", "dev-clean")
TEST_SUBSET = "test-clean"
SESSION_SECONDS = 25
SESSIONS_A_CHAPTER = 4
DEVELOPMENT_FOLDS = 2

_SUBSETS = (*BACKGROUND_SUBSETS, TEST_SUBSET)
_AUDIO = rf"/({'|'.join(_SUBSETS)})/(\d+)/\d+/(\d+-\d+)-(\d+)\.(flac|ogg|wav)$"


class Session(NamedTuple):
    subset: str
    speaker: str
    sex: str
    chapter: str  # speaker-chapter; it names the chapter's model too
    number: int  # from 1, within the chapter
    files: tuple[Path, ...]

    @property
    def name(self) -> str:
        return f"{self.chapter}-{self.number}"


def read_sessions(roots: Sequence[Path]) -> list[Session]:
    chapters: dict[tuple[str, str, str], dict[int, Path]] = defaultdict(dict)
    for path in find_files(roots, _AUDIO):
        ((subset, speaker, chapter, number, _),) = re.findall(_AUDIO, str(path).lower())
        first = chapters[subset, speaker, chapter].setdefault(int(number), path)
        if first != path:
            raise UserError(
                f"{path}: this utterance is also in {first}. Give --corpus one copy of LibriSpeech."
            )
    if missing := sorted(set(_SUBSETS) - {subset for subset, _, _ in chapters}):
        raise UserError(
            f"LibriSpeech's {' and '.join(missing)} not found under {', '.join(map(str, roots))}. "
            "Add the folders with --corpus, or give no --corpus to download them."
        )

    sexes = _read_sexes(roots)
    unlisted = sorted({speaker for _, speaker, _ in chapters} - sexes.keys())
    raise_faults([f"no SPEAKERS.TXT under --corpus gives the sex of speaker {name}" for name in unlisted])
    return [
        Session(subset, speaker, sexes[speaker], chapter, number, files)
        for (subset, speaker, chapter), utterances in sorted(chapters.items())
        for number, files in zip(
            range(1, SESSIONS_A_CHAPTER + 1), _join(utterances[at] for at in sorted(utterances)), strict=False
        )
    ]


def make_trials(sessions: Sequence[Session]) -> list[tuple[str, str, bool]]:
    """Each chapter's model against every session of the same sex from another chapter."""
    return [
        (model.chapter, test.name, model.speaker == test.speaker)
        for model in sessions
        if model.number == 1
        for test in sessions
        if test.sex == model.sex and test.chapter != model.chapter
    ]


def development_speakers(background: Sequence[Session]) -> list[set[str]]:
    """The held-out speakers of each fold: those with two chapters or more, dealt in turn by sex and id."""
    chapters: dict[tuple[str, str], set[str]] = defaultdict(set)
    for session in background:
        chapters[session.sex, session.speaker].add(session.chapter)
    speakers = [speaker for (_, speaker), own in sorted(chapters.items()) if len(own) > 1]
    return [set(speakers[fold::DEVELOPMENT_FOLDS]) for fold in range(DEVELOPMENT_FOLDS)]


def _join(files: Iterable[Path]) -> Iterator[tuple[Path, ...]]:
    from pyfa.io.audio import probe_audio

    joined, samples = [], 0
    for path in files:
        audio = probe_audio(path)
        joined.append(path)
        samples += audio.frames
        if samples >= SESSION_SECONDS * audio.rate:
            yield tuple(joined)
            joined, samples = [], 0


def _read_sexes(roots: Sequence[Path]) -> dict[str, str]:
    lines = (
        f"{row.key} {row.value}" for path in find_files(roots, r"/SPEAKERS\.TXT$") for row in read_rows(path)
    )
    return dict(pair for line in lines for pair in re.findall(r"^(\d+)\s*\|\s*([mf])\s*\|", line.lower()))
