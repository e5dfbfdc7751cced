"""Import a recognition corpus: train/, test sets, and perhaps dev/, a lexicon and a language model."""

from pathlib import Path

from pyfa.data.importing import Importer
from pyfa.data.overlap import Part, shared_audio, shared_speakers
from pyfa.data.pooling import copy_file
from pyfa.errors import UserError
from pyfa.io.speech import Speech
from pyfa.io.tables import read_rows, shown
from pyfa.io.tracking import exists
from pyfa.models.asr.hmms import GMMHMM
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.training_set import longest_seconds, refuse_long
from pyfa.words import Speller

# Each file's name in the run, and the names that it may have in the source, in any letter case.
_LANG_FILES = {
    "lexicon.txt": ("lexicon.txt", "lexiconp.txt", "lexicon.txt.gz", "lexiconp.txt.gz"),
    "lm.arpa": ("lm.arpa", "lm.arpa.gz"),
}


class RecognitionImporter(Importer):
    def run(self) -> None:
        tests = self._test_sets()
        files = [self._lang_file(name) for name in _LANG_FILES]
        parts: dict[str, Part] = {}
        for name in ("train", *tests):
            if speech := self._open(name):
                with self._checking():
                    parts[name] = self._check(speech, name, *files)
                    self._write(speech, name)
        train, dev = parts.pop("train", None), parts.pop("dev", None)
        if dev and not self._is_apart([dev], list(parts.values())):
            dev = None
        if train and dev:
            effect = "The weights were not tuned on new speech."
            self._notes[""] += shared_audio(train, dev, effect)
        for name, test in parts.items():
            notes = [note for own in filter(None, (train, dev)) for note in shared_speakers(own, test)]
            self._notes[name] = notes + (shared_audio(train, test) if train else [])
        self._finish(tests, dev is not None)

    def _check(self, speech: Speech, name: str, lexicon: Path | None, lm: Path | None) -> Part:
        if (
            not any(map(Speller().scored_words, speech.text.values()))
            and self._settings["scoring.unit"] == "word"
        ):
            raise UserError(f"{shown(speech.path / 'text')}: the transcripts hold no words")
        front_end = speech.front_end(self._settings)
        part, features = self._hear(speech, front_end, longest_seconds(front_end))
        refuse_long(speech, features, list(features.frames))
        if name == "train":
            lang = Lang.from_text(speech, lexicon, lm, config=self._settings)
            GMMHMM(lang, config=self._settings, runner=self._runner).first_training_set(speech)
        return part

    def _lang_file(self, name: str) -> Path | None:
        present = {path.name.lower(): path for path in sorted(self._source.iterdir())}
        file = next((present[own] for own in _LANG_FILES[name] if own in present), None)
        if file:
            self._used.add(file.name)
            copy_file(self._output, file, self._target / name)
        return file

    def _test_sets(self) -> list[str]:
        """Any set with speech and transcripts, but for those that hold training utterances."""
        training = self._transcribed("train")
        tests = {name for name in ("test", "dev") if self._has(name)}
        for name in sorted(set(self._folders_with("text")) - {"train", *tests}):
            has_speech = self._has(f"{name}/wav.scp") or self._has(f"{name}/feats.scp")
            if has_speech and not name.startswith("train") and training.isdisjoint(self._transcribed(name)):
                tests.add(name)
        return sorted(tests if tests - {"dev"} else {"test", *tests})

    def _transcribed(self, name: str) -> set[str]:
        text = self._source / name / "text"
        return {row.key for row in read_rows(text)} if exists(text) else set()
