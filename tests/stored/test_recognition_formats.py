"""Each kind of file that release 0.1.0 stored for recognition is a valid input, and gives its old words."""

import contextlib
import runpy
from unittest import mock

import pytest

import pyfa
from pyfa.io.tables import read_table
from pyfa.paths import ROOT

VARIANT = "+fine+vtln+lda+sat"
MODELS = {
    "si": "final/si",
    "oracle_age": "final/oracle/oracle_age.npz",
    "ca2": "final/ca/ca2.npz",
    "sw2": "final/sw/sw2.npz",
    "sgmm": "final/sgmm",
    "ssgmm2": "final/ssgmm/ssgmm2.npz",
    f"sw2{VARIANT}": f"final/{VARIANT}/sw/sw2.npz",
    "best": "model.npz",
}


@pytest.fixture
def exp(old):
    return old / "asr/exp"


@pytest.fixture
def step(exp):
    def run(line):
        name, *arguments = line.split()
        with contextlib.chdir(exp), mock.patch("sys.argv", [str(ROOT / "steps" / name), *arguments]):
            runpy.run_path(str(ROOT / "steps" / name), run_name="__main__")

    return run


def words_in(path):
    return [row.fields for row in read_table(path).values()]


@pytest.mark.parametrize(("system", "path"), MODELS.items())
def test_a_model_gives_its_words_and_their_times(exp, step, system, path):
    expected = exp / "decode" / system
    for number, data in enumerate(["feats/test", "feats/test+fine", "../data/test"]):
        step(f"decode.py --name test {data} final/train {path} new/{system}/{number}")
        assert (exp / f"new/{system}/{number}/test.ctm").read_text() == (expected / "test.ctm").read_text()
    model = pyfa.load(exp / path, lang=exp / "final/train")
    assert model.predict(exp / "../data/test") == words_in(expected / "test.txt")


@pytest.mark.parametrize("variant", ["+fine", "+fine+vtln", "+fine+vtln+lda", VARIANT])
def test_a_variants_baseline_aligns_new_data(exp, step, variant):
    step(f"align.py ../data/test final/train final/{variant}/si ali{variant}")
    aligned = [line.split()[-1] for line in (exp / f"ali{variant}/words.ctm").read_text().splitlines()]
    assert aligned == [word for words in words_in(exp / "../data/test/text") for word in words]


def test_tuned_weights_are_found_by_the_models_old_names(exp, step):
    table = (exp / "tuned/weights.txt").read_text()
    (exp / "changed.txt").write_text(table.replace(f"{VARIANT} 7.0 20.0", f"{VARIANT} 7.0 33.0"))
    for system, penalty in (("sw2", 20), ("si", 20), (f"sw2{VARIANT}", 33)):
        step(f"export_transcriber.py --weights changed.txt final/train {MODELS[system]} exported/{system}")
        model = pyfa.load(exp / "exported" / system)
        assert (model.exported_as[0], model.weights.penalty) == (system, penalty)


def test_models_and_classes_can_be_trained_on(exp, step):
    classes = pyfa.load(exp / "final/classes/classes2.npz")
    assert classes.labels_ == [row.value for row in read_table(exp / "final/classes/utt2class2").values()]
    assert set(classes.predict(exp / "feats/test")) == {"1", "2"}
    step("adapt_to_classes.py feats/test final/train final/si final/classes/classes2.npz adapted")
    step("train_stranded.py feats/test final/train final/sw/sw2.npz stranded")
    for name in ("adapted", "stranded"):  # on the test set, so they do better there than si
        words = pyfa.load(exp / name, lang=exp / "final/train").predict(exp / "feats/test")
        said, by_si = words_in(exp / "../data/test/text"), words_in(exp / "decode/si/test.txt")
        assert pyfa.word_error_rate(said, words) < pyfa.word_error_rate(said, by_si)
