import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.speaker.calibration import Decision, fit_calibration
from pyfa.speaker.normalisation import adaptive_normalise

NIST = Decision(0.01, 10, 1)


@pytest.mark.parametrize("decision", [NIST, Decision(0.5, 1, 1)])
def test_gaussian_scores_get_their_true_log_likelihood_ratio(decision):
    rng = np.random.default_rng(0)
    is_target = rng.random(100_000) < 0.1
    scores = rng.normal(np.outer(is_target, [2, 3]), [1, 2])  # so the ratio is 2 a - 2 + 0.75 b - 1.125
    fitted = fit_calibration(scores, is_target, decision.threshold)
    assert [*fitted.weights, fitted.offset] == pytest.approx([2, 0.75, -3.125], rel=0.04)


def test_separate_classes_give_ratios_no_bolder_than_the_trials_can_show():
    scores, is_target = np.repeat([[0.0], [1.0]], [200, 20], axis=0), np.arange(220) >= 200
    low, high = fit_calibration(scores, is_target, 0).apply(np.array([[0.0], [1.0]]))
    assert (low, high) == pytest.approx(np.log([(1 / 22) / (201 / 202), (21 / 22) / (1 / 202)]), abs=0.01)


def test_the_threshold_is_bayes():
    assert NIST.threshold == pytest.approx(np.log(9.9))
    with pytest.raises(ValueError, match="between 0 and 1"):
        Decision(1, 1, 1)


@given(st.integers(0, 99), st.integers(2, 12))
def test_adaptive_s_norm_standardises_by_each_sides_nearest_impostors(seed, top):
    rng = np.random.default_rng(seed)
    of_models, of_tests = rng.normal(size=(3, 9)), rng.normal(size=(8, 4))
    sides = [sorted(own, reverse=True)[:top] for own in (of_models[2], of_tests[:, 1])]
    score = adaptive_normalise(np.array([1.5]), np.array([2]), np.array([1]), of_models, of_tests, top)
    assert score.item() == pytest.approx(np.mean([(1.5 - np.mean(own)) / np.std(own) for own in sides]))
