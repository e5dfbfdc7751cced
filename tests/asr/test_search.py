"""Forward-backward and the decoders against the enumeration of every path of a tiny model."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from pyfa.asr import baum_welch, viterbi
from pyfa.asr.alignment import align, path_through
from pyfa.asr.baum_welch import Block, Pruning, accumulate_aligned
from pyfa.asr.grammar import Language
from pyfa.asr.graph import SILENCE
from pyfa.asr.hmm import Hmm
from pyfa.asr.language_model import estimate_bigram, free_loop
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.gmm import DiagGmm

EXACT = Pruning(np.inf, 0.0)
LEXICON = make_lexicon([("a", "p q"), ("a", "r"), ("b", "q"), ("c", "r p")], states_per_phone=1)
LOOP = Language(LEXICON, free_loop(3), 0.3)
BIGRAM = Language(LEXICON, estimate_bigram([[0, 1], [0, 1, 1], [1]], 3), 0.3)
seeds = st.integers(0, 10_000)


def transcript_graph(language, words):
    return language.transcript_graphs([words])[0]


def accumulate(hmm, utterances, pruning):
    ((name, frames, graph),) = utterances
    block = Block([name], frames, np.array([0, len(frames)]), graph, np.array([0, len(graph.states)]))
    return baum_welch.accumulate(hmm, block, pruning)


def random_hmm(rng, gaussians, stranded, states=LEXICON.state_count, dimension=2, spread=1.0):
    shape = (states, gaussians, dimension)
    weights = rng.dirichlet(np.ones(gaussians), states)
    gmm = DiagGmm(weights, spread * rng.normal(size=shape), rng.uniform(0.5, 2, shape))
    mtms = rng.dirichlet(np.ones(gaussians), (states, 2, gaussians)) if stranded else None
    return Hmm(gmm, rng.uniform(0.2, 0.8, states), mtms)


def log_densities(hmm, frames):
    """(T, S, M), without weights."""
    return norm.logpdf(frames[:, None, None], hmm.gmm.means, np.sqrt(hmm.gmm.variances)).sum(axis=-1)


def paths(graph, hmm, length):
    """Yield (states, whether each frame entered its node anew, words, log probability) for every path."""

    def leave(node, states, entered, words, score):
        for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
            target, after = node + graph.jumps[arc], score + graph.log_probs[arc]
            if target == len(graph.states) - 1 and len(states) == length:
                yield states, entered, words, after
            elif graph.states[target] < 0:
                yield from leave(target, states, entered, words, after)
            elif len(states) < length:
                said = words + [graph.words[target]] * int(graph.words[target] >= 0)
                yield from emit(target, states, [*entered, True], said, after)

    def emit(node, states, entered, words, score):
        states, loop = [*states, graph.states[node]], hmm.loops[graph.states[node]]
        if len(states) < length:
            yield from emit(node, states, [*entered, False], words, score + np.log(loop))
        yield from leave(node, states, entered, words, score + np.log(1 - loop))

    return leave(0, [], [], [], 0.0)


def component_paths(hmm, densities, states, entered):
    """Every sequence of Gaussians along one path, (M^T, T), and its log probability with the frames."""
    states, moves = np.array(states), np.array(entered[1:], int)
    sequences = np.array(list(itertools.product(range(hmm.gmm.gaussians), repeat=len(states))))
    scores = densities[np.arange(len(states)), states, sequences].sum(axis=1)
    if hmm.mtms is None:
        return sequences, scores + np.log(hmm.gmm.weights[states, sequences]).sum(axis=1)
    steps = hmm.mtms[states[:-1], moves, sequences[:, :-1], sequences[:, 1:]]
    return sequences, scores + np.log(steps).sum(axis=1) - np.log(hmm.gmm.gaussians)


@pytest.mark.parametrize("stranded", [False, True])
@pytest.mark.parametrize(
    ("words", "length", "gaussians"),
    [([], 1, 2), ([], 3, 3), ([1, 1], 5, 2), ([0, 2], 5, 3), ([0], 3, 17), ([1], 2, 33), ([0, 1], 6, 1)],
)
def test_expected_counts_are_sums_over_all_paths(words, length, gaussians, stranded):
    rng = np.random.default_rng(length)
    hmm, frames = random_hmm(rng, gaussians, stranded), rng.normal(size=(length, 2))
    graph, densities = transcript_graph(LOOP, words), log_densities(hmm, frames)
    gamma, moves = np.zeros(densities.shape), np.zeros((4, 2))
    pairs = np.zeros((4, 2, gaussians, gaussians))
    for states, entered, said, score in paths(graph, hmm, length):
        assert said == words
        sequences, scores = component_paths(hmm, densities, states, entered)
        mass = np.exp(score + scores)
        for t, (state, move) in enumerate(zip(states, [*entered[1:], True], strict=True)):
            np.add.at(gamma[t, state], sequences[:, t], mass)
            moves[state, int(move)] += mass.sum()
            if t + 1 < length:
                np.add.at(pairs[state, int(move)], (sequences[:, t], sequences[:, t + 1]), mass)
    total = gamma[0].sum()

    stats = accumulate(hmm, [("u", frames, graph)], EXACT)

    assert stats.gmm.log_likelihood == pytest.approx(np.log(total), abs=1e-4)
    assert stats.gmm.counts == pytest.approx(gamma.sum(axis=0) / total, abs=2e-5)
    assert stats.gmm.sums == pytest.approx(np.einsum("tsm,td->smd", gamma, frames) / total, abs=5e-5)
    assert stats.gmm.squares == pytest.approx(np.einsum("tsm,td->smd", gamma, frames**2) / total, abs=1e-4)
    assert stats.moves == pytest.approx(moves / total, abs=5e-5)
    if stranded:
        assert stats.mtms == pytest.approx(pairs / total, abs=2e-5)


@pytest.mark.parametrize("words", [[], [1], [0, 2, 0]])
def test_a_transcript_graph_shares_out_all_its_probability(words):
    graph = transcript_graph(LOOP, words)
    mass = np.zeros(len(graph.states))
    mass[0] = 1
    for arc, target in enumerate(graph.targets):
        mass[target] += mass[target - graph.jumps[arc]] * np.exp(graph.log_probs[arc])
    assert mass[-1] == pytest.approx(1)


@pytest.mark.parametrize("language", [LOOP, BIGRAM])
@pytest.mark.parametrize("seed", range(4))
def test_the_plain_decoder_finds_the_best_of_all_paths(language, seed):
    rng = np.random.default_rng(seed)
    hmm, frames = random_hmm(rng, 3, False, spread=2), 2 * rng.normal(size=(4, 2))
    emissions = logsumexp(log_densities(hmm, frames), b=hmm.gmm.weights, axis=-1)
    graph, weight, penalty = language.decoding_graph, 0.5, seed - 2.0
    score, states, words = max(
        (score - penalty * len(words) + emissions[range(4), states].sum(), states, words)
        for states, _, words, score in paths(graph._replace(log_probs=weight * graph.log_probs), hmm, 4)
    )

    (path,) = Decoder(hmm).decode(frames, [weighted_search(graph, weight, penalty, np.inf)])

    assert path.score == pytest.approx(score, abs=1e-4)
    assert path.alignment.tolist() == states
    assert path.words[:, 0].tolist() == words


@pytest.mark.parametrize("seed", range(8))
def test_the_stranded_decoder_scores_its_path_by_the_sum_over_gaussians(seed):
    rng = np.random.default_rng(seed)
    hmm, frames = random_hmm(rng, 3, True, spread=2), 2 * rng.normal(size=(4, 2))
    densities, scores = log_densities(hmm, frames), {}
    for states, entered, words, score in paths(LOOP.decoding_graph, hmm, 4):
        total = score + logsumexp(component_paths(hmm, densities, states, entered)[1])
        key = tuple(states), tuple(np.flatnonzero(entered)), tuple(words)
        scores[key] = max(total, scores.get(key, -np.inf))

    (path,) = Decoder(hmm).decode(frames, [Search(LOOP.decoding_graph, np.inf)])

    found = scores[tuple(path.alignment), tuple(path.bounds[:-1]), tuple(path.words[:, 0])]
    assert path.score == pytest.approx(found, abs=1e-4)
    assert found > max(scores.values()) - 1


def test_the_bigram_graph_gives_each_sentence_its_witten_bell_probability():
    # Counts: <s> a 2, <s> b 1, a b 2, b b 1, b </s> 3. Unigrams with one added: 3, 5, 1, 4 of 13.
    start_a, a_b, b_end = (2 + 2 * 3 / 13) / 5, (2 + 5 / 13) / 3, (3 + 2 * 4 / 13) / 6
    start_c, c_end = 2 / 5 * 1 / 13, 4 / 13
    hmm = replace(random_hmm(np.random.default_rng(0), 1, False), loops=np.full(4, 0.5))
    best = {}
    for states, entered, words, score in paths(BIGRAM.decoding_graph, hmm, 2):
        if all(entered) and 0 not in states:
            best[tuple(words)] = max(np.exp(score) / 0.5**2, best.get(tuple(words), 0))
    assert best[0, 1] == pytest.approx(start_a / 2 * a_b * b_end * 0.7**3)  # "a" has two pronunciations
    assert best[(2,)] == pytest.approx(start_c * c_end * 0.7**2)


def long_utterance(rng, stranded):
    """Frames drawn along a known path, long enough for many blocks and for a beam to matter."""
    hmm = random_hmm(rng, 5, stranded, dimension=13)
    words = rng.integers(3, size=12).tolist()
    states = np.repeat([s for word in words for s in [*LEXICON.pronunciations[word][0], 0]], 7)
    means = hmm.gmm.means[states, rng.integers(5, size=len(states))]
    return hmm, means + rng.normal(size=means.shape), words, states


@given(seeds, st.booleans())
def test_pruned_statistics_are_close_to_exact_ones(seed, stranded):
    hmm, frames, words, _ = long_utterance(np.random.default_rng(seed), stranded)
    block = [("u", frames, transcript_graph(LOOP, words))]
    exact, pruned = accumulate(hmm, block, EXACT), accumulate(hmm, block, Pruning(60, 1e-4))
    assert exact.gmm.frames == pytest.approx(len(frames), rel=1e-4)
    assert exact.moves.sum() == pytest.approx(len(frames), rel=1e-4)
    assert pruned.gmm.log_likelihood == pytest.approx(exact.gmm.log_likelihood, abs=1e-3)
    assert np.abs(pruned.gmm.counts - exact.gmm.counts).sum() < 2e-4 * len(frames)
    assert np.abs(pruned.mtms - exact.mtms).sum() < 1e-4 * len(frames)


@given(seeds, st.booleans())
def test_windows_keep_a_pass_near_the_last_one_and_open_if_no_path_is_left(seed, stranded):
    hmm, frames, words, _ = long_utterance(np.random.default_rng(seed), stranded)
    block = Block(["u"], frames, np.array([0, len(frames)]), *LOOP.transcript_graphs([words]))
    exact, windows = baum_welch.accumulate(hmm, block, EXACT), baum_welch.open_windows(block)
    for shift in 0, 0, 1, len(frames):
        windows += shift
        stats = baum_welch.accumulate(hmm, block, EXACT, windows=windows)
        assert np.abs(stats.gmm.counts - exact.gmm.counts).sum() < 1e-5 * len(frames)
    assert np.maximum(np.diff(windows), 0).mean() < len(frames) / 3
    windows = baum_welch.open_windows(block)
    windows[block.graphs.words == SILENCE] = 0, -1
    assert baum_welch.accumulate(hmm, block, EXACT, windows=windows).gmm.counts[0].sum() == 0


@given(seeds, st.booleans())
def test_a_beam_leaves_the_best_path_alone(seed, stranded):
    hmm, frames, _, _ = long_utterance(np.random.default_rng(seed), stranded)
    exact, pruned = Decoder(hmm).decode(
        frames, [Search(BIGRAM.decoding_graph, beam) for beam in (np.inf, 40)]
    )
    assert pruned.score == pytest.approx(exact.score)
    assert np.array_equal(pruned.words, exact.words)


def test_forward_over_many_blocks_matches_a_dense_recursion():
    hmm, frames, _, _ = long_utterance(np.random.default_rng(0), stranded=True)
    densities = log_densities(hmm, frames)[:, 0]
    alpha = densities[0] - np.log(5)
    for row in densities[1:]:
        alpha = row + logsumexp(alpha[:, None] + np.log(hmm.loops[0] * hmm.mtms[0, 0]), axis=0)
    stats = accumulate(hmm, [("u", frames, transcript_graph(LOOP, []))], EXACT)
    assert stats.gmm.log_likelihood == pytest.approx(
        logsumexp(alpha) + np.log(0.3 * (1 - hmm.loops[0])), abs=0.01
    )


@pytest.mark.parametrize("stranded", [False, True])
def test_a_beam_that_loses_every_ending_is_widened(stranded):
    hmm, frames, words, _ = long_utterance(np.random.default_rng(1), stranded)
    graph = transcript_graph(LOOP, words * 6)  # far more words than were said
    exact = accumulate(hmm, [("u", frames, graph)], EXACT)
    narrow = accumulate(hmm, [("u", frames, graph)], Pruning(0.01, 0))
    assert (narrow.failed, narrow.gmm.log_likelihood) == ((), exact.gmm.log_likelihood)
    (path,) = Decoder(hmm).decode(frames, [Search(graph, 0.01)])
    assert path.words[:, 0].tolist() == words * 6


@pytest.mark.parametrize("stranded", [False, True])
def test_more_words_than_frames_have_no_path(stranded):
    rng = np.random.default_rng(0)
    hmm, frames, graph = random_hmm(rng, 2, stranded), rng.normal(size=(3, 2)), transcript_graph(LOOP, [2, 2])
    stats = accumulate(hmm, [("short", frames, graph)], Pruning(100, 0))
    assert (stats.failed, stats.gmm.frames, stats.gmm.log_likelihood) == (("short",), 0, 0)
    (path,) = Decoder(hmm).decode(frames, [Search(graph, 100)])
    assert (path.score, len(path.words), len(path.alignment)) == (-np.inf, 0, 0)


def test_aligned_statistics_match_the_plain_formula():
    hmm, frames, _, states = long_utterance(np.random.default_rng(2), stranded=False)
    joint = (log_densities(hmm, frames) + np.log(hmm.gmm.weights))[np.arange(len(frames)), states]
    sums = np.zeros(hmm.gmm.means.shape)
    np.add.at(sums, states, softmax(joint, axis=1)[:, :, None] * frames[:, None])
    stats = accumulate_aligned(hmm.gmm, frames, states, 0.0).unpacked()
    assert stats.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum(), abs=0.01)
    assert stats.sums == pytest.approx(sums, abs=1e-3)


@pytest.mark.parametrize("stranded", [False, True])
def test_dropping_dead_history_leaves_the_path_alone(stranded, monkeypatch):
    hmm, frames, _, _ = long_utterance(np.random.default_rng(3), stranded)
    search = Search(BIGRAM.decoding_graph, np.inf)
    (roomy,) = Decoder(hmm).decode(frames, [search])
    monkeypatch.setattr(viterbi, "_VISITS_A_NODE", 0)
    monkeypatch.setattr(viterbi, "_LEAST_VISITS", 150)
    (tight,) = Decoder(hmm).decode(frames, [search])
    assert (tight.score, tight.alignment.tolist()) == (roomy.score, roomy.alignment.tolist())
    monkeypatch.setattr(viterbi, "_LEAST_VISITS", 20)
    with pytest.raises(MemoryError):
        list(Decoder(hmm).decode(frames, [search]))


@given(seeds, st.booleans())
def test_a_block_aligns_as_its_utterances_do_alone(seed, stranded):
    hmm, frames, words, _ = long_utterance(np.random.default_rng(seed), stranded)
    bounds, transcripts = np.array([0, 40, 42, len(frames)]), [words[:2], words, words[3:]]
    block = Block("abc", frames, bounds, *LOOP.transcript_graphs(transcripts))
    found = np.split(align(hmm, block, 50), bounds[1:-1])
    assert found[1].tolist() == [-1, -1]
    for u in (0, 2):
        search = Search(transcript_graph(LOOP, transcripts[u]), 50)
        (path,) = Decoder(hmm).decode(frames[bounds[u] : bounds[u + 1]], [search])
        assert block.graphs.states[found[u]].tolist() == path.alignment.tolist()
        assert path_through(block.graphs, found[u])[0].words.tolist() == path.words.tolist()
