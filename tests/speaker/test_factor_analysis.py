import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal

from pyfa import gmm
from pyfa.speaker import cholesky
from pyfa.speaker import factor_analysis as fa
from pyfa.speaker.scoring import session_statistics
from pyfa.speaker.statistics import SessionStats
from pyfa.speaker.subspace import Subspace, update

TAU = 14.0


def planted(rng, sizes, gaussians=3, dimension=2, rank=2, frames=20):
    """A subspace, and sessions drawn from the model that it defines."""
    basis = 0.5 * rng.normal(size=(gaussians, dimension, rank))
    offsets = np.repeat(rng.normal(size=(len(sizes), gaussians, dimension)) / np.sqrt(TAU), sizes, axis=0)
    means = offsets + np.einsum("gdr,hr->hgd", basis, rng.normal(size=(sum(sizes), rank)))
    counts = rng.uniform(0.1, frames, (sum(sizes), gaussians, 1))
    first = counts * means + np.sqrt(counts) * rng.normal(size=means.shape)
    return Subspace(basis), fa.Speakers(SessionStats(counts[..., 0], first), np.array(sizes), TAU)


def dense_posterior(subspace, stats):
    """The mean and precision of [y, x_1, ..., x_H] for one speaker, by plain linear regression."""
    size, rank = subspace.matrix.shape
    precision = np.eye(size + len(stats) * rank)
    information = np.zeros(len(precision))
    for h in range(len(stats)):
        design = np.hstack([np.eye(size) / np.sqrt(TAU), np.kron(np.eye(len(stats))[h], subspace.matrix)])
        precision += design.T @ np.diag(np.repeat(stats.counts[h], subspace.basis.shape[1])) @ design
        information += design.T @ stats.first[h].ravel()
    return np.linalg.solve(precision, information), precision


def train(subspace, speakers, iterations):
    offsets, history = np.zeros((len(speakers.sizes), *subspace.basis.shape[:2]), subspace.basis.dtype), []
    for _ in range(iterations):
        sums, factors = fa.accumulate(subspace, speakers, offsets)
        offsets = speakers.offsets(subspace, speakers.weighted_factors(factors))
        subspace = Subspace(update(sums))
        history.append(sums.objective)
    return subspace, history


@given(st.integers(1, 35), st.sampled_from([1, 2, 17, 100]), st.integers(0, 99))
def test_batches_are_solved_and_inverted_as_by_lapack(count, rank, seed):
    rng = np.random.default_rng(seed)
    roots, rows = rng.normal(0, 2 / rank**0.5, (count, rank, rank)), rng.normal(size=(count, 3, rank))
    triangles, inverses = cholesky.packed(roots @ roots.mT), np.linalg.inv(roots @ roots.mT + np.eye(rank))
    np.testing.assert_allclose(cholesky.solve(triangles, 1.0, rows), rows @ inverses, atol=2e-5)
    means, moments, log_determinant = cholesky.posteriors(triangles, rows[:, 0])
    expected = rows[:, :1] @ inverses
    np.testing.assert_allclose(means, expected[:, 0], atol=2e-5)
    np.testing.assert_allclose(cholesky.unpacked(moments), inverses + expected.mT @ expected, atol=2e-5)
    assert log_determinant == pytest.approx(-np.linalg.slogdet(inverses)[1].sum(), abs=1e-4 * count)


def test_a_matrix_that_is_singular_in_single_precision_still_fits_its_one_direction():
    factors = np.random.default_rng(0).normal(size=(16, 1, 100))
    for size in 1e-3, 1, 1e4:
        triangles = cholesky.packed(size * (factors.mT @ factors + 1e-6 * np.eye(100)))
        solved = cholesky.solve(triangles, 1e-6, size * factors)
        np.testing.assert_allclose(solved @ factors.mT, 1, atol=1e-2)
        assert np.abs(solved).max() < 10


def test_enrolment_converges_to_the_dense_posterior():
    subspace, speakers = planted(np.random.default_rng(0), [3, 2])
    offsets, factors = fa.enroll(subspace, speakers, 300)
    for speaker, span in enumerate([slice(0, 3), slice(3, 5)]):
        mean, precision = dense_posterior(subspace, speakers.stats[span])
        np.testing.assert_allclose(offsets[speaker].ravel(), mean[:6] / np.sqrt(TAU), atol=1e-9)
        np.testing.assert_allclose(factors[span].ravel(), mean[6:], atol=1e-9)
        np.testing.assert_allclose(subspace.precisions(speakers.stats.counts[span])[0], precision[6:8, 6:8])


def test_one_session_gets_one_iteration_whoever_is_enrolled_with_it():
    subspace, speakers = planted(np.random.default_rng(0), [1, 3])
    alone = speakers.stats[:1]
    expected = subspace.compensate(alone).first / (TAU + alone.counts[..., None])
    np.testing.assert_allclose(fa.enroll(subspace, speakers, 5)[0][:1], expected)


def test_an_iteration_equals_the_papers_equations_in_plain_loops():
    rng = np.random.default_rng(1)
    subspace, speakers = planted(rng, [2, 1, 3])
    u, n, f = subspace.basis, speakers.stats.counts, speakers.stats.first
    owner, old = [0, 0, 1, 2, 2, 2], 0.1 * rng.normal(size=(3, 3, 2))
    big_l = [np.eye(2) + sum(n[h, g] * u[g].T @ u[g] for g in range(3)) for h in range(6)]
    b = [sum(u[g].T @ (f[h, g] - n[h, g] * old[owner[h], g]) for g in range(3)) for h in range(6)]
    x = [np.linalg.solve(big_l[h], b[h]) for h in range(6)]
    expected = np.empty_like(u)
    for g in range(3):
        own = [[h for h in range(6) if owner[h] == s] for s in range(3)]
        dy = [sum(f[h, g] - n[h, g] * u[g] @ x[h] for h in hs) / (TAU + n[hs, g].sum()) for hs in own]
        left = sum(np.outer(f[h, g] - n[h, g] * dy[owner[h]], x[h]) for h in range(6))
        right = sum(n[h, g] * (np.linalg.inv(big_l[h]) + np.outer(x[h], x[h])) for h in range(6))
        expected[g] = left @ np.linalg.inv(right)
    sums, factors = fa.accumulate(subspace, speakers, old)
    np.testing.assert_allclose(factors, x, atol=1e-6)
    np.testing.assert_allclose(update(sums), expected, atol=3e-6)


def test_the_objective_is_a_log_likelihood_ratio_plus_the_prior_of_y():
    rng = np.random.default_rng(2)
    subspace, speakers = planted(rng, [2])
    offsets = 0.2 * rng.normal(size=(1, 3, 2))
    expected = -0.5 * TAU * (offsets**2).sum()
    for counts, first in zip(speakers.stats.counts, speakers.stats.first, strict=True):
        noise, observed = np.diag(1 / np.repeat(counts, 2)), (first / counts[:, None]).ravel()
        expected += multivariate_normal.logpdf(
            observed, offsets.ravel(), noise + subspace.matrix @ subspace.matrix.T
        )
        expected -= multivariate_normal.logpdf(observed, cov=noise)
    assert fa.accumulate(subspace, speakers, offsets)[0].objective == pytest.approx(expected, rel=1e-5)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(0, 4), st.integers(0, 99))
def test_the_objective_never_falls(sizes, rank, seed):
    rng = np.random.default_rng(seed)
    _, speakers = planted(rng, sizes)
    _, history = train(Subspace(0.1 * rng.normal(size=(3, 2, rank))), speakers, 8)
    assert np.diff(history).min() > -1e-5 * (1 + history[-1])


def test_a_planted_subspace_is_recovered_in_single_precision():
    rng = np.random.default_rng(0)
    true, speakers = planted(rng, [6] * 100, gaussians=8, dimension=4, frames=100)
    stats = SessionStats(speakers.stats.counts.astype(np.float32), speakers.stats.first.astype(np.float32))
    start = Subspace(0.01 * rng.normal(size=true.basis.shape).astype(np.float32))
    found, _ = train(start, fa.Speakers(stats, speakers.sizes, TAU), 20)
    assert np.degrees(subspace_angles(found.matrix, true.matrix)).max() < 3


def test_a_gaussian_that_no_session_uses_gets_no_session_effect():
    subspace, speakers = planted(np.random.default_rng(0), [3, 3])
    speakers.stats.counts[:, 1], speakers.stats.first[:, 1] = 0, 0
    assert not train(subspace, speakers, 2)[0].basis[1].any()


def test_rank_zero_is_map():
    rng = np.random.default_rng(0)
    ubm = gmm.DiagGmm(np.full(4, 0.25), rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3)))
    frames = rng.normal(size=(200, 3))
    speakers = fa.Speakers(session_statistics(ubm, frames), np.array([1]), TAU)
    offsets, _ = fa.enroll(Subspace(np.zeros((4, 3, 0), np.float32)), speakers, 3)
    expected = gmm.map_update(ubm, gmm.accumulate(ubm, frames), TAU, gmm.Floors(0.01)).means
    np.testing.assert_allclose(ubm.means + np.sqrt(ubm.variances) * offsets[0], expected, atol=1e-5)
