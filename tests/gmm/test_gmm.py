import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from pyfa import gmm
from pyfa.gmm import DiagGmm, Floors, GmmStats

FLOORS = Floors(variance=1e-3)


def random_gmm(rng, gaussians=5, dimension=3, batch=()):
    shape = (*batch, gaussians, dimension)
    return DiagGmm(
        rng.dirichlet(np.ones(gaussians), batch), rng.normal(size=shape), rng.uniform(0.3, 2, shape)
    )


def joint_log_densities(model, frames):
    densities = norm.logpdf(frames[:, None], model.means, np.sqrt(model.variances))
    return np.log(model.weights) + densities.sum(axis=-1)


@given(st.floats(-86, 80, width=32))
def test_fast_exp_is_exp(x):
    assert gmm.fast_exp(x) == pytest.approx(np.exp(x), rel=3e-7, abs=0)


@pytest.mark.parametrize("x", [-88, gmm.LOG_ZERO, -np.inf])
def test_fast_exp_underflows_to_zero(x):
    assert gmm.fast_exp(x) == 0


@given(st.integers(1, 40), st.integers(1, 9), st.sampled_from([1, 7, 5000]), st.integers(0, 99))
def test_likelihoods_posteriors_and_statistics_equal_the_plain_formulas(gaussians, dimension, count, seed):
    rng = np.random.default_rng(seed)
    model, frames = random_gmm(rng, gaussians, dimension), rng.normal(size=(count, dimension))
    joint = joint_log_densities(model, frames)
    gamma = softmax(joint, axis=1)
    stats = gmm.accumulate(model, frames)
    np.testing.assert_allclose(gmm.frame_log_likelihoods(model, frames), logsumexp(joint, axis=1), atol=1e-4)
    np.testing.assert_allclose(gmm.posterior_average(model, frames, np.eye(gaussians)), gamma, atol=1e-5)
    np.testing.assert_allclose(stats.counts, gamma.sum(axis=0), rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(stats.sums, gamma.T @ frames, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(stats.squares, gamma.T @ frames**2, rtol=1e-4, atol=1e-3)
    assert stats.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum(), rel=1e-5)


def test_statistics_add():
    rng = np.random.default_rng(0)
    model, frames = random_gmm(rng), rng.normal(size=(50, 3))
    parts = [gmm.accumulate(model, part) for part in (frames[:20], frames[20:], frames[:0])]
    total, whole = parts[0] + parts[1] + parts[2], gmm.accumulate(model, frames)
    np.testing.assert_allclose(total.squares, whole.squares, rtol=1e-5)
    assert (total.frames, total.log_likelihood) == pytest.approx((50, whole.log_likelihood))


def test_a_gaussian_without_weight_gets_no_frames():
    model = DiagGmm(np.array([0.0, 1.0]), np.array([[0.0], [50.0]]), np.ones((2, 1)))
    assert gmm.accumulate(model, np.zeros((4, 1))).counts.tolist() == [0, 4]


def test_em_never_falls_and_finds_a_planted_mixture():
    rng = np.random.default_rng(0)
    true = DiagGmm(np.array([0.3, 0.7]), np.array([[-3.0], [2.0]]), np.array([[0.5], [1.5]]))
    drawn = rng.choice(2, 20000, p=true.weights)
    frames = rng.normal(true.means[drawn], np.sqrt(true.variances[drawn]))
    model = DiagGmm.single(1)
    model = gmm.split(gmm.ml_update(model, gmm.accumulate(model, frames), FLOORS), 2, rng)
    history = []
    for _ in range(100):
        stats = gmm.accumulate(model, frames)
        history.append(stats.log_likelihood / stats.frames)
        model = gmm.ml_update(model, stats, FLOORS)
    assert np.diff(history).min() > -1e-6
    order = np.argsort(model.means[:, 0])
    for name in ("weights", "means", "variances"):
        np.testing.assert_allclose(getattr(model, name)[order], getattr(true, name), atol=0.05)


def test_updates_without_data_change_nothing():
    model = random_gmm(np.random.default_rng(0), batch=(2,))
    empty = GmmStats.from_moments(np.zeros(model.packed.shape))
    for new in (gmm.ml_update(model, empty, FLOORS), gmm.map_update(model, empty, 10, FLOORS)):
        np.testing.assert_allclose(new.packed, model.packed, atol=1e-5)


def test_constant_frames_meet_the_variance_floor():
    model = DiagGmm.single(2)
    assert gmm.ml_update(model, gmm.accumulate(model, np.ones((9, 2))), FLOORS).variances.tolist() == [
        [1e-3] * 2
    ]


def test_map_pools_the_frames_with_frames_of_the_prior():
    frames = np.array([[2.0], [3.0], [7.0]])
    pooled = np.concatenate([frames, [[-1], [1], [-1], [1]]])  # four frames of mean 0 and variance 1
    new = gmm.map_update(DiagGmm.single(1), gmm.accumulate(DiagGmm.single(1), frames), 4, FLOORS)
    assert (new.means.item(), new.variances.item()) == pytest.approx((pooled.mean(), pooled.var()))


def test_a_batch_is_its_mixtures_one_by_one():
    rng = np.random.default_rng(0)
    batch, frames = random_gmm(rng, batch=(3,)), rng.normal(size=(80, 3))
    models = [DiagGmm(*parts) for parts in zip(batch.weights, batch.means, batch.variances, strict=True)]
    stats = [gmm.accumulate(model, frames) for model in models]
    stacked = GmmStats(
        *(np.stack([getattr(s, name) for s in stats]) for name in ("counts", "sums", "squares"))
    )
    for update in (lambda m, s: gmm.ml_update(m, s, FLOORS), lambda m, s: gmm.map_update(m, s, 5, FLOORS)):
        expected = [update(m, s).packed for m, s in zip(models, stats, strict=True)]
        np.testing.assert_allclose(update(batch, stacked).packed, expected, rtol=1e-6)


@given(st.integers(1, 6), st.integers(0, 20))
def test_splitting_keeps_each_mixtures_weight_and_mean(gaussians, more):
    rng = np.random.default_rng(0)
    old = random_gmm(rng, gaussians, batch=(2,))
    new = gmm.split(old, gaussians + more, rng)
    assert new.gaussians == gaussians + more
    np.testing.assert_allclose(new.weights.sum(axis=-1), 1)
    np.testing.assert_allclose(*(np.einsum("bg,bgd->bd", m.weights, m.means) for m in (new, old)))
