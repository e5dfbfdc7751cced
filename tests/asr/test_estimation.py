"""Updates, adaptation and classes, on data drawn from known models."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from pyfa.asr import baum_welch, classes
from pyfa.asr.adaptation import mllr, regression_tree
from pyfa.asr.baum_welch import Block, Pruning
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm, flat_start, update
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import make_lexicon, own_phones
from pyfa.asr.models import AcousticModel, collapse, concatenate_classes, update_class_weights
from pyfa.asr.stranded import mean_matrices, start_from_weights, uniform_start
from pyfa.asr.tuning import best_setting
from pyfa.gmm import DiagGmm, Floors, GmmStats, split

EXACT, FLOORS = Pruning(np.inf, 0.0), Floors(0.01)
LANGUAGE = Language(make_lexicon([("a", "p"), ("b", "q")], states_per_phone=2), free_loop(2), 0.5)


def random_gmm(rng, shape, spread=3.0):
    weights = rng.dirichlet(np.full(shape[-2], 5.0), shape[:-2])
    return DiagGmm(weights, spread * rng.normal(size=shape), rng.uniform(0.5, 1.5, shape))


def stacked(utterances):
    return np.vstack(utterances or [[]]), np.cumsum([0, *map(len, utterances)])


def accumulate(hmm, utterances, pruning):
    ids, frames, words = ([utterance[part] for utterance in utterances] for part in range(3))
    return baum_welch.accumulate(
        hmm, Block(ids, *stacked(frames), *LANGUAGE.transcript_graphs(words)), pruning
    )


def draw(hmm, rng, utterances):
    """Three words each, with no silence."""
    block = []
    for number in range(utterances):
        words, frames, gaussian = rng.integers(2, size=3).tolist(), [], rng.integers(hmm.gmm.gaussians)
        for state in (state for word in words for state in LANGUAGE.lexicon.pronunciations[word][0]):
            for leaves in [0] * (rng.geometric(1 - hmm.loops[state]) - 1) + [1]:
                frames.append(
                    rng.normal(hmm.gmm.means[state, gaussian], hmm.gmm.variances[state, gaussian] ** 0.5)
                )
                gaussian = rng.choice(hmm.gmm.gaussians, p=hmm.mtms[state, leaves, gaussian])
        block.append((str(number), np.array(frames), words))
    return block


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    hmm = Hmm(random_gmm(rng, (6, 3, 6)), rng.uniform(0.5, 0.7, 6), rng.dirichlet(np.ones(3), (6, 2, 3)))
    return hmm, draw(hmm, rng, 600)


def test_planted_matrices_and_loops_are_recovered(planted):
    truth, block = planted
    counts = uniform_start(6, 3)
    hmm = Hmm(truth.gmm, np.full(6, 0.9), counts.matrices(0))
    for _ in range(3):
        stats = accumulate(hmm, block, EXACT)
        hmm = replace(update(hmm, stats, FLOORS), mtms=replace(counts, counts=stats.mtms).matrices(0))
    assert np.abs(hmm.mtms - truth.mtms)[2:].mean() < 0.02
    assert np.abs(hmm.mtms - truth.mtms)[2:].max() < 0.1
    assert hmm.loops[2:] == pytest.approx(truth.loops[2:], abs=0.03)


@pytest.mark.parametrize("stranded", [False, True])
def test_the_likelihood_never_falls(planted, stranded):
    block, counts, history = planted[1][:100], uniform_start(6, 4), []
    hmm = flat_start(6, np.zeros(6), np.full(6, 9.0), [])
    hmm = Hmm(split(hmm.gmm, 4, np.random.default_rng(0)), hmm.loops, counts.prior if stranded else None)
    for _ in range(10):
        stats = accumulate(hmm, block, EXACT)
        history.append(stats.gmm.log_likelihood)
        hmm = update(hmm, stats, FLOORS)
        if stranded:
            hmm = replace(hmm, mtms=replace(counts, counts=stats.mtms).matrices(0))
    assert all(after > before - 0.01 for before, after in pairwise(history))
    assert history[-1] > history[0] + 1000


def test_statistics_of_two_blocks_add_up_to_those_of_both(planted):
    hmm, block = planted
    whole, parts = (
        accumulate(hmm, block[:20], EXACT),
        [accumulate(hmm, b, EXACT) for b in (block[:7], [], block[7:20])],
    )
    total = parts[0] + parts[1] + parts[2]
    assert total.gmm.log_likelihood == pytest.approx(whole.gmm.log_likelihood)
    assert total.gmm.sums == pytest.approx(whole.gmm.sums, abs=1e-3)
    assert total.mtms == pytest.approx(whole.mtms, abs=1e-4)


def test_a_new_sgmm_scores_as_its_plain_model_when_phones_begin_with_uniform_weights(planted):
    truth, block = planted
    weights = truth.gmm.weights.copy()
    weights[::2] = 1 / 3
    plain = Hmm(replace(truth.gmm, weights=weights), truth.loops)
    stranded = replace(plain, mtms=start_from_weights(weights, LANGUAGE.states.ends_phone).matrices(10))
    ours, theirs = (accumulate(hmm, block[:20], EXACT).gmm for hmm in (stranded, plain))
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=0.01)
    assert ours.counts == pytest.approx(theirs.counts, abs=1e-3)


def test_smoothing_adds_frames_of_the_prior_to_each_row():
    start = uniform_start(1, 2)
    start.counts[0, 0, 0] = 3, 1
    assert start.matrices(0)[0, 0] == pytest.approx(np.array([[0.75, 0.25], [0.5, 0.5]]))
    assert start.matrices(4)[0, 0, 0] == pytest.approx([5 / 8, 3 / 8])
    assert mean_matrices(np.concatenate([start.counts, start.counts[..., ::-1] / 4]))[0, 0] == pytest.approx(
        [0.65, 0.35]
    )


@pytest.mark.parametrize("stranded", [False, True])
def test_32_gaussians_on_20_frames_with_unseen_states_stay_finite(stranded):
    rng, counts = np.random.default_rng(0), uniform_start(6, 32)
    block = [("u", rng.normal(size=(20, 39)), [0])]
    start = flat_start(6, np.zeros(39), np.ones(39), [0, 1])
    hmm = first = Hmm(split(start.gmm, 32, rng), start.loops, counts.prior if stranded else None)
    for _ in range(8):
        stats = accumulate(hmm, block, Pruning(100, 1e-4))
        hmm = update(hmm, stats, Floors(0.01, count=0))
        if stranded:
            hmm = replace(hmm, mtms=replace(counts, counts=stats.mtms).matrices(0))
        assert np.isfinite(stats.gmm.log_likelihood)
        assert stats.gmm.frames == pytest.approx(20, abs=0.1)
    assert np.array_equal(hmm.gmm.means[4:], first.gmm.means[4:])


def moved_stats(gmm, means, frames):
    counts = np.broadcast_to(np.reshape(frames, (-1, 1)), gmm.weights.shape).astype(float)
    return GmmStats(counts, counts[..., None] * means, counts[..., None] * (means**2 + gmm.variances))


def test_a_planted_transform_is_recovered_even_for_states_that_were_not_seen():
    rng = np.random.default_rng(0)
    gmm = random_gmm(rng, (12, 4, 3))
    truth = gmm.means @ (np.eye(3) + 0.3 * rng.normal(size=(3, 3))) + rng.normal(size=3)
    stats = moved_stats(gmm, truth, [0, 0, 0] + [10] * 6 + [0, 0, 0])
    tree = regression_tree(gmm, [0, 1, 2], depth=2)
    assert mllr(gmm, stats, tree, min_frames=200).means == pytest.approx(truth, abs=1e-3)
    assert np.array_equal(mllr(gmm, stats, tree, min_frames=241).means, gmm.means)


def test_regression_classes_get_their_own_transforms_only_with_enough_data():
    rng = np.random.default_rng(1)
    gmm = random_gmm(rng, (9, 6, 2), spread=1)
    gmm.means[1:5] += 10
    tree = regression_tree(gmm, [0], depth=1)
    assert sorted(node.tolist() for node in tree[-2:]) == [[1, 2, 3, 4], [5, 6, 7, 8]]
    truth = gmm.means * np.array([1] + [1.2] * 4 + [-1] * 4)[:, None, None]
    stats = moved_stats(gmm, truth, 10)
    assert mllr(gmm, stats, tree, min_frames=240).means[1:] == pytest.approx(truth[1:], abs=1e-2)

    # Backed off to the node of all speech, it is the weighted least-squares fit.
    old, scale = gmm.means[1:].reshape(-1, 2), gmm.variances[1:, :, 0].reshape(-1, 1) ** -0.5
    extended = np.column_stack([np.ones(len(old)), old])
    fit = np.linalg.lstsq(extended * scale, truth[1:, :, 0].ravel() * scale[:, 0])[0]
    assert mllr(gmm, stats, tree, min_frames=241).means[1:, :, 0].ravel() == pytest.approx(
        extended @ fit, abs=1e-3
    )


def test_an_utterance_goes_to_its_likeliest_class():
    rng = np.random.default_rng(0)
    gmms, utterances = random_gmm(rng, (5, 20, 3), spread=1), [rng.normal(size=(n, 3)) for n in range(1, 40)]
    densities = (
        norm.logpdf(u[:, None, None], gmms.means, gmms.variances**0.5).sum(axis=-1) for u in utterances
    )
    expected = [logsumexp(d, b=gmms.weights, axis=-1).sum(axis=0).argmax() for d in densities]
    stats = classes.accumulate_classes(gmms, *stacked(utterances))
    assert stats.classes.tolist() == expected
    assert stats.gmm.counts.sum(axis=1) == pytest.approx(np.bincount(expected, range(1, 40), 5), abs=1e-3)


def test_dropping_classes_that_trail_seldom_changes_the_winner():
    rng = np.random.default_rng(0)
    root = random_gmm(rng, (8, 39))
    voices = root.means + 0.4 * rng.normal(size=(16, 8, 39))  # their frames' scores differ by about 3.5
    gmms = classes.stack([replace(root, means=means) for means in voices])
    blends = (voices[rng.integers(16, size=2)].mean(axis=0) for _ in range(1000))  # the hardest: near ties
    frames, bounds = stacked([rng.normal(means[rng.integers(8, size=150)]) for means in blends])
    exact, quick = (classes.classify(gmms, frames, bounds, *margin) for margin in ([np.inf], []))
    assert np.mean(quick != exact) <= 0.005
    assert np.mean(classes.classify(gmms, frames, bounds, 1.0) != exact) > 0.05


def test_the_principal_direction_parts_two_kinds_of_voice():
    rng = np.random.default_rng(0)
    gmm, shift = random_gmm(rng, (8, 10)), 0.4 * rng.normal(size=(8, 10))
    picks = rng.integers(8, size=(40, 60))
    utterances = [rng.normal((gmm.means + (-1) ** u * shift)[picks[u]]) for u in range(40)]
    vectors = np.array([classes.supervector(gmm, frames) for frames in utterances])
    direction = classes.principal_direction(vectors, classes.random_direction(gmm, rng))
    found = classes.classify(
        classes.stack(classes.nudged_pair(gmm, direction)), *stacked(utterances)
    ).tolist()
    assert found in ([0, 1] * 20, [1, 0] * 20)


def test_an_empty_class_is_refilled_from_the_largest():
    rng = np.random.default_rng(0)
    gmms = random_gmm(rng, (3, 2, 4), spread=20)
    utterances = [rng.normal(gmms.means[index, 0], size=(9, 4)) for index in [0] + [2] * 30]
    refilled = classes.refill(gmms, classes.classify(gmms, *stacked(utterances)), rng)
    found = classes.classify(refilled, *stacked(utterances))
    assert (found[0], set(found[1:])) == (0, {1, 2})


def test_class_weights_follow_equation_1():
    small = random_gmm(np.random.default_rng(0), (2, 1, 2, 1))
    prior = concatenate_classes(small)
    assert prior.means[0, :, 0].tolist() == small.means.ravel().tolist()
    assert prior.weights[0] == pytest.approx(small.weights.ravel() / 2)
    start = replace(AcousticModel.of(Hmm(prior, np.array([0.5]))), weights=np.stack([prior.weights] * 2))
    counts = np.array([[[6.0, 3, 1, 0]], [[0, 0, 0, 0]]])
    pooled = GmmStats(counts[0], 7 * counts[0, ..., None], 50 * counts[0, ..., None])
    model = update_class_weights(start, prior, counts, pooled, 10, Floors(0.01, 1e-9))
    assert model.weights[:, 0] == pytest.approx(np.array([[0.6, 0.3, 0.1, 0], prior.weights[0]]), abs=1e-8)
    assert model.means[0, 0, 0, 0] == pytest.approx((6 * 7 + 10 * prior.means[0, 0, 0]) / 16)


def test_collapsing_keeps_the_mean_and_variance():
    one = collapse(DiagGmm(np.array([0.25, 0.75]), np.array([[0.0], [4.0]]), np.array([[1.0], [2.0]])))
    assert (one.means.item(), one.variances.item()) == (3, 4.75)


@pytest.mark.parametrize(
    ("weight_sets", "gaussian_sets", "stranded", "printed"),
    [
        (1, 1, False, 2528),
        (4, 4, False, 10112),
        (8, 1, False, 2752),
        (32, 1, False, 3520),
        (1, 1, True, 4544),
    ],
)
def test_parameter_counts_are_the_papers(weight_sets, gaussian_sets, stranded, printed):
    means, mtms = np.ones((gaussian_sets, 2, 32, 39)), uniform_start(2, 32) if stranded else None
    assert (
        AcousticModel(np.ones((weight_sets, 2, 32)), means, means, np.ones(2), mtms).parameters_per_state
        == printed
    )


def test_each_word_gets_phones_of_its_own():
    lexicon = make_lexicon([(word, own_phones(word)) for word in ("ONE", "nine", "7", "Hello", "a")], 3)
    assert [len(states) // 3 for (states,) in lexicon.pronunciations] == [5, 3, 3, 2, 3]
    used = [state for (states,) in lexicon.pronunciations for state in states]
    assert sorted(used) == list(range(3, lexicon.state_count))


def test_tuning_prefers_a_broad_valley_to_a_lucky_point_and_the_default_in_a_tie():
    axis = [0, 10, 20, 30, 40, 50]
    assert best_setting(np.array([30, 9, 30, 11, 10, 12]), [axis], [0]) == [40]
    assert best_setting(np.zeros((6, 2), int), [axis, [1, 2]], [30, 2]) == [30, 2]
    assert best_setting(np.array([[5, 5, 5], [5, 4, 1]]), [[1, 2], [7, 8, 9]], [1, 7]) == [2, 9]
