"""The parts of alignment, on frames that are drawn from a known model and on signals with known changes."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from pyfa.asr.anchors import cuts_along, cuts_between
from pyfa.asr.boundaries import envelopes_of, refined
from pyfa.asr.emissions import Workspace
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.language_model import free_loop
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.pieces import sections_of
from pyfa.asr.placing import GENERAL, OTHER, Placer, worst_loss
from pyfa.asr.routes import route_of
from pyfa.gmm import DiagGmm

PHONES, DIMENSION = "abcdef", 12
LEXICON = make_lexicon([(a + b, f"{a} {b}") for a, b in itertools.permutations(PHONES, 2)], 2)
LANGUAGE = Language(LEXICON, free_loop(len(LEXICON.words)), 0.5)
MEANS = 2 * np.random.default_rng(0).normal(size=(LEXICON.state_count, DIMENSION))
HMM = Hmm(
    DiagGmm(np.ones((len(MEANS), 1)), MEANS[:, None], np.ones((len(MEANS), 1, DIMENSION))),
    np.full(len(MEANS), 0.8),
)


def say(words, rng):
    """Frames, with the true state and the position of the word of each."""
    states = [[0, 1], *(LEXICON.pronunciations[word][0] for word in words), [0, 1]]
    positions = np.repeat([-1, *range(len(words)), -1], list(map(len, states)))
    lengths = rng.integers(3, 8, len(positions))
    states = np.repeat(np.concatenate(states), lengths)
    return rng.normal(MEANS[states]).astype(np.float32), states, np.repeat(positions, lengths)


def follow(frames, words, lenient=False, general=()):
    graph, _ = LANGUAGE.transcript_graphs([list(words)])
    route = route_of(graph, np.isin(np.arange(len(words)), general), len(MEANS))
    hearing = Placer(HMM, LANGUAGE.states).hear(frames, np.zeros(len(frames), bool), -1.5, Workspace())
    return hearing.follow(route.with_exits() if lenient else route, np.inf)


@given(st.integers(0, 1000))
def test_a_frames_fit_is_its_density_over_the_backgrounds(seed):
    rng = np.random.default_rng(seed)
    frames, states, positions = say(words := rng.integers(30, size=5), rng)
    path = follow(frames, words)
    assert np.mean(path["state"] == states) > 0.98
    assert np.mean(path["word"] == positions) > 0.98
    densities = norm.logpdf(frames[:, None], MEANS).sum(axis=2)
    either = np.maximum(densities[:, :2].max(axis=1), logsumexp(densities[:, 2:], axis=1) - np.log(12))
    np.testing.assert_allclose(
        path["fit"], densities[np.arange(len(frames)), path["state"]] - either, atol=2e-3
    )
    losses = (
        sum(1 - path["fit"][first:end]) for first in range(len(path)) for end in range(first, first + 30)
    )
    assert worst_loss(path, 1.0) == pytest.approx(max(losses), abs=1e-3)


@given(st.integers(0, 1000))
def test_a_path_leaves_the_transcript_only_where_the_speech_does(seed):
    rng = np.random.default_rng(seed)
    words = rng.permutation(30)
    frames, _, positions = say(words[:22], rng)
    np.testing.assert_array_equal(follow(frames, words[:22], lenient=True), follow(frames, words[:22]))

    written = [*words[6:12], *words[22:], *words[12:22]]  # a preamble, and a passage that is not read
    path = follow(frames, written, lenient=True)
    wanted = np.where(positions < 6, -1, np.where(positions < 12, positions - 6, positions + 2))
    assert np.mean(path["word"] == wanted) > 0.9
    assert np.mean(path["state"][(positions >= 0) & (positions < 6)] == OTHER) > 0.8


def test_general_speech_takes_the_frames_of_its_word():
    frames, _, positions = say([0, 12, 29], np.random.default_rng(0))
    path = follow(frames, [0, 3, 29], general=[1])
    np.testing.assert_array_equal(path["state"] == GENERAL, positions == 1)


@given(st.integers(0, 1000))
def test_cuts_fall_between_the_right_words_whatever_else_is_heard(seed):
    rng = np.random.default_rng(seed)
    transcript = rng.integers(500, size=400)
    said = np.r_[0:150, 230:400]
    heard = np.concatenate(
        [rng.integers(500, size=40), np.where(rng.random(320) < 0.2, 999, transcript[said])]
    )
    starts = 40 * np.arange(len(heard))
    cuts = cuts_between(transcript.tolist(), np.column_stack([heard, starts, starts + 30]), 40 * len(heard))
    assert (cuts[0], cuts[-1]) == ((0, 0), (40 * len(heard), 400))
    assert len(cuts) > 12
    assert all(said[(frame + 5) // 40 - 40] == position for frame, position in cuts[1:-1])


@given(st.lists(st.tuples(st.integers(1, 3000), st.booleans()), min_size=1, max_size=20))
def test_cuts_along_a_path_keep_each_word_on_its_side(runs):
    lengths, are_words = np.array(runs).T
    words = np.repeat(np.where(are_words, np.cumsum(are_words) - 1, -1), lengths)
    cuts = cuts_along(words)
    assert np.diff([0, *(frame for frame, _ in cuts), len(words)]).max() <= 2000
    for frame, position in cuts:
        assert words[:frame].max() == position - 1


@pytest.mark.parametrize("length", [1, 2001, 9001, 40_000])
def test_sections_cover_a_recording_and_part_where_the_voice_changes(length):
    frames = np.random.default_rng(0).normal(size=(length, 13))
    frames[length // 3 :, 1:] += 1
    for middle in range(length // 3 % 700, length, 700):
        frames[max(middle - 15, 0) : middle + 15, 0] -= 9
    sections = sections_of(frames)
    assert [own[0] for own in sections] + [length] == [0] + [own[-1] for own in sections]
    assert all(own[-1] - own[0] <= 9000 and np.diff(own).max() <= 2000 for own in sections)
    assert all(frames[cut, 0] < -4 for own in sections for cut in own[1:-1])
    assert length < 9000 or min(abs(own[0] - length // 3) for own in sections) <= 1400


@pytest.mark.parametrize("rate", [8000, 22050])
@pytest.mark.parametrize("settling", [0.0001, 0.008])
@pytest.mark.parametrize("levels", [(100, 3000), (3000, 100)])
def test_a_boundary_moves_to_where_a_change_begins(rate, settling, levels):
    rng, times, errors = np.random.default_rng(0), np.arange(rate) / rate, []
    for truth in rng.uniform(0.48, 0.52, 20):
        level = levels[1] + (levels[0] - levels[1]) * np.exp(-np.maximum(times - truth, 0) / settling)
        edges = refined(np.array([0, 0.5, 1]), envelopes_of(level * rng.normal(size=rate), rate))
        errors.append(edges[1] - truth)
    assert np.abs(errors).mean() < 0.004  # the window reaches 5 ms to each side


@given(st.lists(st.integers(1, 12), min_size=1, max_size=30), st.integers(0, 100))
def test_refined_boundaries_keep_their_order(frames, seed):
    rng, edges = np.random.default_rng(seed), np.cumsum([0, *frames]) / 100
    samples = np.repeat(rng.choice([0, 10, 3000], sum(frames)), 80) * rng.normal(size=80 * sum(frames))
    moved = refined(edges, envelopes_of(samples, 8000))
    assert (moved[0], moved[-1]) == (0, edges[-1])
    assert (np.diff(moved) > 0).all()
    assert np.abs(moved - edges).max() <= 0.04
