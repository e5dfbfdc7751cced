"""Check the user's data directories and copy their tables, sorted and with absolute paths, into a run.

All the audio is read here, so that what a later stage would refuse is refused before anything is trained.
"""

import logging
import math
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyfa.data.inspection import hear
from pyfa.data.overlap import Part, shared_audio
from pyfa.errors import UserError, raise_faults
from pyfa.features.spec import FrontEndSpec
from pyfa.io.data_dir import Tables, write_data_dir
from pyfa.io.feature_set import Features
from pyfa.io.speech import Speech
from pyfa.io.tables import ORIGIN_FILE, Output, read_remarks, shown, write_lines
from pyfa.io.tracking import exists, note_read
from pyfa.io.validation import check_data_dir
from pyfa.runner import Runner
from pyfa.settings import Settings

logger = logging.getLogger(__name__)

_LANGUAGE = re.compile(
    r"(?i)lexicon|pronun|dict|\.(dic|lex|lm|fst)\b|arpa|^lm(\b|_)|[\dn]-?gram|^lang(\b|_|uage.?model)"
)
_OURS = re.compile(rf"{_LANGUAGE.pattern}|trials|^(train|test|dev|enrol+|background|ubm)$")


class Importer:
    """Gathers the faults of all the sets, so that one run lists them all."""

    def __init__(
        self, output: Output, source: Path, target: Path, base: Path, settings: Settings, runner: Runner
    ) -> None:
        if not source.is_dir():
            raise UserError(f"{shown(source)}: no such folder")
        note_read(source)
        self._output, self._source, self._target, self._base = output, source, target, base
        self._settings, self._runner = settings, runner
        self._faults: list[str] = []
        self._notes: dict[str, list[str]] = {"": []}  # on the data as a whole, and on each test set
        self._rates: set[int] = set()  # 0 stands for features
        self._used: set[str] = set()  # names in the source

    @contextmanager
    def _checking(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._faults += error.faults or [str(error)]

    def _has(self, name: str) -> bool:
        return exists(self._source / name)

    def _folders_with(self, table: str) -> list[str]:
        folders = filter(Path.is_dir, sorted(self._source.glob("[!.]*")))
        return [folder.name for folder in folders if exists(folder / table)]

    def _open(self, name: str | Path) -> Speech | None:
        """None if its tables have faults."""
        self._used.add(Path(name).parts[0])
        _, faults = check_data_dir(self._source / name, self._base)
        self._faults += faults
        if faults:
            return None
        speech = Speech(self._source / name, self._base)
        speech.stored = None  # only its tables are taken
        if not speech.has("utt2spk"):
            logger.warning("%s has no utt2spk: each utterance is its own speaker", shown(speech.path))
        logger.info("%s: %d utterances, %d speakers", name, len(speech.utterances), len(speech.person))
        return speech

    def _hear(
        self, speech: Speech, front_end: FrontEndSpec, longest: float = math.inf
    ) -> tuple[Part, Features]:
        heard = hear(speech, front_end, self._runner.executor, longest)
        raise_faults([speech.explain(fault) for fault in dict.fromkeys(heard.faults)])
        speech.remember(heard.features)
        self._rates |= heard.rates or {0}
        return Part(str(speech.path.relative_to(self._source)), speech, heard.prints), heard.features

    def _write(self, speech: Speech, name: str | Path, tables: Tables | None = None) -> None:
        write_data_dir(self._target / name, tables or speech.portable_tables(), self._output)
        self._note_origin(self._target / name, speech.path)

    def _note_origin(self, folder: Path, origin: Path) -> None:
        write_lines(self._output(folder / ORIGIN_FILE), [os.path.abspath(origin)])

    def _is_apart(self, development: Sequence[Part], tests: Sequence[Part]) -> bool:
        effect = "So dev/ was not used."
        notes = [note for own in development for test in tests for note in shared_audio(test, own, effect)]
        self._notes[""] += notes[:1]
        return not notes

    def _finish(self, tests: Collection[str], has_dev: bool) -> None:
        self._faults += [
            f"{shown(self._source / name)}: the name of a test set may hold only letters, digits, _ and -"
            for name in tests
            if not re.fullmatch(r"\w[\w-]*", name)
        ]
        if unused := self._unused():
            self._notes[""].append(f"Not used, though in the data's folder: {', '.join(unused)}.")
            logger.warning("`import_data.py --help` says what the data's folder may hold.")
        for note in (note for own in self._notes.values() for note in own):
            logger.warning("%s", note)
        raise_faults(self._faults)
        self._settings.note_as_checks()
        self._note_origin(self._target, self._source)
        write_lines(self._output(self._target / "test_sets"), [name for name in tests if name != "dev"])
        write_lines(self._output(self._target / "dev_set"), ["dev"] if has_dev else [])
        write_lines(self._output(self._target / "sample_rate"), [str(min(self._rates))])
        self._notes[""][:0] = read_remarks(self._source / "notes")
        for name, notes in self._notes.items():
            write_lines(self._output(self._target / name / "notes"), notes)
        if self._has("description"):
            write_lines(
                self._output(self._target / "description"), read_remarks(self._source / "description")
            )

    def _unused(self) -> list[str]:
        """What looks meant for a recipe: by its name, or as a folder with speech."""
        tables = ("wav.scp", "feats.scp", "enroll", "trials")
        beside = [
            path
            for path in self._source.glob("[!.]*")
            if path.name not in self._used
            and (_OURS.search(path.name) or any((path / table).exists() for table in tables))
        ]
        within = [
            path
            for name in self._used
            for path in (self._source / name).glob("[!.]*")
            if _LANGUAGE.search(path.name) and not re.match("(utt|spk|reco)2", path.name)
        ]
        return [f"{path.relative_to(self._source)}{'/' * path.is_dir()}" for path in sorted(beside + within)]
