"""lm.arpa, from the file to the words that a search finds."""

import itertools

import numpy as np
import pytest

from pyfa.asr.hmm import Hmm
from pyfa.asr.lexicon import phones_of
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io.arpa import read_arpa
from pyfa.models.asr import lang as langs

ARPA = r"""Made by a tool.

\data\
ngram 1=6
ngram 2=3

\1-grams:
-1.0 </s>
-99 <s> -0.3
-0.5 A -0.2
-0.7 B
-2.0 <unk>
-1.5 UNSAID

\2-grams:
-0.1 <s> A -0.4
-0.2 A B
-0.25 B </s>

\end\
"""
WORDS = {"a": ["p"], "b": ["q", "r p"], "c": ["r"], "d": ["q q"]}


def language_of(folder, text, words=WORDS, spoken=("a", "b", "c")):
    (folder / "lm.arpa").write_text(text, encoding="utf-8", newline="")
    lang = langs.Lang.from_text([spoken], words, folder / "lm.arpa")
    return lang.language(phones_of(phones for word in spoken for phones in words[word]), 3), lang.notes


def say(language, words):
    """A model in which each state has a sound of its own, and two frames of each state of these words."""
    count = language.lexicon.state_count
    hmm = Hmm(
        DiagGmm(np.ones((count, 1)), 9 * np.eye(count)[:, None], np.ones((count, 1, count))),
        np.full(count, 0.5),
    )
    states = [
        state
        for word in words
        for state in language.lexicon.pronunciations[language.lexicon.word_ids[word]][0]
    ]
    return hmm, hmm.gmm.means[np.repeat(states, 2), 0]


@pytest.mark.parametrize(
    ("words", "log10"),
    [("ab", -0.1 - 0.2 - 0.25), ("ba", -0.3 - 0.7 - 0.5 - 0.2 - 1.0), ("aa", -0.1 - 0.7 - 1.2)],
)
def test_a_paths_cost_is_the_models_with_back_off(tmp_path, words, log10):
    language, _ = language_of(tmp_path, ARPA)
    (hmm, frames), graph = say(language, words), language.decoding_graph
    searches = [Search(graph._replace(log_probs=weight * graph.log_probs), np.inf) for weight in (1, 2)]
    once, twice = Decoder(hmm).decode(frames, searches)
    silences_and_pronunciations = (3 + words.count("b")) * np.log(0.5)
    assert twice.score - once.score == pytest.approx(
        log10 * np.log(10) + silences_and_pronunciations, abs=1e-3
    )


def test_the_notes_account_for_the_order_and_for_every_word(tmp_path):
    language, notes = language_of(tmp_path, ARPA)
    assert language.lexicon.words == ("a", "b", "c")
    for told in (
        "with 2 words",
        "of order 2",
        "pronunciation: 1, such as 'UNSAID'",
        "1, such as 'c'",
    ):
        assert told in " ".join(notes)
    hmm, frames = say(language, "c")
    (path,) = Decoder(hmm).decode(frames, [weighted_search(language.decoding_graph, 0, 0, 1e4)])
    assert 2 not in path.words[:, 0]


def test_a_file_is_read_as_people_save_it(tmp_path):
    (tmp_path / "clean").write_text(ARPA)
    untidy = ARPA.replace("=", " = ").replace(" ", "\t").replace("\n", " \r\n\r\n").upper()
    (tmp_path / "untidy").write_text(untidy, encoding="utf-8-sig", newline="")
    clean, other = (read_arpa(tmp_path / name) for name in ("clean", "untidy"))
    assert other.vocabulary == (*clean.vocabulary[:4], "<UNK>", "UNSAID")
    assert all(map(np.array_equal, other.arrays, clean.arrays))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("\\end\\", "", "cut short"),
        ("ngram 2=3", "ngram 2=4", "promises 4 2-grams, and 3 are there"),
        ("-0.7 B", "-0,7 B", "lm.arpa:11: expected a log probability"),
        ("-0.7 B", "0.7 B", "lm.arpa:11: expected a log probability"),
        ("-0.2 A B", "-0.2 A Z", "lm.arpa:17: 'Z' is not among the unigrams"),
        ("UNSAID", "B", "lm.arpa:13: 'B' is listed twice"),
        ("UNSAID", "b", "lm.arpa:13: 'b' and 'B' count as one word"),
    ],
)
def test_a_faulty_file_is_refused_by_line(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        language_of(tmp_path, ARPA.replace(old, new))


def test_an_estimated_bigram_is_the_same_after_it_is_written_and_read(tmp_path):
    lang = langs.Lang.from_text(["a b", "a a c", "b"], WORDS, model="bigram")
    lang.save(tmp_path)
    phones = phones_of(["p q r"])
    ours, read = (own.language(phones, 1).grammar for own in (lang, langs.Lang.load(tmp_path)))
    assert len(ours.pairs) == 7
    for name in ("unigrams", "backoffs", "pairs", "log_probs"):
        assert getattr(read, name) == pytest.approx(getattr(ours, name), rel=1e-6)


def test_three_thousand_words_with_shared_phones_are_searched_within_a_beam(tmp_path, monkeypatch):
    spellings = itertools.islice(itertools.product("abcdefgh", repeat=4), 3000)
    words = {"".join(phones): [" ".join(phones)] for phones in spellings}
    text = "\n".join(
        ["\\data\\", "ngram 1=3000", "\\1-grams:", *(f"-3.5 {word}" for word in words), "\\end\\"]
    )
    language, _ = language_of(tmp_path, text, words, ["abcd", "efgh"])
    said = np.random.default_rng(0).choice(list(words), 12).tolist()
    hmm, frames = say(language, said)
    lattice = TreeDecoder(language, TreeSearch(7, 20, 150, 10, 1000)).decode(hmm, frames)
    assert [language.lexicon.words[word] for word in lattice.words(7, 20)[:, 0]] == said
    monkeypatch.setattr(langs, "MAX_WORDS", 2999)
    with pytest.raises(UserError, match="3,000 words, and the limit is 2,999"):
        language_of(tmp_path, text, words, ["abcd", "efgh"])
