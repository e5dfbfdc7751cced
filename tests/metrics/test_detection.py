from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.metrics.bootstrap import resample_speakers
from pyfa.metrics.detection import DetCurve, bootstrap

tied_scores = st.lists(st.integers(0, 6), min_size=1, max_size=15)


def counted(targets, others):
    """The EER and minDCF from a count at every threshold."""
    points = [
        (np.mean([s <= threshold for s in targets]), np.mean([s > threshold for s in others]))
        for threshold in [-np.inf, *sorted({*targets, *others})]
    ]
    (m0, f0), (m1, f1) = next((a, b) for a, b in pairwise(points) if a[0] < a[1] and b[0] >= b[1])
    eer = (m1 * f0 - m0 * f1) / (m1 - m0 + f0 - f1)
    return 100 * eer, 100 * min(10 * 0.01 * miss + 0.99 * alarm for miss, alarm in points)


@given(tied_scores, tied_scores, st.integers(0, 9))
def test_metrics_equal_a_count_at_every_threshold_in_any_order(targets, others, seed):
    order = np.random.default_rng(seed).permutation(len(targets) + len(others))
    curve = DetCurve.of(np.array(targets + others, float)[order], order < len(targets))
    assert (curve.eer, curve.min_dcf) == pytest.approx(counted(targets, others))


@pytest.mark.parametrize(("scores", "expected"), [([1, 0], (0, 0)), ([0, 0], (50, 10)), ([0, 1], (100, 10))])
def test_perfect_useless_and_reversed_scores(scores, expected):
    curve = DetCurve.of(np.array(scores, float), np.array([True, False]))
    assert (curve.eer, curve.min_dcf) == pytest.approx(expected)


@pytest.mark.parametrize(("scores", "labels"), [([0, 1], [1, 1]), ([0, 1], [0, 0]), ([np.nan, 1], [0, 1])])
def test_one_class_or_nan_is_refused(scores, labels):
    with pytest.raises(ValueError, match="need"):
        DetCurve.of(np.array(scores, float), np.array(labels, bool))


def test_a_replicate_equals_the_metrics_of_the_trials_written_out():
    rng = np.random.default_rng(0)
    models, tests = np.divmod(np.arange(48) % 16, 4)
    is_target = models == tests
    scores = np.round(rng.normal(size=48) + is_target, 1)
    replicates = bootstrap(scores, is_target, models, tests, 200)
    assert np.isnan(replicates).any()
    for draws, actual in zip(resample_speakers(4, 200), replicates, strict=True):
        targets = np.repeat(scores[is_target], draws[models[is_target]])
        others = np.repeat(scores[~is_target], (draws[models] * draws[tests])[~is_target])
        np.testing.assert_allclose(actual, counted(targets, others) if len(others) else np.nan, atol=1e-9)
