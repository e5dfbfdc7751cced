import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from pyfa.gmm import DiagGmm
from pyfa.speaker.method import Method
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.subspace import Subspace


def example(seed=0, gaussians=12, frames=60, models=4):
    rng = np.random.default_rng(seed)
    shape = gaussians, 3
    ubm = DiagGmm(rng.dirichlet(np.full(gaussians, 5)), rng.normal(size=shape), rng.uniform(0.3, 2, shape))
    offsets = 0.3 * rng.normal(size=(models, *shape)).astype(np.float32)
    subspace = Subspace(0.3 * rng.normal(size=(*shape, 2)).astype(np.float32))
    return ubm, rng.normal(size=(frames, 3)).astype(np.float32), offsets, subspace


def joint(ubm, frames, offset=0):
    deviations = np.sqrt(ubm.variances)
    densities = norm.logpdf(frames[:, None], ubm.means + deviations * offset, deviations)
    return np.log(ubm.weights) + densities.sum(axis=2)


def plain_ratio(ubm, frames, offset, top=None):
    best = np.argsort(-joint(ubm, frames), axis=1)[:, :top]
    model, world = (np.take_along_axis(joint(ubm, frames, shift), best, axis=1) for shift in (offset, 0))
    return np.mean(logsumexp(model, axis=1) - logsumexp(world, axis=1))


def plain_factor(ubm, frames, subspace, offset=0):
    gamma = softmax(joint(ubm, frames), axis=1)
    residuals = (frames[:, None] - ubm.means) / np.sqrt(ubm.variances) - offset
    precision = np.eye(2) + np.einsum("tg,gdr,gds->rs", gamma, subspace.basis, subspace.basis)
    return np.linalg.solve(precision, np.einsum("tg,gdr,tgd->r", gamma, subspace.basis, residuals))


@given(st.integers(0, 99), st.integers(1, 70), st.sampled_from([1, 9, 300]), st.integers(1, 10))
def test_top_scoring_equals_a_plain_sum_over_the_best_gaussians(seed, gaussians, count, top):
    ubm, frames, offsets, _ = example(seed, gaussians, count)
    expected = [plain_ratio(ubm, frames, offsets[i], top) for i in (3, 0)]
    np.testing.assert_allclose(
        FrameScorer(ubm, top).ratio(frames, offsets, np.array([3, 0])), expected, atol=1e-5
    )


def test_keeping_all_gaussians_gives_the_full_ratio():
    ubm, frames, offsets, _ = example(frames=5000, models=20)
    expected = [plain_ratio(ubm, frames, offset) for offset in offsets]
    np.testing.assert_allclose(
        FrameScorer(ubm, 12).ratio(frames, offsets, np.arange(20)), expected, atol=1e-5
    )


def test_wild_frames_neither_overflow_nor_underflow():
    ubm, frames, offsets, _ = example()
    frames[[3, 40]] *= 1000
    expected = [plain_ratio(ubm, frames, offset, 5) for offset in offsets]
    np.testing.assert_allclose(FrameScorer(ubm, 5).ratio(frames, offsets, np.arange(4)), expected, atol=1e-4)


def test_hybrid_scores_the_compensated_frames():
    ubm, frames, offsets, subspace = example()
    shifts = np.sqrt(ubm.variances) * (subspace.basis @ plain_factor(ubm, frames, subspace))
    compensated = frames - softmax(joint(ubm, frames), axis=1) @ shifts
    scores = FrameScorer(ubm, 5).hybrid(
        frames, offsets, np.arange(4), subspace, session_statistics(ubm, frames)
    )
    np.testing.assert_allclose(scores, [plain_ratio(ubm, compensated, o, 5) for o in offsets], atol=1e-5)


def test_model_domain_estimates_x_for_each_trial():
    ubm, frames, offsets, subspace = example()

    def best(offset):
        x = plain_factor(ubm, frames, subspace, offset)
        return plain_ratio(ubm, frames, offset + subspace.basis @ x, 5) + norm.logpdf(x).sum() / len(frames)

    stats = session_statistics(ubm, frames)
    scores = FrameScorer(ubm, 5).model_domain(frames, offsets, np.array([2, 1]), subspace, stats)
    np.testing.assert_allclose(scores, [best(offsets[i]) - best(0) for i in (2, 1)], atol=1e-5)


def test_the_linear_score_is_the_slope_of_the_ratio_less_the_session_shift():
    ubm, frames, offsets, subspace = example()
    slope = (
        plain_ratio(ubm, frames, 1e-3 * offsets[0]) - plain_ratio(ubm, frames, -1e-3 * offsets[0])
    ) / 2e-3
    shares = softmax(joint(ubm, frames), axis=1).mean(axis=0)
    shift = np.einsum("g,gd,gdr,r", shares, offsets[0], subspace.basis, plain_factor(ubm, frames, subspace))
    vector = Method(subspace, None, 14, 1).tests(session_statistics(ubm, frames))[0]
    assert vector @ offsets[0].ravel() == pytest.approx(slope - shift, abs=1e-5)


@given(st.integers(0, 99))
def test_the_cosine_is_that_of_the_compensated_residuals(seed):
    ubm, frames, _, subspace = example(seed)
    sessions, vectors = (frames[:25], frames[25:]), []
    for own in sessions:
        gamma, shift = softmax(joint(ubm, own), axis=1), subspace.basis @ plain_factor(ubm, own, subspace)
        residuals = (own[:, None] - ubm.means) / np.sqrt(ubm.variances) - shift
        vectors.append(np.einsum("tg,tgd,g->gd", gamma, residuals, (14 + gamma.sum(axis=0)) ** -0.5).ravel())
    method = Method(subspace, None, 14, 1, by_cosine=True)
    enrolment, test = (session_statistics(ubm, own) for own in sessions)
    score = method.models(enrolment, np.array([1]))[0] @ method.tests(test)[0]
    assert score == pytest.approx(1 - cosine(*vectors), abs=1e-4)
