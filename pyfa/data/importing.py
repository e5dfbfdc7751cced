"""Check the user's data directories and copy their tables, sorted and with absolute paths, into a run."""

import logging
import os
import re
from collections.abc import Collection
from pathlib import Path

from pyfa.data.overlap import shared_audio, shared_speakers, targets_within_sessions
from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir, write_data_dir
from pyfa.io.tables import ORIGIN_FILE, Output, read_remarks, read_rows, read_text, shown, write_lines
from pyfa.io.tracking import exists, note_read
from pyfa.io.trials import read_trials, write_trials
from pyfa.io.validation import check_data_dir

logger = logging.getLogger(__name__)


class Importer:
    """Gathers the faults of all the sets, so that one run lists them all."""

    def __init__(self, output: Output, source: Path, target: Path, base: Path) -> None:
        self._output, self._source, self._target, self._base = output, source, target, base
        self._faults: list[str] = []
        self._notes: list[str] = []

    def speaker_sets(self) -> None:
        test_sets = self._test_sets()
        training = [self._directory("background"), self._directory("ubm") if self._has("ubm") else None]
        for name, folder in test_sets.items():
            enroll, test = (self._directory(folder / part, Path(name, part)) for part in ("enroll", "test"))
            self._trials(folder, name, enroll, test)
            if enroll and test and not self._faults:
                for background in filter(None, training):
                    self._notes += shared_audio(background, enroll) + shared_audio(background, test)
        self._finish(test_sets, "description")

    def recognition_sets(self) -> None:
        tests = self._recognition_tests()
        sets = {name: self._directory(name) for name in ("train", *tests)}
        for name, data in sets.items():
            if data and not data.has("text"):
                self._faults.append(
                    f"{shown(data.path / 'text')}: no such file. Recognition needs transcripts."
                )
            if name != "train" and data and (train := sets["train"]) and not self._faults:
                self._notes += shared_speakers(train, data) + shared_audio(train, data)
        self._finish(tests, "description", "lexicon.txt", "lm.arpa")

    def _recognition_tests(self) -> list[str]:
        """Any set with speech and transcripts, but for those that hold training utterances."""
        training = self._transcribed("train")
        tests = {name for name in ("test", "dev") if self._has(name)}
        for name in sorted(set(self._folders_with("text")) - {"train", *tests}):
            if name.startswith("train") or training & self._transcribed(name):
                logger.info("%s holds training speech, so it is no test set", name)
            elif self._has(f"{name}/wav.scp") or self._has(f"{name}/feats.scp"):
                tests.add(name)
        return sorted(tests if tests - {"dev"} else {"test", *tests})

    def _transcribed(self, name: str) -> set[str]:
        text = self._source / name / "text"
        return {row.key for row in read_rows(text)} if exists(text) else set()

    def _has(self, name: str) -> bool:
        return exists(self._source / name)

    def _test_sets(self) -> dict[str, Path]:
        """Name -> the folder, within the source, that holds enroll/, test/ and trials."""
        found = {name: Path(name) for name in self._folders_with("trials")}
        if exists(self._source / "trials") or exists(self._source / "enroll") or not found.keys() - {"dev"}:
            found = found | {"test": Path()} | ({"dev": Path("dev")} if self._has("dev") else {})
        return found

    def _folders_with(self, table: str) -> list[str]:
        if not self._source.is_dir():
            raise UserError(f"{shown(self._source)}: no such folder")
        note_read(self._source)
        folders = filter(Path.is_dir, sorted(self._source.glob("[!.]*")))
        return [folder.name for folder in folders if exists(folder / table)]

    def _directory(self, name: str | Path, new_name: Path | None = None) -> DataDir | None:
        data, faults = check_data_dir(self._source / name, self._base)
        self._faults += faults
        if data is None or faults:
            return data
        if not data.has("utt2spk"):
            logger.warning("%s has no utt2spk: each utterance is its own speaker", shown(data.path))
        folder = self._target / (new_name or name)
        write_data_dir(folder, data.portable_tables(), self._output)
        self._note_origin(folder, data.path)
        logger.info(
            "%s: %d utterances, %d speakers", name, len(data.utterances), len(data.speaker_utterances)
        )
        return data

    def _trials(self, folder: Path, name: str, enroll: DataDir | None, test: DataDir | None) -> None:
        try:
            trials = read_trials(self._source / folder / "trials")
        except UserError as error:
            self._faults.append(str(error))
            return
        if enroll and test:
            self._faults += trials.unknown_ids(enroll.speaker_utterances, test.utterances)
        if enroll and test and not self._faults:
            self._notes += targets_within_sessions(trials, enroll, test)
        copy = self._output(self._target / name / "trials")
        if trials.is_blind and name != "dev":
            write_lines(copy, map(" ".join, trials.pairs()))
        else:
            self._faults += trials.one_class_faults()
            labelled = zip(trials.pairs(), trials.is_target.tolist(), strict=True)
            write_trials(copy, [(*pair, same) for pair, same in labelled])
        self._note_origin(self._target / name, self._source / folder)

    def _note_origin(self, folder: Path, origin: Path) -> None:
        write_lines(self._output(folder / ORIGIN_FILE), [os.path.abspath(origin)])

    def _finish(self, tests: Collection[str], *optional_files: str) -> None:
        """Copy these files line for line, so that their line numbers stay."""
        self._faults += [
            f"{shown(self._source / name)}: the name of a test set may hold only letters, digits, _ and -"
            for name in tests
            if not re.fullmatch(r"\w[\w-]*", name)
        ]
        raise_faults(self._faults)
        self._note_origin(self._target, self._source)
        write_lines(self._output(self._target / "test_sets"), [name for name in tests if name != "dev"])
        write_lines(self._output(self._target / "dev_set"), ["dev"] if "dev" in tests else [])
        for note in self._notes:
            logger.warning("%s", note)
        write_lines(self._output(self._target / "notes"), read_remarks(self._source / "notes") + self._notes)
        for name in filter(self._has, optional_files):
            lines = read_text(self._source / name).rstrip("\n").split("\n")
            write_lines(self._output(self._target / name), lines)
