"""Pronunciations and pauses: how they are counted, and what they add to a sentence's score."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from pyfa.asr.grammar import Language
from pyfa.asr.graph import SILENCE
from pyfa.asr.habits import Habits, count_habits
from pyfa.asr.hmm import Hmm
from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.gmm import DiagGmm

LEXICON = make_lexicon([("a", "P"), ("b", "Q R"), ("b", "S")], 1)
COUNTS = np.array([[10, 2, 6, 7, 1], [9, 8, 0, 2, 5], [1, 1, 0, 2, 0]], float)
HABITS = Habits(LEXICON.entry_words, LEXICON.entry_phones, COUNTS)


def test_silence_at_the_edge_of_an_utterance_is_no_pause():
    # "_ a _ b(Q R) a _" and then "b(S) a"
    places = np.array([SILENCE, 0, SILENCE, 1, 2, 0, SILENCE, 3, 0])
    found = count_habits(LEXICON, places, np.isin(np.arange(9), [0, 7]))
    assert found.tolist() == [[3, 0, 1, 2, 0], [1, 1, 0, 0, 1], [1, 1, 0, 0, 0]]


def test_they_serve_another_lexicon():
    other = make_lexicon([("B", "Q R"), ("B", "R"), ("B", "S"), ("c", "P"), ("c", "Q")], 1)
    pronunciations, pauses = HABITS.log_probs(other)
    assert np.exp(pronunciations) == pytest.approx([1, 0.1, 0.2, 1, 1])
    usual = np.array([12, 7]) / 19
    assert np.exp(pauses[0]) == pytest.approx((np.array([[9, 0], [4, 5]]) + 5 * usual) / 14 / usual)
    assert pauses[1] == pytest.approx(0)


@pytest.mark.parametrize("said", ["P S", "- P - Q R P -", "S - S P"])
def test_a_sentence_gains_their_log_probabilities(said):
    phones = [LEXICON.phones.index(own.replace("-", "<sil>")) for own in said.split()]
    means = 10 * np.eye(5)[:, None]
    hmm = Hmm(DiagGmm(np.ones((5, 1)), means, np.ones_like(means)), np.full(5, 0.5))
    plain, scores = Language(LEXICON, estimate_ngrams([["a", "b"], ["b", "a"]], 2), 0.5), []
    for language in plain, replace(plain, habits=HABITS):
        decoder = TreeDecoder(language, TreeSearch(2, 0, 1e4, 1e4, 100))
        lattice = decoder.decode(hmm, means[phones, 0])
        scores.append(lattice.gains(2, 0)[lattice.best_paths([(2, 0)])[0]].sum() + decoder.offset)
    pauses, words = HABITS.log_probs(LEXICON)[1], {"P": 0, "Q": 1, "S": 1}
    expected = said.count("S") * np.log(0.2)
    for first, second in pairwise(said.replace(" R", "").split()):
        expected += pauses[words[first], 0, int(second == "-")] if first in words else 0
        expected += pauses[words[second], 1, int(first == "-")] if second in words else 0
    assert scores[1] - scores[0] == pytest.approx(2 * expected, abs=1e-3)
