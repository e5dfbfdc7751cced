import csv
import json
import runpy
import sys

import numpy as np
import pytest
import yaml

from pyfa.io.archive import ArchiveWriter, read_entries
from pyfa.io.data_dir import write_data_dir
from pyfa.io.feature_set import read_scp
from pyfa.io.tables import write_table
from pyfa.io.trials import write_trials
from pyfa.paths import ROOT

SETTINGS = {
    "systems": ["map", "fa"],
    "ubm": {"gaussians": 4, "iterations": 4},
    "subspace": {"rank": 2, "iterations": 6},
    "evaluation": {"replicates": 50},
}
DIMENSION = 6


class SmallRun:
    """A work directory whose features are drawn from the model itself, and whose steps run in this process.

    A session's frames are four sounds, shifted by the speaker and, in a fixed plane, by the session.
    Speakers with even numbers are men. Each model is enrolled from two sessions.
    """

    def __init__(self, path, speakers=12, sessions=4, **settings):
        self.path, self.settings, self.frames = path, SETTINGS | settings, {}
        self._rng = np.random.default_rng(0)
        self._sounds = 4 * self._rng.normal(size=(4, DIMENSION))
        self._channel = 0.5 * self._rng.normal(size=(4, DIMENSION, 2))
        self.tables = {
            "background": self._part("b", speakers, range(sessions)),
            "test/enroll": self._part("s", 8, range(2)),
            "test/test": self._part("s", 8, range(2, 5)),
        }
        sex, owner = self.tables["test/enroll"]["spk2gender"], self.tables["test/test"]["utt2spk"]
        self.trials = [(m, t, m == owner[t]) for m in sex for t in owner if sex[m] == sex[owner[t]]]

    def _part(self, prefix, speakers, sessions):
        utt2spk = {}
        for index in range(speakers):
            voice = 0.3 * np.random.default_rng([ord(prefix), index]).normal(size=self._sounds.shape)
            for session in sessions:
                means = self._sounds + voice + self._channel @ self._rng.normal(size=2)
                name = f"{prefix}{index:02}-{session}"
                self.frames[name] = self._rng.normal(means[self._rng.integers(4, size=200)])
                utt2spk[name] = f"{prefix}{index:02}"
        return {"utt2spk": utt2spk, "spk2gender": {s: "mf"[int(s[1:]) % 2] for s in utt2spk.values()}}

    def write(self):
        """What stages 0 and 1 would write. An utterance whose frames are None is silent."""
        for part, tables in self.tables.items():
            data, feats = self.path / "data" / part, self.path / "exp/feats" / part
            data.mkdir(parents=True, exist_ok=True)
            feats.mkdir(parents=True, exist_ok=True)
            usable = {
                key: self.frames[key] for key in sorted(tables["utt2spk"]) if self.frames[key] is not None
            }
            recordings = [line.split()[0] for line in tables.get("segments", {}).values()] or tables[
                "utt2spk"
            ]
            write_data_dir(
                data, {"wav.scp": dict.fromkeys(recordings, "/a.wav"), **tables}, lambda path: path
            )
            with ArchiveWriter(feats / "feats.ark", feats / "feats.scp", feats / "feats.ark") as archive:
                for key, frames in usable.items():
                    archive.write(key, frames)
            write_table(feats / "utt2num_frames", {key: len(frames) for key, frames in usable.items()})
            write_table(
                feats / "unusable", dict.fromkeys(tables["utt2spk"].keys() - usable, "digital silence")
            )
            (feats / "front_end.json").write_text(json.dumps({"dim": DIMENSION, "features.type": "lfcc"}))
        (self.path / "exp/.pyfa").mkdir(exist_ok=True)
        (self.path / "data/test_sets").write_text("test\n")
        write_trials(self.path / "data/test/trials", self.trials)
        return self

    def step(self, script, *arguments, jobs=1):
        """A script that fails raises SystemExit with its message."""
        (self.path / "settings.yaml").write_text(yaml.safe_dump(self.settings))
        file = str(ROOT / "steps" / f"{script}.py")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.path)
            options = [] if script == "compute_eer" else ["--config=settings.yaml", f"--nj={jobs}"]
            patch.setattr(sys, "argv", [file, *options, *map(str, arguments)])
            runpy.run_path(file, run_name="__main__")

    def train(self, jobs=1):
        self.write()
        self.step("train_ubm", "data/background", "exp/feats/background", "exp/ubm", jobs=jobs)
        for part in self.tables:
            folders = f"data/{part}", f"exp/feats/{part}", f"exp/stats/{part}"
            self.step("accumulate_stats", part.split("/")[-1], "exp/ubm/ubm.npz", *folders, jobs=jobs)
        self.step("plan_systems", "data", "exp", "exp/plan")
        return self

    def score(self, jobs=1):
        self.train(jobs)
        self.step("hold_out_speakers", "data", "exp", "exp/held_out")
        for run in ["", *(f"exp/held_out/{name}/" for name in self.table("exp/held_out/folds"))]:
            data, exp = f"{run}data", f"{run}exp"
            if run:
                self.step("plan_systems", "--fold", data, exp, f"{exp}/plan")
            for name, rank in self.table(f"{exp}/plan/subspaces").items():
                script = "train_ivectors" if name == "ivector" else "train_subspace"
                options = [f"--rank={rank}", *["--unlabelled"] * (name == "fa_unlabelled")]
                self.step(script, *options, f"{exp}/stats/background", f"{exp}/subspace/{name}", jobs=jobs)
            for name in self.table(f"{exp}/plan/models"):
                self.step("enroll_speakers", name, data, exp, f"{exp}/models/{name}", jobs=jobs)
            for name in self.table(f"{exp}/plan/systems"):
                self.step("score_trials", name, data, exp, f"{exp}/scores", jobs=jobs)
        self.step("calibrate_scores", "data", "exp", "exp/held_out", "exp/calibration")
        return self

    def report(self, *options):
        self.step("report_verification", ".", "exp", *options)
        return self

    def text(self, name):
        return (self.path / name).read_text()

    def table(self, name):
        return dict(line.partition(" ")[::2] for line in self.text(name).splitlines())

    def rows(self, name):
        return list(csv.DictReader(self.text(name).splitlines(), delimiter="\t"))

    def arrays(self, name):
        entries = read_scp(self.path / name)
        return dict(zip(entries, read_entries(entries.values()), strict=True))

    def scores(self, row):
        lines = map(str.split, self.text(f"exp/scores/{row}/test.txt").splitlines())
        return {(model, test): float(score) for model, test, score in lines}


@pytest.fixture
def small_run(tmp_path):
    """Make a SmallRun in a folder of its own."""

    def make(name=None, **options):
        path = tmp_path / (name or f"run {len(list(tmp_path.iterdir()))}")
        path.mkdir()
        return SmallRun(path, **options)

    return make


@pytest.fixture(scope="session")
def full_run(tmp_path_factory):
    """Every system, scored and reported. Tests only read it."""
    systems = "map fa fa_model fa_linear svm nap fa_unlabelled fa_r0 fa_r1 fa_r2 fa_r99"
    return SmallRun(tmp_path_factory.mktemp("full run"), systems=systems).score().report()
