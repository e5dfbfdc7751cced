import numpy as np
import pytest

from pyfa.metrics.bootstrap import percentile_interval, resample_speakers


def test_the_interval_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(1).normal(size=400)
    draws = resample_speakers(400, 4000)
    assert (draws.sum(axis=1) == 400).all()
    half_width = 1.96 * values.std() / 20
    expected = values.mean() - half_width, values.mean() + half_width
    assert percentile_interval(draws @ values / 400) == pytest.approx(expected, abs=0.006)


def test_replicates_without_a_value_are_left_out():
    assert percentile_interval(np.array([2.0, np.nan, 2.0])) == (2, 2)
    assert np.isnan(percentile_interval(np.array([np.nan]))).all()
