import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from pyfa.metrics.detection import DetCurve
from pyfa.speaker.method import vector_scores
from pyfa.speaker.plda import Plda, fit_covariances, train_plda


def draw(rng, sizes, within, between):
    zero = np.zeros(len(within))
    voices = rng.multivariate_normal(zero, between, len(sizes))
    return np.repeat(voices, sizes, axis=0) + rng.multivariate_normal(zero, within, sum(sizes))


@given(st.integers(0, 99), st.integers(1, 4))
def test_a_score_is_the_ratio_of_the_joint_gaussians(seed, sessions):
    rng = np.random.default_rng(seed)
    matrices = rng.normal(size=(5, 5)), rng.normal(size=(5, 3)), rng.normal(size=3), rng.normal(size=(3, 3))
    plda, ivectors = (
        Plda(rng.normal(size=5), *matrices, rng.uniform(0, 5, 3)),
        rng.normal(size=(sessions + 1, 5)),
    )

    def together(vectors):
        covariance = np.kron(np.ones((len(vectors),) * 2), np.diag(plda.between)) + np.eye(vectors.size)
        return multivariate_normal.logpdf(vectors.ravel(), cov=covariance)

    vectors = plda.project(ivectors)
    score = vector_scores(plda.models(ivectors[1:], np.array([sessions])), plda.tests(ivectors[:1]))
    assert score.item() == pytest.approx(together(vectors) - together(vectors[1:]) - together(vectors[:1]))


def test_planted_covariances_are_recovered_from_few_sessions_a_speaker():
    rng, within, between = (
        np.random.default_rng(0),
        np.array([[2, 1], [1, 1.0]]),
        np.array([[1, -0.5], [-0.5, 2]]),
    )
    sizes = rng.integers(1, 4, 20_000)
    centre, *found = fit_covariances(draw(rng, sizes, within, between) + 3, sizes)
    assert centre == pytest.approx([3, 3], abs=0.05)
    assert np.array(found) == pytest.approx(np.array([within, between]), abs=0.08)


def test_plda_tells_new_speakers_apart_where_the_cosine_cannot():
    rng = np.random.default_rng(0)
    within, between = np.diag([0.1] * 6 + [20] * 6), np.diag([1] * 6 + [0.01] * 6)
    plda = train_plda(draw(rng, [6] * 100, within, between), np.full(100, 6), 6)
    models, tests = draw(rng, [2] * 80, within, between).reshape(80, 2, -1).swapaxes(0, 1)
    cosines = tests @ models.T / np.outer(*(np.linalg.norm(own, axis=1) for own in (tests, models)))
    scores = vector_scores(plda.models(models, np.ones(80, int)), plda.tests(tests))
    ours, plain = (DetCurve.of(own.ravel(), np.eye(80, dtype=bool).ravel()).eer for own in (scores, cosines))
    assert ours < 10 < 30 < plain


def test_few_sessions_in_many_dimensions_do_not_mislead_it():
    rng, identity = np.random.default_rng(0), np.eye(50)
    plda = train_plda(draw(rng, [2] * 60, identity, identity), np.full(60, 2), 50)
    models, tests = draw(rng, [2] * 200, identity, identity).reshape(200, 2, -1).swapaxes(0, 1)
    scores = vector_scores(plda.models(models, np.ones(200, int)), plda.tests(tests))
    assert DetCurve.of(scores.ravel(), np.eye(200, dtype=bool).ravel()).eer < 15
