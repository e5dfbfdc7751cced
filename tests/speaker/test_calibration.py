import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from pyfa.metrics.bootstrap import resample_speakers
from pyfa.metrics.detection import DetCurve, bootstrap_calibration, calibration_metrics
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


@given(st.integers(0, 99))
def test_cllr_and_the_actual_cost_equal_plain_counts_also_in_each_replicate(seed):
    rng = np.random.default_rng(seed)
    models, tests = np.divmod(np.arange(72) % 36, 6)
    is_target, draws = models == tests, resample_speakers(6, 5)[4]
    ratios = rng.normal(4 * is_target - 1, 2)

    def plain(weights):
        shares = np.where(is_target, weights / weights[is_target].sum(), weights / weights[~is_target].sum())
        accepted = ratios > NIST.threshold
        cost = 10 * shares[is_target & ~accepted].sum() + 99 * shares[~is_target & accepted].sum()
        return [cost, log_loss(is_target, 1 / (1 + np.exp(-ratios)), sample_weight=shares) / np.log(2)]

    assert calibration_metrics(ratios, is_target) == pytest.approx(plain(np.ones(72)))
    assert calibration_metrics(ratios, is_target)[0] >= DetCurve.of(ratios, is_target).min_dcf - 1e-9
    replicate = bootstrap_calibration(ratios, is_target, models, tests, 5)[4]
    assert replicate == pytest.approx(plain(draws[models] * np.where(is_target, 1, draws[tests])))


@given(st.integers(0, 99), st.integers(2, 12))
def test_adaptive_s_norm_standardises_by_each_sides_nearest_impostors(seed, top):
    rng = np.random.default_rng(seed)
    of_models, of_tests = rng.normal(size=(3, 9)), rng.normal(size=(8, 4))
    sides = [sorted(own, reverse=True)[:top] for own in (of_models[2], of_tests[:, 1])]
    score = adaptive_normalise(np.array([1.5]), np.array([2]), np.array([1]), of_models, of_tests, top)
    assert score.item() == pytest.approx(np.mean([(1.5 - np.mean(own)) / np.std(own) for own in sides]))
