"""Where a verification run keeps what its stages hand on, under its data/ and exp/ folders."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.models import load_model
from pyfa.io.tables import read_table, read_text
from pyfa.io.tracking import exists
from pyfa.io.trials import Trials, read_trials
from pyfa.pipeline.speaker.ivectors import PLDA_FILE
from pyfa.pipeline.speaker.sessions import SessionSet
from pyfa.pipeline.speaker.subspace import SUBSPACE_FILE, SessionSubspace
from pyfa.pipeline.speaker.systems import System, find_system, front_end_of, subspace_of, swept_rank
from pyfa.pipeline.speaker.ubm import UBM_FILE, Ubm, require_same_ubm
from pyfa.report.table import read_remarks
from pyfa.run.settings import Settings
from pyfa.speaker.method import Method
from pyfa.speaker.normalisation import ADAPTIVE, KINDS
from pyfa.speaker.plda import Plda
from pyfa.speaker.subspace import Subspace

ANY_SEX = "any"  # the cohort of the models whose sex is unknown


class Experiment:
    """Files are read on first use. A `part` is background, <test set>/enroll or <test set>/test.

    The features, UBM and statistics are those of one front end, by default the paper's.
    """

    def __init__(self, data_dir: Path, exp_dir: Path, front_end: str = "") -> None:
        self.data_dir = data_dir
        self.exp_dir = exp_dir
        self._front_end = front_end
        self.sessions, self.features = cache(self._sessions), cache(self._features)

    def with_front_end(self, name: str) -> "Experiment":
        return self if name == self._front_end else Experiment(self.data_dir, self.exp_dir, name)

    def of(self, system: str) -> "Experiment":
        """The same run, with the front end of this system, or of these models."""
        return self.with_front_end(front_end_of(system))

    def folder(self, kind: str) -> Path:
        """Of feats, ubm or stats."""
        return self.exp_dir / (f"{kind}_{self._front_end}" if self._front_end else kind)

    @cached_property
    def test_sets(self) -> list[str]:
        names = read_text(self.data_dir / "test_sets").split()
        return ["dev", *names] if exists(self.data_dir / "dev" / "trials") else names

    def data(self, part: str) -> DataDir:
        return DataDir(self.data_dir / part)

    def trials(self, test_set: str) -> Trials:
        return read_trials(self.data_dir / test_set / "trials")

    @cached_property
    def ubm(self) -> Ubm:
        return load_model(self.folder("ubm") / UBM_FILE, Ubm)

    def _features(self, part: str) -> FeatureSet:
        features = FeatureSet(self.folder("feats") / part)
        features.require_front_end(self.ubm.front_end, self.folder("ubm") / UBM_FILE)
        return features

    def _sessions(self, part: str) -> SessionSet:
        sessions = SessionSet(self.folder("stats") / part)
        require_same_ubm(sessions.ubm_digest, self.ubm.digest, sessions.path)
        return sessions

    def trained_subspace(self, name: str) -> SessionSubspace:
        path = self.exp_dir / "subspace" / name / SUBSPACE_FILE
        model = load_model(path, SessionSubspace)
        require_same_ubm(model.ubm_digest, self.ubm.digest, path)
        return model

    def subspace(self, name: str | None) -> Subspace:
        """With no name, the subspace of rank 0."""
        if name is None:
            return Subspace(np.zeros((*self.ubm.gmm.means.shape, 0), np.float32))
        return self.trained_subspace(name).subspace

    def method(self, models: str, settings: Settings) -> Method:
        subspace, folder = self.subspace(subspace_of(models)), self.exp_dir / "subspace" / models
        scoring = find_system(models, 0).scoring
        plda = load_model(folder / PLDA_FILE, Plda) if scoring == "plda" else None
        iterations = settings["enroll.iterations"] if subspace.rank else 1
        return Method(subspace, plda, settings["enroll.relevance"], iterations, by_cosine=scoring == "cosine")

    def rows(self, settings: Settings) -> list[str]:
        """Those of the planned systems, plain and normalised."""
        return [
            f"{name}+{kind}" if kind else name
            for name in self.planned("systems")
            for kind in ("", *self.normalisations(self.system(name), settings))
        ]

    @cached_property
    def calibrated(self) -> list[str]:
        """The rows whose scores are log-likelihood ratios."""
        return read_remarks(self.exp_dir / "calibration" / "rows")

    def scores_path(self, row: str, test_set: str) -> Path:
        return self.exp_dir / "scores" / row / f"{test_set}.txt"

    def planned(self, name: str) -> list[str]:
        """The words of a list in exp/plan."""
        return read_text(self.exp_dir / "plan" / name).split()

    @property
    def rank(self) -> int:
        """The rank of fa and nap: the setting, or what the data supports."""
        return int(self.planned("rank")[0])

    def system(self, name: str) -> System:
        return find_system(name, self.rank if swept_rank(name) else 0)

    def normalisations(self, system: System, settings: Settings) -> tuple[str, ...]:
        """Those that this system's scores get."""
        if not (system.is_normalised and self.cohorts):
            return ()
        return tuple(kind for kind in (*KINDS, ADAPTIVE) if kind in settings["normalisations"])

    @cached_property
    def cohorts(self) -> dict[str, list[str]]:
        """m, f or `any` -> background sessions. Empty if the background is too small for a cohort."""
        return {sex: row.fields for sex, row in read_table(self.exp_dir / "plan" / "cohorts").items()}

    @property
    def cohort_sessions(self) -> list[str]:
        return sorted({session for sessions in self.cohorts.values() for session in sessions})
