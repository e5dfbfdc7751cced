import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss

from pyfa import metrics
from pyfa.metrics.bootstrap import resample_speakers
from pyfa.metrics.ratios import bootstrap_ratios, ratio_figures, thinned

MODELS, TESTS = np.divmod(np.arange(72) % 36, 6)
IS_TARGET = MODELS == TESTS


def tied_ratios(seed):
    return np.random.default_rng(seed).normal(4 * IS_TARGET - 1, 2).round()


def counted(ratios, weights, threshold):
    shares = np.where(IS_TARGET, weights / weights[IS_TARGET].sum(), weights / weights[~IS_TARGET].sum())

    def rates(threshold):
        accepted = ratios > threshold
        return 100 * shares[IS_TARGET & ~accepted].sum(), 100 * shares[~IS_TARGET & accepted].sum()

    def bits(posteriors):
        return log_loss(IS_TARGET, posteriors, sample_weight=shares) / np.log(2)

    best = IsotonicRegression(out_of_bounds="clip").fit(ratios, IS_TARGET, shares).predict(ratios)
    return {
        "act_dcf": np.dot([0.1, 0.99], rates(np.log(9.9))),
        "cllr": bits(1 / (1 + np.exp(-ratios))),
        "min_cllr": bits(best),
    } | dict(zip(("miss", "false_alarm"), rates(threshold), strict=True))


@given(st.integers(0, 99))
def test_each_figure_equals_a_plain_count_also_in_each_replicate(seed):
    ratios, draws = tied_ratios(seed), resample_speakers(6, 5)[4]
    found = bootstrap_ratios(ratios, IS_TARGET, MODELS, TESTS, 5, threshold=0.5)
    whole, drawn = np.ones(72), draws[MODELS] * np.where(IS_TARGET, 1, draws[TESTS])
    assert {name: own[0] for name, own in found.items()} == pytest.approx(
        counted(ratios, whole, 0.5), abs=1e-9
    )
    assert {name: own[1][4] for name, own in found.items()} == pytest.approx(
        counted(ratios, drawn, 0.5), abs=1e-9
    )


@given(st.integers(0, 99), st.floats(0.001, 0.9), st.floats(0.1, 20))
def test_the_costs_are_those_of_the_operating_point(seed, prior, miss_cost):
    ratios, weights = tied_ratios(seed), [prior * miss_cost, 2 * (1 - prior)]

    def cost(threshold):
        return 100 * np.dot(
            weights, [np.mean(ratios[IS_TARGET] <= threshold), np.mean(ratios[~IS_TARGET] > threshold)]
        )

    figures = ratio_figures(ratios, IS_TARGET, prior, miss_cost, 2)
    assert figures.act_dcf == pytest.approx(cost(np.log(weights[1] / weights[0])))
    assert figures.min_dcf == pytest.approx(min(map(cost, [-np.inf, *ratios])))
    assert figures.min_cllr <= min(figures.cllr, 1)
    assert ratio_figures(np.exp(ratios), IS_TARGET).min_cllr == pytest.approx(figures.min_cllr)


def test_replicates_are_the_same_in_blocks(monkeypatch):
    whole = bootstrap_ratios(tied_ratios(0), IS_TARGET, MODELS, TESTS, 5, 0.5)
    monkeypatch.setattr(metrics.ratios, "_BOOTSTRAP_AT_ONCE", 5)
    monkeypatch.setattr(metrics.ratios, "_WEIGHTS_AT_ONCE", 1)
    for name, own in bootstrap_ratios(tied_ratios(0), IS_TARGET, MODELS, TESTS, 5, 0.5).items():
        np.testing.assert_allclose(np.append(*own), np.append(*whole[name]))


def test_thinning_keeps_each_class_and_its_quantiles():
    ratios, is_target = np.random.default_rng(0).normal(size=100_000), np.arange(100_000) < 50
    kept, is_kept_target = thinned(ratios, is_target)
    assert len(kept) < 25_000
    np.testing.assert_array_equal(kept[is_kept_target], np.sort(ratios[is_target]))
    found, expected = (np.percentile(own, [0, 1, 50, 100]) for own in (kept[~is_kept_target], ratios[50:]))
    np.testing.assert_allclose(found, expected, atol=0.005)
