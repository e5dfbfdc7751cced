"""N-gram models, against the back-off rule worked out with dicts."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.ngrams import Ngrams, Table
from pyfa.io.arpa import read_arpa, write_arpa

TEXTS = st.lists(st.lists(st.sampled_from("abcd"), max_size=6), min_size=1, max_size=30)


def as_dict(vocabulary, tables):
    return {
        tuple(vocabulary[word] for word in words): (log_prob, backoff)
        for table in tables
        for words, log_prob, backoff in zip(*table, strict=True)
    }


def backed_off(grams, history, word):
    if (*history, word) in grams:
        return grams[(*history, word)][0]
    return grams.get(history, (0, 0))[1] + backed_off(grams, history[1:], word)


def sentence_log_prob(grams, sentence):
    order, words = max(map(len, grams)), ("<s>", *sentence, "</s>")
    return sum(backed_off(grams, words[max(0, i + 1 - order) : i], words[i]) for i in range(1, len(words)))


@given(TEXTS, st.integers(1, 5))
def test_each_history_gives_out_all_its_probability(text, order):
    model = estimate_ngrams(text, order, "abcde")
    grams = as_dict(model.vocabulary, model.tables())
    for history in [(), *(own for own in grams if len(own) < model.order)]:
        total = sum(math.exp(backed_off(grams, history, word)) for word in [*"abcde", "</s>"])
        assert total == pytest.approx(1, abs=1e-5)


def test_a_bigram_follows_the_formulas_of_modified_kneser_ney():
    rng = np.random.default_rng(0)
    text = [[f"w{number}" for number in rng.zipf(1.4, 6) % 300] for _ in range(400)]
    pairs = Counter(pair for own in text for pair in zip(["<s>", *own], [*own, "</s>"], strict=True))
    continued = Counter(word for _, word in pairs)

    def interpolated(counts, every_count, word, below):
        n = Counter(every_count)
        y = n[1] / (n[1] + 2 * n[2])
        discounts = [0, *(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))]
        freed = sum(discounts[min(count, 3)] for count in counts.values())
        return (counts[word] - discounts[min(counts[word], 3)] + freed * below) / counts.total()

    model = estimate_ngrams(text, 2)
    grams = as_dict(model.vocabulary, model.tables())
    for history in "<s>", "w1", "w7":
        after = Counter({word: count for (first, word), count in pairs.items() if first == history})
        for word in continued:
            unigram = interpolated(continued, continued.values(), word, 1 / len(continued))
            expected = interpolated(after, pairs.values(), word, unigram)
            assert backed_off(grams, (history,), word) == pytest.approx(math.log(expected), abs=1e-5)


@given(TEXTS, st.integers(1, 5), st.lists(st.sampled_from("abcd"), max_size=8))
def test_a_model_scores_by_the_back_off_rule_also_after_being_written(tmp_path, text, order, sentence):
    model = estimate_ngrams(text, order, "abcd")
    expected = sentence_log_prob(as_dict(model.vocabulary, model.tables()), sentence)
    write_arpa(tmp_path / "lm.arpa", model)
    for own in model, read_arpa(tmp_path / "lm.arpa"):
        assert own.log_prob(sentence) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 1000), st.lists(st.sampled_from("abc"), max_size=8))
def test_pruned_models_may_lack_histories_and_endings(seed, sentence):
    rng = np.random.default_rng(seed)
    whole = estimate_ngrams([rng.choice([*"abc"], 5).tolist() for _ in range(20)], 4, "abc")
    tables = whole.tables()
    for index in 1, 2:
        kept = rng.random(len(tables[index].words)) < 0.6
        tables[index] = Table(*(own[kept] for own in tables[index]))
    expected = sentence_log_prob(as_dict(whole.vocabulary, tables), sentence)
    assert Ngrams.of(whole.vocabulary, tables).log_prob(sentence) == pytest.approx(expected, abs=1e-4)
