import csv
import runpy
import subprocess
import sys

import numpy as np
import pytest
import yaml
from scipy.signal import lfilter

from pyfa.io.archive import read_entries, read_scp, write_archive
from pyfa.io.audio import write_audio
from pyfa.io.tables import original_rows, write_table
from pyfa.io.trials import write_trials
from pyfa.paths import ROOT
from pyfa.synth.articulation import draw_speaker
from pyfa.synth.phones import babble_phones
from pyfa.synth.voice import add_noise, speak

SETTINGS = {
    "systems": ["map", "fa"],
    "features": {"normalise": "none"},
    "ubm": {"gaussians": 4, "iterations": 4},
    "subspace": {"rank": 2, "iterations": 6},
    "evaluation": {"replicates": 50},
}
DIMENSION = 6
RATE = 8000


class Experiment:
    """A folder with a corpus in corpus/, for egs/sre05/run.sh or for single steps.

    The features are drawn from the model itself: a session's frames are four sounds, shifted by the speaker
    and, in a fixed plane, by the session. Speakers with even numbers are men. A model has two sessions.
    """

    def __init__(self, path, speakers=12, sessions=4, **settings):
        self.path, self.settings = path, SETTINGS | settings
        self.frames, self.tables, self.trials = {}, {}, {}
        self._rng = np.random.default_rng(0)
        self._sounds = 4 * self._rng.normal(size=(4, DIMENSION))
        self._channel = 0.5 * self._rng.normal(size=(4, DIMENSION, 2))
        self.tables["background"] = self.part([f"b{index:02}" for index in range(speakers)], range(sessions))
        self.add_test_set("test", [f"s{index:02}" for index in range(8)])

    def sex(self, speaker):
        return "mf"[int(speaker[1:]) % 2]

    def session(self, voice_rng):
        voice = 0.3 * voice_rng.normal(size=self._sounds.shape)
        means = self._sounds + voice + self._channel @ self._rng.normal(size=2)
        return self._rng.normal(means[self._rng.integers(4, size=200)]).astype(np.float32)

    def part(self, speakers, sessions):
        utt2spk = {f"{speaker}-{session}": speaker for speaker in speakers for session in sessions}
        for key, speaker in utt2spk.items():
            self.frames[key] = self.session(np.random.default_rng([ord(speaker[0]), int(speaker[1:])]))
        return {"utt2spk": utt2spk, "spk2gender": {speaker: self.sex(speaker) for speaker in speakers}}

    def add_test_set(self, name, speakers, first=0):
        self.tables[f"{name}/enroll"] = self.part(speakers, range(first, first + 2))
        self.tables[f"{name}/test"] = self.part(speakers, range(first + 2, first + 5))
        owner = self.tables[f"{name}/test"]["utt2spk"]
        self.trials[name] = [
            (model, test, model == owner[test])
            for model in speakers
            for test in owner
            if self.sex(model) == self.sex(owner[test])
        ]

    def write_sources(self, folder, keys):
        write_archive(lambda path: path, folder / "feats", ((key, self.frames[key]) for key in keys))

    def write(self):
        for part, tables in self.tables.items():
            folder = self.path / "corpus" / part
            if not folder.exists():
                folder.mkdir(parents=True)
                self.write_sources(folder, sorted(tables["utt2spk"]))
                for name, table in tables.items():
                    write_table(folder / name, table)
        for name, trials in self.trials.items():
            write_trials(self.path / "corpus" / name / "trials", trials)
        (self.path / "settings.yaml").write_text(yaml.safe_dump(self.settings))
        return self

    def run(self, *options, status=0):
        """Run the recipe here, and keep what it printed."""
        self.write()
        command = [ROOT / "egs/sre05/run.sh", "--work-dir", ".", "--data", "corpus"]
        command += ["--config", "settings.yaml", *map(str, options)]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=False)
        self.printed = done.stdout + done.stderr
        assert done.returncode == status, self.printed
        assert "Traceback" not in self.printed
        return self

    def step(self, line, *paths, config="settings.yaml"):
        """Run one step in this process. One that fails raises SystemExit with its message."""
        script, *arguments = line.split()
        file = str(ROOT / "steps" / script)
        options = ["--config", config] if config else []
        original_rows.cache_clear()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.path)
            patch.setattr(sys, "argv", [file, *options, *arguments, *map(str, paths)])
            runpy.run_path(file, run_name="__main__")
        return self

    def accumulate(self):
        """Make ubm, and stats/ with each part's statistics."""
        self.write().step("train_ubm.py corpus/background ubm")
        for part in self.tables:
            self.step(f"accumulate_stats.py --role {part.split('/')[-1]} corpus/{part} ubm stats/{part}")
        return self

    def plan(self):
        """The rows and the notes that the recipe would have."""
        self.accumulate().step("plan_verification.py stats/background corpus/test plan")
        return list(self.table("plan/rows")), self.text("plan/notes")

    def text(self, name):
        return (self.path / name).read_text()

    def table(self, name):
        return dict(line.partition(" ")[::2] for line in self.text(name).splitlines())

    def rows(self, name="exp/results.tsv"):
        return list(csv.DictReader(self.text(name).splitlines(), delimiter="\t"))

    def figure(self, system, metric="eer", name="exp/results.tsv"):
        (row,) = [
            r for r in self.rows(name) if (r["system"], r["group"], r["metric"]) == (system, "all", metric)
        ]
        return float(row["value"])

    def arrays(self, name):
        entries = read_scp(self.path / name)
        return dict(zip(entries, read_entries(entries.values()), strict=True))

    def scores(self, row, test_set="test", folder="exp/scores"):
        lines = map(str.split, self.text(f"{folder}/{row}/{test_set}.txt").splitlines())
        return {(model, test): float(score) for model, test, score in lines}

    def lists(self, part):
        """A part's utterances and their speakers, as Python takes them."""
        speaker = self.tables[part]["utt2spk"]
        return [self.frames[key] for key in speaker], list(speaker.values())

    def matrix(self, row):
        """The scores of the set `test` as (models, tests), with NaN where there is no trial."""
        scores, models = self.scores(row), self.tables["test/enroll"]["spk2gender"]
        tests = self.tables["test/test"]["utt2spk"]
        return np.array([[scores.get((model, test), np.nan) for test in tests] for model in models])


class AudioExperiment(Experiment):
    """`frames` holds the samples of synthetic voices. Only the speakers w… are called women."""

    SECONDS = 3

    def sex(self, speaker):
        return "f" if speaker[0] == "w" else "m"

    def session(self, voice_rng):
        phones = babble_phones(self.SECONDS, self._rng)
        samples = add_noise(speak(draw_speaker("man", voice_rng), phones, RATE, self._rng), 45, self._rng)
        return np.rint(20_000 * lfilter([1, self._rng.uniform(-0.5, 0.5)], 1, samples)).astype(np.int16)

    def file(self, key):
        return self.path / "audio" / f"{key}.wav"

    def write_sources(self, folder, keys):
        (self.path / "audio").mkdir(exist_ok=True)
        for key in keys:
            write_audio(self.file(key), self.frames[key], RATE)
        write_table(folder / "wav.scp", {key: self.file(key) for key in keys})


@pytest.fixture
def experiment(tmp_path_factory):
    """Make an Experiment in a folder of its own."""
    return lambda **options: Experiment(tmp_path_factory.mktemp("an experiment"), **options)


@pytest.fixture(scope="session")
def full_run(tmp_path_factory):
    """The recipe with the paper's systems, on features. Tests change nothing that it made."""
    systems = "map fa fa_model fa_linear svm nap fa_unlabelled fa_r0 fa_r1 fa_r2 fa_r99"
    run = Experiment(tmp_path_factory.mktemp("full run"), systems=systems)
    enroll, test = run.tables["test/enroll"], run.tables["test/test"]
    enroll["spk2dialect"] = {name: "north" if name < "s02" else "south" for name in enroll["spk2gender"]}
    test["utt2microphone"] = {key: "desk" if key.endswith("2") else "phone" for key in test["utt2spk"]}
    return run.run()


@pytest.fixture(scope="session")
def audio_run(tmp_path_factory):
    """The recipe on audio, with every ending, run again after the test set `added` has come.

    That set has women, which the background lacks, and two background speakers. `before` has what the first
    run left in exp/.
    """
    run = AudioExperiment(
        tmp_path_factory.mktemp("audio"),
        systems="svm map_wide best",
        features={},
        normalisations=["t", "as"],
        calibration={"folds": 2},
        fusion={"systems": ["fa_cosine_wide+as", "ivector_mel", "fa_linear_aug+as"]},
        best={"among": ["fusion"]},
        cosine={"rank": 3},
        ivector={"rank": 6},
        augmentation={"copies": 1, "rank": 3},
    ).run()
    run.before = {path: path.read_bytes() for path in (run.path / "exp").rglob("*") if path.is_file()}
    run.add_test_set("added", ["b00", "b01", "w00", "w01"], first=4)
    return run.run()


class LongerExperiment(AudioExperiment):
    SECONDS = 8


@pytest.fixture(scope="session")
def robust_run(tmp_path_factory):
    """The recipe with its default `best`."""
    robust = {"gaussians": 32, "front_ends": ["wide", "mel"]}
    folder = tmp_path_factory.mktemp("robust")
    return LongerExperiment(folder, 26, 3, systems="best", features={}, robust=robust).run()
