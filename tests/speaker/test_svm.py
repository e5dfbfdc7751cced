import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.svm import SVC

from pyfa.speaker import factor_analysis as fa
from pyfa.speaker import svm
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace


@pytest.mark.parametrize("sessions", [1, 3])
@pytest.mark.parametrize("negatives", [np.arange(30), np.arange(5, 30, 2)])
@pytest.mark.parametrize("first", [2, 400])
def test_collapsed_scores_equal_libsvms_decision_values(sessions, negatives, first, monkeypatch):
    monkeypatch.setattr(svm, "_FIRST_NEGATIVES", first)
    rng = np.random.default_rng(0)
    own, impostors, tests = (0.3 * rng.normal(size=(count, 40)) for count in (sessions, 30, 9))
    target = svm.Target(own @ own.T, own @ impostors.T, negatives)
    own_weights, impostor_weights, bias = svm.fit(impostors @ impostors.T, target, 1.0)
    labels = [1] * sessions + [-1] * len(negatives)
    reference = SVC(C=1, kernel="linear", tol=1e-8).fit(np.vstack([own, impostors[negatives]]), labels)
    scores = tests @ (own_weights @ own + impostor_weights @ impostors) + bias
    np.testing.assert_allclose(scores, reference.decision_function(tests), atol=1e-4)


def test_a_supervector_is_the_session_enrolled_alone_times_the_root_of_the_weights():
    rng = np.random.default_rng(0)
    stats = SessionStats(rng.uniform(0, 30, (5, 4)), rng.normal(size=(5, 4, 3)))
    subspace, weights = Subspace(rng.normal(size=(4, 3, 2))), rng.dirichlet(np.ones(4))
    offsets, _ = fa.enroll(subspace, fa.Speakers(stats, np.ones(5, int), 14), 1)
    expected = (np.sqrt(weights)[:, None] * offsets).reshape(5, 12)
    np.testing.assert_allclose(svm.supervectors(subspace, stats, weights, 14), expected)


def nuisance_directions(vectors, sizes, rank):
    svm.centre_speakers(vectors, sizes)
    return svm.nuisance_directions(vectors, vectors @ vectors.T, rank)


def test_nap_removes_the_top_eigenvectors_of_the_within_speaker_scatter():
    rng = np.random.default_rng(0)
    speakers = [10 * rng.normal(size=15) + rng.normal(size=(size, 15)) for size in (4, 1, 6, 3)]
    scatter = sum((s - s.mean(axis=0)).T @ (s - s.mean(axis=0)) for s in speakers)
    expected = np.linalg.eigh(scatter)[1][:, -3:]
    directions = nuisance_directions(np.vstack(speakers), np.array([4, 1, 6, 3]), 3)
    assert subspace_angles(directions.T, expected).max() < 1e-6
    np.testing.assert_allclose(svm.project_out(directions, speakers[0]) @ expected, 0, atol=1e-9)


def test_nap_finds_no_more_directions_than_the_sessions_span():
    vectors = np.random.default_rng(0).normal(size=(4, 15))
    assert len(nuisance_directions(vectors, np.array([2, 2]), 10)) == 2
