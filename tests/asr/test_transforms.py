"""fMLLR and LDA, against direct optimisation, scikit-learn and planted transforms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from pyfa.asr import fmllr, lda
from pyfa.gmm import DiagGmm


def drawn(rng, count, dimension=3):
    means, variances = 2 * rng.normal(size=(count, dimension)), rng.uniform(0.3, 2, (count, dimension))
    return rng.normal(means, variances**0.5), means, variances


@pytest.mark.parametrize("seed", range(3))
def test_fmllr_finds_the_transform_that_a_general_optimiser_does(seed):
    rng = np.random.default_rng(seed)
    frames, means, variances = drawn(rng, 1500)
    frames = frames @ (np.eye(3) + 0.2 * rng.normal(size=(3, 3))) + 1

    def cost(flat):
        matrix, shift = flat.reshape(3, 4)[:, :3], flat.reshape(3, 4)[:, 3]
        fit = norm.logpdf(frames @ matrix.T + shift, means, variances**0.5).sum(axis=1).mean()
        return -fit - np.linalg.slogdet(matrix)[1]

    halves = [
        fmllr.accumulate(frames[own], np.arange(1500)[own], means, variances)
        for own in (slice(1100), slice(1100, None))
    ]
    expected = minimize(cost, np.eye(3, 4).ravel()).x
    assert fmllr.estimate(halves[0] + halves[1]).ravel() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dimension", [1, 15, 16, 40])
def test_frames_that_share_a_gaussian_give_the_plain_formula(dimension):
    rng = np.random.default_rng(dimension)
    _, means, variances = drawn(rng, 300, dimension)
    frames, chosen = rng.normal(size=(900, dimension)), rng.integers(300, size=900)
    stats, extended = (
        fmllr.accumulate(frames, chosen, means, variances),
        np.pad(frames, ((0, 0), (0, 1)), constant_values=1),
    )
    grams = np.einsum("td,ti,tj->dij", 1 / variances[chosen], extended, extended)
    assert stats.quadratic == pytest.approx(grams[:, *np.triu_indices(dimension + 1)], abs=2e-3)
    assert stats.linear == pytest.approx((means / variances)[chosen].T @ extended, abs=2e-3)


def test_a_planted_transform_is_undone_at_full_size():
    rng = np.random.default_rng(0)
    frames, means, variances = drawn(rng, 8000, 39)
    changed = frames @ (np.eye(39) + 0.05 * rng.normal(size=(39, 39))) + 0.5
    restored = fmllr.apply_transform(
        fmllr.estimate(fmllr.accumulate(changed, np.arange(8000), means, variances)), changed
    )
    assert np.std(restored - frames) < 0.15 * np.std(changed - frames)


def test_the_prior_alone_gives_the_identity_and_holds_a_few_frames_near_it():
    rng = np.random.default_rng(0)
    gmm = DiagGmm(rng.dirichlet(np.ones(4), 5), rng.normal(size=(5, 4, 6)), rng.uniform(0.5, 2, (5, 4, 6)))
    prior, (frames, means, variances) = fmllr.expected_stats(gmm, 500), drawn(rng, 2, 6)
    assert fmllr.estimate(prior) == pytest.approx(np.eye(6, 7), abs=1e-5)
    assert (
        1e-3
        < np.abs(
            fmllr.estimate(prior + fmllr.accumulate(frames + 2, np.arange(2), means, variances))
            - np.eye(6, 7)
        ).max()
        < 0.1
    )


@given(st.integers(0, 99), st.integers(1, 20), st.integers(0, 50))
def test_each_frame_takes_the_likeliest_gaussian_of_its_state(seed, gaussians, count):
    rng = np.random.default_rng(seed)
    shape = 3, gaussians, 2
    gmm = DiagGmm(rng.dirichlet(np.ones(gaussians), 3), rng.normal(size=shape), rng.uniform(0.5, 2, shape))
    frames, states = rng.normal(size=(count, 2)), rng.integers(3, size=count)
    densities = norm.logpdf(frames[:, None], gmm.means[states], gmm.variances[states] ** 0.5).sum(axis=2)
    expected = (densities + np.log(gmm.weights[states])).argmax(axis=1)
    assert np.array_equal(fmllr.best_gaussians(gmm, frames, states), states * gaussians + expected)


def test_splicing_repeats_the_end_frames():
    frames = np.array([[1, 10, 0], [2, 20, 0], [3, 30, 0]])
    assert lda.splice(frames, 2, 1).tolist() == [
        [1, 10, 1, 10, 2, 20],
        [1, 10, 2, 20, 3, 30],
        [2, 20, 3, 30, 3, 30],
    ]


def test_lda_spans_scikit_learns_directions_and_whitens_the_classes():
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=900)
    frames = rng.normal(size=(900, 8)) @ rng.normal(size=(8, 8)) + 2 * rng.normal(size=(5, 8))[labels]
    stats = lda.accumulate_scatter(frames[:400], labels[:400], 6) + lda.accumulate_scatter(
        frames[400:], labels[400:], 6
    )
    rows, reference = (
        lda.discriminants(stats, 3),
        LinearDiscriminantAnalysis(solver="eigen").fit(frames, labels),
    )
    assert subspace_angles(rows.T, reference.scalings_[:, :3]).max() < 1e-6
    assert np.cov(rows @ (frames - reference.means_[labels]).T, bias=True) == pytest.approx(
        np.eye(3), abs=1e-6
    )
    assert len(lda.discriminants(stats, 40)) == 4
