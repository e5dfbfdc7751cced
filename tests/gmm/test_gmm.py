import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from pyfa import gmm
from pyfa.gmm import DiagGmm, Floors, GmmStats
from pyfa.gmm.covariances import diagonalise
from pyfa.jit import simd
from pyfa.models.gmm_training import GmmOptions, train_gmm
from pyfa.runner import Runner

FLOORS = Floors(variance=1e-3)


def random_gmm(rng, gaussians=5, dimension=3, batch=()):
    shape = (*batch, gaussians, dimension)
    return DiagGmm(
        rng.dirichlet(np.ones(gaussians), batch), rng.normal(size=shape), rng.uniform(0.3, 2, shape)
    )


def joint_log_densities(model, frames):
    densities = norm.logpdf(frames[:, None], model.means, np.sqrt(model.variances))
    return np.log(model.weights) + densities.sum(axis=-1)


@given(
    st.integers(1, 40),
    st.sampled_from([1, 2, 9, 39, 70]),
    st.sampled_from([1, 7, 65, 5000]),
    st.integers(0, 99),
)
def test_likelihoods_posteriors_and_statistics_equal_the_plain_formulas(gaussians, dimension, count, seed):
    rng = np.random.default_rng(seed)
    model, frames = random_gmm(rng, gaussians, dimension), rng.normal(size=(count, dimension))
    joint = joint_log_densities(model, frames)
    gamma = softmax(joint, axis=1)
    stats = gmm.accumulate(model, frames)
    lost = np.where(gamma < 1.02e-5 * gamma.max(axis=1, keepdims=True), gamma, 0)  # to pruning, at most
    slack = 1e-5 + lost + gamma * (1e-4 + lost.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(gmm.frame_log_likelihoods(model, frames), logsumexp(joint, axis=1), atol=2e-4)
    assert (np.abs(gmm.posterior_average(model, frames, np.eye(gaussians)) - gamma) <= slack).all()
    for found, terms in (
        (stats.counts[:, None], frames[:, :1] ** 0),
        (stats.sums, frames),
        (stats.squares, frames**2),
    ):
        assert (np.abs(found - gamma.T @ terms) <= slack.T @ np.abs(terms)).all()
    assert stats.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum(), rel=1e-5)


def test_pruning_moves_the_statistics_of_a_large_mixture_very_little():
    rng = np.random.default_rng(0)
    model = DiagGmm(np.full(512, 1 / 512), 0.6 * rng.normal(size=(512, 50)), np.ones((512, 50)))
    frames = rng.normal(size=(600, 50))
    gamma = softmax(joint_log_densities(model, frames), axis=1)
    assert 0.1 < np.mean(gamma > 1e-5 * gamma.max(axis=1, keepdims=True)) < 0.5
    exact = gamma.T @ frames
    assert np.linalg.norm(gmm.accumulate(model, frames).sums - exact) < 5e-4 * np.linalg.norm(exact)


@given(st.integers(1, 200), st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_the_best_gaussians_are_those_of_a_full_sort(gaussians, count, has_ties, seed):
    rng = np.random.default_rng(seed)
    model, frames = random_gmm(rng, gaussians), rng.normal(size=(37, 3))
    if has_ties:
        twins = np.arange(gaussians) // 3
        model = DiagGmm(model.weights[twins], model.means[twins], model.variances[twins])
    joint = joint_log_densities(model, frames)
    best, scores = gmm.best_gaussians(model, frames, count)
    np.testing.assert_allclose(scores, -np.sort(-joint, axis=1)[:, :count], atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(joint, best, axis=1), scores, atol=1e-4)
    assert np.diff(np.sort(best, axis=1), axis=1).all()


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
    empty = GmmStats.from_moments(np.zeros(model.pack().shape))
    for new in (gmm.ml_update(model, empty, FLOORS), gmm.map_update(model, empty, 10, FLOORS)):
        np.testing.assert_allclose(new.pack(), model.pack(), atol=1e-5)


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
        expected = [update(m, s).pack() for m, s in zip(models, stats, strict=True)]
        np.testing.assert_allclose(update(batch, stacked).pack(), expected, rtol=1e-6)


@given(st.integers(1, 6), st.integers(0, 20))
def test_splitting_keeps_each_mixtures_weight_and_mean(gaussians, more):
    rng = np.random.default_rng(0)
    old = random_gmm(rng, gaussians, batch=(2,))
    new = gmm.split(old, gaussians + more, rng)
    assert new.gaussians == gaussians + more
    np.testing.assert_allclose(new.weights.sum(axis=-1), 1)
    np.testing.assert_allclose(*(np.einsum("bg,bgd->bd", m.weights, m.means) for m in (new, old)))


def test_a_worker_packs_the_model_for_its_own_processor(monkeypatch):
    model = random_gmm(np.random.default_rng(0), gaussians=3)
    assert len(model.packed) == simd.TILE
    monkeypatch.setattr(simd, "TILE", 16)
    assert len(pickle.loads(pickle.dumps(model)).packed) == 16


@pytest.mark.parametrize("batch", [(), (4,)])
def test_the_overall_moments_are_those_of_the_frames(batch):
    rng = np.random.default_rng(0)
    frames = np.column_stack([rng.normal(3, 2, (200, 2)), np.full(200, 7.0)])
    shares = rng.dirichlet(np.ones(5 * int(np.prod(batch))), 200).T.reshape(*batch, 5, 200)
    mean, variance = GmmStats(shares.sum(axis=-1), shares @ frames, shares @ frames**2).mean_and_variance()
    np.testing.assert_allclose(mean, frames.mean(axis=0))
    np.testing.assert_allclose(variance, [*frames.var(axis=0)[:2], 1e-6])


@given(st.integers(1, 12), st.integers(0, 99))
def test_two_covariances_are_diagonalised_as_by_the_generalised_eigenproblem(size, seed):
    first, second = (own.T @ own for own in np.random.default_rng(seed).normal(size=(2, 4 * size, size)))
    transform, values = diagonalise(first, second, floor=1e-6)
    np.testing.assert_allclose(values, eigh(second, first, eigvals_only=True)[::-1])
    np.testing.assert_allclose(transform.T @ first @ transform, np.eye(size), atol=1e-9)
    np.testing.assert_allclose(transform.T @ second @ transform, np.diag(values), atol=1e-9)


def test_hurried_training_reads_less_and_fits_as_well():
    rng = np.random.default_rng(0)
    true = random_gmm(rng, 8, 6)
    drawn = rng.choice(8, 100_000, p=true.weights)
    frames = true.means[drawn] + np.sqrt(true.variances[drawn]) * rng.normal(size=(len(drawn), 6))
    fits, reads = [], []

    def read(shard):
        reads[-1] += 1
        return shard

    for hurried in False, True:
        reads.append(0)
        options = GmmOptions(8, 100, 4, 30, 0.01)
        found = train_gmm(Runner(1), read, np.array_split(frames[:80_000], 10), 6, options, hurried)
        fits.append(gmm.frame_log_likelihoods(found, frames[80_000:]).mean())
    assert fits[1] > fits[0] - 0.005
    assert fits[1] > gmm.frame_log_likelihoods(true, frames[80_000:]).mean() - 0.02
    assert reads[1] < reads[0] / 5
