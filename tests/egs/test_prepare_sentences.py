import math

import pytest

from pyfa.io.arpa import read_arpa


@pytest.mark.slow
def test_the_protocols_sets_and_cmus_trigram(local, corpora, tmp_path):
    printed = local("prepare_sentences", corpora, "out")
    assert "train: 1,791 utterances, 40,133 words" in printed
    assert "test: 322 utterances, 6,950 words" in printed
    model = read_arpa(tmp_path / "out/lm.arpa")
    assert model.counts == (72_547, 2_051_541, 1_669_625)
    # As pocketsphinx itself gives them.
    for table, words, expected in zip(
        model.tables(), ["the", "of the", "one of the"], [-1.389, -0.699, -0.306], strict=True
    ):
        (found,) = table.log_probs[(table.words == [model.ids[word] for word in words.split()]).all(axis=1)]
        assert found / math.log(10) == pytest.approx(expected, abs=1e-3)
