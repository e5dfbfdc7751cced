"""Import a verification corpus: background/, perhaps ubm/, and sets of enroll/, test/ and trials."""

from pathlib import Path

from pyfa.data.importing import Importer
from pyfa.data.overlap import Part, shared_audio, shared_speakers, targets_within_sessions
from pyfa.data.trial_names import each_its_own_model, with_ids
from pyfa.errors import raise_faults
from pyfa.io.speech import Speech
from pyfa.io.tables import shown, write_lines
from pyfa.io.trials import Trials, read_trials, write_trials
from pyfa.models.skipping import check_role


class VerificationImporter(Importer):
    def run(self) -> None:
        folders = self._test_sets()
        training = []
        for name in ("background", "ubm") if self._has("ubm") else ("background",):
            if speech := self._open(name):
                training += self._checked(speech, "background")
                self._write(speech, name)
        sets = {name: self._test_set(name, folder) for name, folder in folders.items()}
        dev = sets.pop("dev", [])
        tested = [part for parts in sets.values() for part in parts]
        has_dev = bool(dev) and self._is_apart(dev, tested)
        for name, parts in (sets | {"dev": dev} if has_dev else sets).items():
            notes = [note for own in training for part in parts for note in shared_audio(own, part)]
            if has_dev and name != "dev" and parts:
                notes += shared_speakers(dev[0], parts[0])
            self._notes[name] = self._notes.get(name, []) + notes
        self._finish(folders, has_dev)

    def _test_sets(self) -> dict[str, Path]:
        """Name -> the folder, within the source, that holds enroll/, test/ and trials."""
        found = {name: Path(name) for name in self._folders_with("trials")}
        if self._has("trials") or self._has("enroll") or not found.keys() - {"dev"}:
            if "test" in found:
                self._faults.append(
                    f"{shown(self._source / 'test/trials')}: there is a trials file beside test/ too. "
                    "Rename this set"
                )
            found = found | {"test": Path()} | ({"dev": Path("dev")} if self._has("dev") else {})
            self._used.add("trials")
        return found

    def _checked(self, speech: Speech, role: str) -> list[Part]:
        """Its one Part, unless it has faults."""
        with self._checking():
            part, features = self._hear(speech, speech.front_end(self._settings))
            usable, skipped = speech.usable(features)
            check_role(self._settings, speech, role, usable, skipped, len(speech.utterances))
            return [part]
        return []

    def _test_set(self, name: str, folder: Path) -> list[Part]:
        enroll, test = self._open(folder / "enroll"), self._open(folder / "test")
        parts = [
            part
            for own, role in ((enroll, "enroll"), (test, "test"))
            if own
            for part in self._checked(own, role)
        ]
        with self._checking():
            trials = read_trials(self._source / folder / "trials")
            if not trials.is_blind or name == "dev":
                self._faults += trials.one_class_faults()
            if enroll and test:
                trials = self._write_test_set(name, trials, enroll, test)
                self._note_origin(self._target / name, self._source / folder)
            if len(parts) == 2:
                self._notes[name] = targets_within_sessions(trials, *parts)
        return parts

    def _write_test_set(self, name: str, trials: Trials, enroll: Speech, test: Speech) -> Trials:
        trials, are_utterances = with_ids(trials, enroll, test)
        raise_faults(trials.unknown_ids(enroll.speaker if are_utterances else enroll.person, test.utterances))
        self._write(
            enroll,
            Path(name, "enroll"),
            each_its_own_model(enroll, trials.models) if are_utterances else None,
        )
        self._write(test, Path(name, "test"))
        if are_utterances:
            enroll.speaker = {key: key for key in enroll.utterances}
        copy = self._output(self._target / name / "trials")
        if trials.is_blind:
            write_lines(copy, sorted(map(" ".join, trials.pairs())))
        else:
            labelled = zip(trials.pairs(), trials.is_target.tolist(), strict=True)
            write_trials(copy, [(*pair, same) for pair, same in labelled])
        return trials
