"""Score every test set's trials with one system, plain and normalised."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.archive import Entry
from pyfa.io.feature_set import Shard, read_scp
from pyfa.io.tables import read_text, write_lines
from pyfa.io.trials import Trials, write_scores
from pyfa.pipeline.speaker.experiment import ANY_SEX, Experiment
from pyfa.pipeline.speaker.pairs import ByFrames, ByVectors, Test, score_pairs
from pyfa.pipeline.speaker.systems import System, subspace_of, swept_rank
from pyfa.run.step import Step
from pyfa.speaker import svm
from pyfa.speaker.normalisation import CohortScores, FlatCohortError, normalise
from pyfa.speaker.scoring import FrameScorer, linear_test_vectors


def score_system(step: Step, experiment: Experiment, system: System, out_dir: Path) -> None:
    if swept_rank(system.name) is not None and system.models in set(experiment.planned("systems")) - {
        system.name
    }:
        for name in (f"{test_set}.txt" for test_set in experiment.test_sets):  # it is map or fa over again
            copy_scores(
                step, experiment.exp_dir / "scores" / system.models / name, out_dir / system.name / name
            )
        return
    scoring = _Scoring(step, experiment, system)
    for test_set in experiment.test_sets:
        trials = experiment.trials(test_set)
        for row, scores in scoring.rows(test_set, trials).items():
            write_scores(step.output(out_dir / row / f"{test_set}.txt"), trials, scores)


def copy_scores(step: Step, source: Path, target: Path) -> None:
    write_lines(step.output(target), read_text(source).splitlines())


def _scorer(step: Step, experiment: Experiment, system: System) -> ByFrames | ByVectors:
    ubm, subspace = experiment.ubm.gmm, experiment.subspace(subspace_of(system.models))
    if system.scoring == "linear":
        return ByVectors(partial(linear_test_vectors, subspace))
    if system.scoring == "svm":
        relevance = step.settings["enroll.relevance"]
        return ByVectors(partial(svm.supervectors, subspace, weights=ubm.weights, relevance=relevance))
    frames = FrameScorer(ubm, step.settings["scoring.top_gaussians"])
    return ByFrames(frames.hybrid if system.scoring == "hybrid" else frames.model_domain, subspace)


class _Scoring:
    def __init__(self, step: Step, experiment: Experiment, system: System) -> None:
        self._experiment, self._name = experiment, system.name
        self._models_dir = experiment.exp_dir / "models" / system.models
        self._kinds = experiment.normalisations(system, step.settings)
        scorer = _scorer(step, experiment, system)
        self._reads_frames = isinstance(scorer, ByFrames)
        self._score = partial(score_pairs, step.executor, scorer)

    def rows(self, test_set: str, trials: Trials) -> dict[str, np.ndarray]:
        """The trials' scores by the name of the row: the system's own, and one for each normalisation."""
        known_models = read_scp(self._models_dir / test_set / "models.scp")
        known_tests = self._tests(f"{test_set}/test")
        raise_faults(trials.unknown_ids(known_models, known_tests))
        models, tests = (
            [known_models[key] for key in trials.models],
            [known_tests[key] for key in trials.tests],
        )
        if not self._kinds:
            return {self._name: self._score(models, tests, trials.model_index, trials.test_index)}

        rows = {
            row: np.empty(len(trials)) for row in (self._name, *(f"{self._name}+{k}" for k in self._kinds))
        }
        known_sex = self._experiment.data(f"{test_set}/enroll").sex
        sexes = np.array([known_sex.get(model, ANY_SEX) for model in trials.models])
        for sex in np.unique(sexes):
            own = (sexes == sex)[trials.model_index]
            own_models, model_index = np.unique(trials.model_index[own], return_inverse=True)
            own_tests, test_index = np.unique(trials.test_index[own], return_inverse=True)
            plain, cohort = self._with_cohort(
                sex, [models[i] for i in own_models], [tests[i] for i in own_tests], model_index, test_index
            )
            rows[self._name][own] = plain
            for kind in self._kinds:
                try:
                    rows[f"{self._name}+{kind}"][own] = normalise(
                        kind, plain, model_index, test_index, cohort
                    )
                except FlatCohortError:
                    raise UserError(
                        f"{self._name}+{kind} on {test_set}: the scores of cohort '{sex}' have no "
                        "variance. Check that its sessions, listed in exp/plan/cohorts, are not copies of "
                        "one recording, or set 'normalisations: []'."
                    ) from None
        return rows

    def _with_cohort(
        self,
        sex: str,
        models: list[Entry],
        tests: list[Test],
        model_index: np.ndarray,
        test_index: np.ndarray,
    ) -> tuple[np.ndarray, CohortScores]:
        """Score the trials and what the normalisations need, in one pass over the tests and the cohort."""
        cohort = self._experiment.cohorts[sex]
        cohort_models = read_scp(self._models_dir / "cohort.scp")
        all_models = [*models, *(cohort_models[session] for session in cohort)]
        all_tests = [*tests, *(self._background[session] for session in cohort)]
        speakers = self._experiment.sessions("background").speaker
        cohort_speakers = np.array([speakers[session] for session in cohort])

        # Each block of CohortScores: where its models and its tests begin, and which of its pairs are needed.
        size = len(cohort)
        blocks = [
            (0, len(tests), np.full((len(models), size), self._needs("z", "zt"))),
            (len(models), 0, np.full((size, len(tests)), self._needs("t", "zt"))),
            (len(models), len(tests), (cohort_speakers[:, None] != cohort_speakers) & self._needs("zt")),
        ]
        pairs = [np.column_stack([model_index, test_index])]
        pairs += [np.argwhere(needed) + np.array([row, column]) for row, column, needed in blocks]
        scores = self._score(all_models, all_tests, *np.vstack(pairs).T)
        plain, *parts = np.split(scores, np.cumsum([len(part) for part in pairs])[:-1])
        matrices = [np.full(needed.shape, np.nan) for _, _, needed in blocks]
        for matrix, (_, _, needed), part in zip(matrices, blocks, parts, strict=True):
            matrix[needed] = part
        return plain, CohortScores(*matrices)

    def _needs(self, *kinds: str) -> bool:
        return any(kind in self._kinds for kind in kinds)

    @cached_property
    def _background(self) -> dict[str, Test]:
        return self._tests("background", self._experiment.cohort_sessions)

    def _tests(self, part: str, ids: Sequence[str] | None = None) -> dict[str, Test]:
        sessions = self._experiment.sessions(part)
        features = self._experiment.features(part) if self._reads_frames else None

        def test(key: str) -> Test:
            if features is None:
                return Test(sessions.entries[key], Shard(()), 0)
            utterances = sessions.utterances[key]
            return Test(
                sessions.entries[key], features.shard(utterances), sum(features.frames[u] for u in utterances)
            )

        return {key: test(key) for key in ids or sessions.entries}
