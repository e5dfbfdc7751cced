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
from pyfa.pipeline.speaker.systems import VECTOR_SCORINGS, System, subspace_of, swept_rank
from pyfa.run.step import Step
from pyfa.speaker import svm
from pyfa.speaker.normalisation import ADAPTIVE, CohortScores, FlatCohortError, adaptive_normalise, normalise
from pyfa.speaker.scoring import FrameScorer


def score_system(step: Step, experiment: Experiment, system: System, out_dir: Path) -> None:
    if swept_rank(system.name) is not None and system.models in set(experiment.planned("systems")) - {
        system.name
    }:
        for test_set in experiment.test_sets:  # it is map or fa over again
            source = experiment.scores_path(system.models, test_set)
            copy_scores(step, source, out_dir / system.name / source.name)
        return
    scoring = _Scoring(step, experiment.of(system.name), system)
    for test_set in experiment.test_sets:
        trials = experiment.trials(test_set)
        for row, scores in scoring.rows(test_set, trials).items():
            write_scores(step.output(out_dir / row / f"{test_set}.txt"), trials, scores)


def copy_scores(step: Step, source: Path, target: Path) -> None:
    write_lines(step.output(target), read_text(source).splitlines())


def _scorer(step: Step, experiment: Experiment, system: System) -> ByFrames | ByVectors:
    if system.scoring in VECTOR_SCORINGS:
        return ByVectors(experiment.method(system.models, step.settings).tests)
    ubm, subspace = experiment.ubm.gmm, experiment.subspace(subspace_of(system.models))
    if system.scoring == "svm":
        relevance = step.settings["enroll.relevance"]
        return ByVectors(partial(svm.supervectors, subspace, weights=ubm.weights, relevance=relevance))
    frames = FrameScorer(ubm, step.settings["scoring.top_gaussians"])
    return ByFrames(frames.hybrid if system.scoring == "hybrid" else frames.model_domain, subspace)


def _normalise_part(
    kind: str, scores: np.ndarray, trials: Trials, own: np.ndarray, cohort: CohortScores, members: np.ndarray
) -> np.ndarray:
    """The trials that `own` marks, by the cohort sessions that `members` marks."""
    models, model_index = np.unique(trials.model_index[own], return_inverse=True)
    tests, test_index = np.unique(trials.test_index[own], return_inverse=True)
    part = CohortScores(
        cohort.models[np.ix_(models, members)],
        cohort.tests[np.ix_(members, tests)],
        cohort.cohort[np.ix_(members, members)],
    )
    return normalise(kind, scores[own], model_index, test_index, part)


class _Scoring:
    def __init__(self, step: Step, experiment: Experiment, system: System) -> None:
        self._experiment, self._name = experiment, system.name
        self._models_dir = experiment.exp_dir / "models" / system.models
        self._kinds = experiment.normalisations(system, step.settings)
        self._top = step.settings["cohort.adaptive_sessions"] if ADAPTIVE in self._kinds else 0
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

        known_sex = self._experiment.data(f"{test_set}/enroll").sex
        sexes = np.array([known_sex.get(model, ANY_SEX) for model in trials.models])
        members = {
            sex: np.isin(self._experiment.cohort_sessions, self._experiment.cohorts[sex])
            for sex in set(sexes)
        }
        plain, cohort = self._with_cohort(models, tests, trials, sexes, members)
        rows = {kind: np.empty(len(trials)) for kind in self._kinds}
        for kind in self._kinds:
            for sex in [ANY_SEX] if kind == ADAPTIVE else sorted(members):
                try:
                    if kind == ADAPTIVE:
                        indices = trials.model_index, trials.test_index
                        rows[kind] = adaptive_normalise(
                            plain, *indices, cohort.models, cohort.tests, self._top
                        )
                    else:
                        own = (sexes == sex)[trials.model_index]
                        rows[kind][own] = _normalise_part(kind, plain, trials, own, cohort, members[sex])
                except FlatCohortError:
                    raise UserError(
                        f"{self._name}+{kind} on {test_set}: the scores of cohort '{sex}' have no "
                        "variance. Check that its sessions, listed in exp/plan/cohorts, are not copies of "
                        "one recording, or set 'normalisations: []'."
                    ) from None
        return {self._name: plain} | {f"{self._name}+{kind}": scores for kind, scores in rows.items()}

    def _with_cohort(
        self,
        models: list[Entry],
        tests: list[Test],
        trials: Trials,
        sexes: np.ndarray,
        members: dict[str, np.ndarray],
    ) -> tuple[np.ndarray, CohortScores]:
        """Score the trials and what the normalisations need, in one pass over the tests and cohorts."""
        cohort = self._experiment.cohort_sessions
        cohort_models = read_scp(self._models_dir / "cohort.scp")
        all_models = [*models, *(cohort_models[session] for session in cohort)]
        all_tests = [*tests, *(self._background[session] for session in cohort)]
        speakers = self._experiment.sessions("background").speaker
        cohort_speakers = np.array([speakers[session] for session in cohort])

        size = len(cohort)
        of_models, of_tests = (
            np.full(shape, self._needs(ADAPTIVE)) for shape in ((len(models), size), (size, len(tests)))
        )
        of_cohort = np.zeros((size, size), bool)
        for sex, own in members.items():
            of_models[np.ix_(sexes == sex, own)] |= self._needs("z", "zt")
            of_tests[np.ix_(own, np.unique(trials.test_index[(sexes == sex)[trials.model_index]]))] |= (
                self._needs("t", "zt")
            )
            of_cohort[np.ix_(own, own)] |= self._needs("zt")
        of_cohort &= cohort_speakers[:, None] != cohort_speakers

        # Each block of CohortScores: where its models and its tests begin, and which of its pairs are needed.
        blocks = [
            (0, len(tests), of_models),
            (len(models), 0, of_tests),
            (len(models), len(tests), of_cohort),
        ]
        pairs = [np.column_stack([trials.model_index, trials.test_index])]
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
