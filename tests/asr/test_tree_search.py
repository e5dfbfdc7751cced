"""The large-vocabulary decoder, against a search of every sentence, each aligned on its own."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.asr import tree_decoder
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.asr.tree_growing import EventStats, Limits, grow_tree
from pyfa.asr.tying import ALONE, FIRST, INSIDE, LAST
from pyfa.gmm import DiagGmm

ENTRIES = [("a", "P"), ("b", "P AH1"), ("b", "R"), ("c", "P AH0 R"), ("d", "P AH1"), ("e", "AH1 R")]
PAUSE = 0.3


def random_tying(rng, lexicon):
    count, n = len(lexicon.phones), lexicon.states_per_phone
    events = np.array(
        list(itertools.product(range(count), range(count), range(4), range(2), range(count), range(n)))
    )
    means = rng.normal(0, 1, (len(events), 1))
    stats = EventStats.of(events, np.column_stack([np.ones(len(events)), means, means**2 + 0.01]))
    return grow_tree(stats, count, n, [0], Limits(count * n + 25, 1, 0.0, np.array([0.001])))


def random_case(seed, order, has_context, n=1):
    rng, lexicon = np.random.default_rng(seed), make_lexicon(ENTRIES, n)
    text = [rng.choice(lexicon.words, rng.integers(1, 5)).tolist() for _ in range(12)]
    tying = random_tying(rng, lexicon) if has_context else None
    language = Language(lexicon, estimate_ngrams(text, order, lexicon.words), PAUSE, tying)
    states = len(language.states.roots)
    gmm = DiagGmm(
        rng.dirichlet([1, 1], states), rng.normal(0, 2, (states, 2, 2)), rng.uniform(0.5, 2, (states, 2, 2))
    )
    return rng, language, Hmm(gmm, rng.uniform(0.2, 0.8, states))


def state_sequences(language, words):
    """Every way to say them, with its log probability of pauses. Contexts are worked out here."""
    ids = {phone: index for index, phone in enumerate(language.lexicon.phones)}
    for spelt in itertools.product(
        *([phones.split() for own, phones in ENTRIES if own == word] for word in words)
    ):
        for pauses in itertools.product([False, True], repeat=len(words) + 1):
            units = [(0, 0, 0)] * pauses[0]
            for phones, pause in zip(spelt, pauses[1:], strict=True):
                places = [ALONE] if len(phones) == 1 else [FIRST, *[INSIDE] * (len(phones) - 2), LAST]
                units += [
                    (ids[p.rstrip("01")], at, int(p[-1]) if p[-1].isdigit() else 3)
                    for p, at in zip(phones, places, strict=True)
                ]
                units += [(0, 0, 0)] * pause
            around = [0, *(unit[0] for unit in units), 0]
            contexts = [
                (around[i], around[i + 2], place, stress, phone)
                for i, (phone, place, stress) in enumerate(units)
            ]
            if units:
                yield (
                    language.states.states(np.array(contexts)).ravel(),
                    sum(math.log(PAUSE if own else 1 - PAUSE) for own in pauses),
                )


def log_densities(hmm, frames):
    gmm = hmm.gmm
    logs = -0.5 * (
        (frames[:, None, None] - gmm.means) ** 2 / gmm.variances + np.log(2 * np.pi * gmm.variances)
    ).sum(-1)
    return np.log((gmm.weights * np.exp(logs)).sum(-1))


def viterbi(hmm, densities, states, combine=np.maximum):
    stay, leave = np.log(hmm.loops[states]), np.log1p(-hmm.loops[states])
    scores = np.append(densities[0, states[0]], np.full(len(states) - 1, -np.inf))
    for row in densities[1:]:
        scores = combine(scores + stay, np.append(-np.inf, (scores + leave)[:-1])) + row[states]
    return scores[-1] + leave[-1]


def sentence_scores(language, hmm, frames, weight, penalty):
    densities, longest = log_densities(hmm, frames), len(frames) // language.lexicon.states_per_phone
    found = {}
    for words in (
        own for size in range(longest + 1) for own in itertools.product(language.lexicon.words, repeat=size)
    ):
        ways = [own for own in state_sequences(language, words) if len(own[0]) <= len(frames)]
        best = max(
            (viterbi(hmm, densities, states) + weight * pauses for states, pauses in ways), default=-np.inf
        )
        found[words] = best + weight * language.ngrams.log_prob(words) - penalty * len(words)
    return found


def best_of(decoder, language, hmm, frames, weight, penalty):
    lattice = decoder.decode(hmm, frames)
    score = lattice.gains(weight, penalty)[lattice.best_paths([(weight, penalty)])[0]].sum() + decoder.offset
    return (
        lattice,
        tuple(language.lexicon.words[word] for word in lattice.words(weight, penalty)[:, 0]),
        score,
    )


@pytest.mark.parametrize("has_context", [False, True])
@pytest.mark.parametrize(("order", "n", "length"), [(1, 1, 3), (2, 2, 7), (3, 1, 3), (3, 3, 11), (4, 2, 7)])
def test_the_best_sentence_and_its_score_are_those_of_an_exhaustive_search(order, n, length, has_context):
    for seed in range(3):
        rng, language, hmm = random_case(seed, order, has_context, n)
        frames = rng.normal(0, 2, (length, 2))
        decoder = TreeDecoder(language, TreeSearch(1.5, -1.0, 1e4, 1e4, 5000))
        scores = sentence_scores(language, hmm, frames, 1.5, -1.0)
        _, words, score = best_of(decoder, language, hmm, frames, 1.5, -1.0)
        assert score == pytest.approx(max(scores.values()), abs=2e-3)
        assert scores[words] == pytest.approx(score, abs=2e-3)


@given(st.integers(0, 10_000), st.floats(0, 4), st.floats(-3, 3))
def test_a_lattice_gives_true_scores_under_other_costs(seed, weight, penalty):
    _, language, hmm = random_case(seed % 5, 3, True, 2)
    frames = np.random.default_rng(seed).normal(0, 2, (12, 2))
    decoder = TreeDecoder(language, TreeSearch(1.5, 0, 40, 20, 200))
    lattice, words, score = best_of(decoder, language, hmm, frames, weight, penalty)
    densities = log_densities(hmm, frames)
    best = max(
        viterbi(hmm, densities, states) + weight * pauses
        for states, pauses in state_sequences(language, words)
    )
    assert score <= best + weight * language.ngrams.log_prob(words) - penalty * len(words) + 2e-3
    edges, posteriors = lattice.edges, lattice.posteriors(weight, penalty)
    for t in range(len(frames)):
        assert posteriors[(edges["start"] <= t) & (t < edges["end"])].sum() == pytest.approx(1, abs=1e-4)
    assert (((confidences := lattice.confidences(weight, penalty)) > 0) & (confidences <= 1)).all()


@pytest.mark.parametrize("has_context", [False, True])
def test_a_transcripts_graph_holds_every_way_to_say_it_once(has_context):
    from pyfa.asr.baum_welch import Block, Pruning, accumulate

    rng, language, hmm = random_case(0, 1, has_context, 2)
    frames = rng.normal(0, 2, (20, 2))
    for words in [], ["b"], ["b", "a", "b"], ["c", "b", "b", "e"]:
        ways = state_sequences(language, words)
        expected = np.logaddexp.reduce(
            [viterbi(hmm, log_densities(hmm, frames), own, np.logaddexp) + log for own, log in ways]
        )
        graphs = language.transcript_graphs([[language.lexicon.word_ids[word] for word in words]])
        stats = accumulate(hmm, Block(["u"], frames, np.array([0, 20]), *graphs), Pruning(np.inf, 0))
        assert stats.gmm.log_likelihood == pytest.approx(expected - words.count("b") * math.log(2), abs=2e-3)


def test_a_stranded_model_whose_rows_are_its_weights_scores_as_the_plain_one():
    rng, language, hmm = random_case(1, 3, True, 2)
    even = replace(hmm, gmm=replace(hmm.gmm, weights=np.full_like(hmm.gmm.weights, 0.5)))
    stranded = replace(even, mtms=np.full((len(hmm.loops), 2, 2, 2), 0.5))
    frames, search = rng.normal(0, 2, (40, 2)), TreeSearch(1.5, 0, 60, 10, 500)
    plain, other = (
        best_of(TreeDecoder(language, search), language, own, frames, 1.5, 0) for own in (even, stranded)
    )
    assert other[1:] == (plain[1], pytest.approx(plain[2], abs=0.01))


def test_a_stranded_search_scores_as_the_search_over_graphs():
    from pyfa.asr.viterbi import Decoder, Search

    rng, language, hmm = random_case(2, 1, False, 2)
    language = Language(
        make_lexicon([("c", "P AH0 R")], 2, language.lexicon.phones), estimate_ngrams([["c"]], 1), PAUSE
    )
    hmm, frames = replace(hmm, mtms=rng.dirichlet([1, 1], (len(hmm.loops), 2, 2))), rng.normal(0, 2, (7, 2))
    _, words, score = best_of(
        TreeDecoder(language, TreeSearch(1, -500, 1e4, 1, 500)), language, hmm, frames, 1, -500
    )
    (path,) = Decoder(hmm).decode(frames, [Search(language.transcript_graphs([[0]])[0], np.inf)])
    assert (words, score - 500) == (
        ("c",),
        pytest.approx(path.score + language.ngrams.log_prob(words), abs=0.01),
    )


def test_running_out_of_room_changes_nothing(monkeypatch):
    rng, language, hmm = random_case(3, 3, True, 2)
    frames, search = rng.normal(0, 2, (300, 2)), TreeSearch(1.5, 0, 30, 10, 50)
    roomy = best_of(TreeDecoder(language, search), language, hmm, frames, 1.5, 0)
    monkeypatch.setattr(tree_decoder, "_TWIGS", 4)
    monkeypatch.setattr(tree_decoder, "_WORD_ENDS", 4)
    assert best_of(TreeDecoder(language, search), language, hmm, frames, 1.5, 0)[1:] == roomy[1:]
