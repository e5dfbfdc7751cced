"""What a second run in the same work directory does again."""

import re

import pytest

pytestmark = pytest.mark.slow

TRAINING = re.compile(r"  (train_|retrain_|adapt_|align)")
ARPA = "\\data\\\nngram 1=3\n\\1-grams:\n-0.5 one\n-0.5 two\n-0.5 </s>\n\\end\\\n"


def redone(printed):
    return [line for line in printed.splitlines() if ".py " in line and not line.endswith("up to date")]


def retrained(printed):
    return list(filter(TRAINING.match, redone(printed)))


def test_a_new_test_set_word_or_grammar_retrains_nothing(corpus):
    def write(**settings):
        corpus.write(lambda speaker: speaker[:-1], **settings)

    def lines(name):
        return set((corpus.exp / name).read_text().splitlines())

    for number in range(6):
        corpus.add("train", f"{('man', 'girl')[number % 2]}{number}", number % 2, 10)
    corpus.add("test", "man7", 0, 5)
    corpus.add("test", "girl7", 1, 5)
    write()
    assert len(retrained(corpus.run())) > 15
    results, weights = lines("results.tsv"), lines("tuned/weights.txt")

    corpus.add("street", "man8", 0, 3)
    write()
    printed = corpus.run()
    assert retrained(printed) == []
    assert lines("tuned/weights.txt") == weights
    assert lines("results.tsv") > results
    assert {line.split("\t")[1] for line in lines("results.tsv") - results} == {"street"}

    with (corpus.folder / "data/lexicon.txt").open("a") as lexicon:
        lexicon.write("twone two_a one_b two_b\n")
    printed = corpus.run()
    assert retrained(printed) == []
    assert "twone two_a one_b two_b" in lines("lang/more_words.txt")
    assert not any("decode.py" in line for line in redone(printed))  # a loop has only the training words

    write(language={"model": "bigram"})
    assert retrained(corpus.run()) == []
    assert (corpus.exp / "lang/lm.arpa").exists()

    (corpus.folder / "data/lm.arpa").write_text(ARPA)
    assert retrained(corpus.run()) == []
    assert {word for line in lines("decode/si/test.txt") for word in line.split()[1:]} == {"one", "two"}
