"""Triphones and what builds on them, lexicons and texts as they come, and other words for a trained model."""

import subprocess
import sys

import numpy as np
import pytest

import pyfa
from pyfa.asr.normalisation import Adapter
from pyfa.errors import UserError
from pyfa.io.arpa import read_arpa
from pyfa.models.asr.tuning import Tuning, choose_best

LEXICON = {"one": "W AH1 N", "two": "T UW1", "six": "S IH1 K S"}


def table(path):
    return dict(line.partition(" ")[::2] for line in path.read_text().splitlines())


@pytest.fixture(scope="module")
def tied(spoken, steps):
    """`spoken`, with triphone models under tied/."""
    (spoken / "cmu.dict").write_text("".join(f"{word} {phones}\n" for word, phones in LEXICON.items()))
    steps("""
        make_features.py --sample-rate 16000 --normalise speaker_mean data/train tied/train
        prepare_lang.py --lexicon cmu.dict tied/train tied/lang
        train_hmm.py --shortest 30 tied/train tied/lang tied/si
        train_triphones.py tied/train tied/lang tied/si tied/tri
        train_lda.py tied/train tied/lang tied/tri tied/lda
        train_sat.py tied/train tied/lang tied/lda tied/sat
        train_subspace_gmm.py tied/train tied/lang tied/sat tied/sub
        export_transcriber.py tied/lang tied/sub tied/exp
    """)
    return spoken


def transcribe(folder, *arguments, status=0):
    command = [
        sys.executable,
        "-c",
        "from pyfa.cli import main; main()",
        "transcribe",
        "tied/exp/model.npz",
        *arguments,
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()], done.stderr


def test_the_papers_systems_build_on_triphones(tied, steps):
    steps("""
        align.py tied/train tied/lang tied/tri tied/ali
        train_classes.py data/train tied/classes
        train_class_weights.py tied/train tied/lang tied/tri tied/ali tied/classes/2 tied/sw
        train_stranded.py tied/train tied/lang tied/sw tied/ssgmm
    """)
    said = list(table(tied / "data/test/text").values())
    for name in "tri", "sub", "sw", "ssgmm":
        steps(f"decode.py data/test tied/lang tied/{name} tied/decode/{name}")
        assert pyfa.word_error_rate(said, list(table(tied / f"tied/decode/{name}/test.txt").values())) < 15
    tri = pyfa.load(tied / "tied/tri")
    assert len(tri.transitions_) > 3 * len(tri.phones_)
    assert "AH" in tri.phones_
    found = pyfa.load(tied / "tied/exp/model.npz").predict(tied / "data/test")
    assert [" ".join(own) for own in found] == list(table(tied / "tied/decode/sub/test.txt").values())


def test_a_subspace_gmm_adapts_in_the_greater_number_of_passes(tied, monkeypatch):
    seen, transform = set(), Adapter.transform
    monkeypatch.setattr(Adapter, "transform", lambda *own: seen.add(own[2]) or transform(*own))
    for passes in 1, 3:
        pyfa.load(tied / "tied/exp/model.npz", sub={"passes": passes}).predict(tied / "data/test/test0-0.wav")
    assert seen == {2, 3}


def test_a_trained_model_takes_other_words(tied, script, tmp_path):
    key, said = next((key, own) for key, own in table(tied / "data/train/text").items() if "TWO" in own)
    file, wanted = f"data/train/{key}.wav", said.replace("TWO", "too").lower()
    (tmp_path / "more.txt").write_text("too\tT UW1\r\n")
    (tmp_path / "text.txt").write_text("One, too, six! Six too one.\n\nToo too, Mr. One.")
    printed = script("utils/make_lm.py", tmp_path / "text.txt", tmp_path / "lm.arpa")
    assert "from 3 sentences" in printed
    assert "is there already" in script(
        "utils/make_lm.py", tmp_path / "text.txt", tmp_path / "lm.arpa", status=1
    )
    assert set(read_arpa(tmp_path / "lm.arpa").vocabulary) == {"<s>", "</s>", "one", "too", "six", "mr"}
    options = "--lexicon", tmp_path / "more.txt", "--lm", tmp_path / "lm.arpa"
    rows, _ = transcribe(tied, *options, "--confidence", file)
    assert " ".join(row[3] for row in rows).lower() == wanted
    assert all(0.5 < float(row[4]) <= 1 for row in rows)

    model = pyfa.load(tied / "tied/exp/model.npz")
    model.with_language({"too": "T UW"}, tmp_path / "lm.arpa").export(tmp_path / "changed.npz")
    assert " ".join(pyfa.load(tmp_path / "changed.npz").transcribe(tied / file)).lower() == wanted
    assert " ".join(model.transcribe(tied / file)) == said


def test_a_word_that_cannot_be_recognised_is_named(tied, script, tmp_path):
    (tmp_path / "more.txt").write_text("zoo Z UW1\nnew N UW1\nsue S UW1\n")
    (tmp_path / "text.txt").write_text("zoo new one")
    script("utils/make_lm.py", tmp_path / "text.txt", tmp_path / "lm.arpa")
    options = "--lexicon", tmp_path / "more.txt", "--lm", tmp_path / "lm.arpa"
    _, warned = transcribe(tied, *options, "data/test/test0-0.wav")
    assert "the model lacks are never recognised: 1, such as 'zoo'" in warned
    assert "from text) are never recognised: 1, such as 'sue'" in warned


def test_a_speakers_mean_takes_off_what_their_line_adds(tied):
    import soundfile

    model = pyfa.load(tied / "tied/tri", lang=tied / "tied/lang")
    loud = [soundfile.read(tied / f"data/train/train0-{take}.wav") for take in range(5)]
    quiet = [(samples / 20, rate) for samples, rate in loud]
    states = [
        np.concatenate([own.states for own in model.align(own, speakers=[0] * 5)]) for own in (loud, quiet)
    ]
    assert np.mean(states[0] == states[1]) > 0.9


def test_missing_words_and_tags_are_trained_and_listed(spoken, tmp_path):
    files, texts = (list(table(spoken / "data/train" / name).values()) for name in ("wav.scp", "text"))
    texts[0], texts[1] = "[cough] " + texts[0], texts[1] + " <unk>"
    texts[2:5] = [
        f"{word} {own.split(' ', 1)[1]}" for word, own in zip(["Zug", "uno", "zug"], texts[2:5], strict=True)
    ]
    lang = pyfa.Lang.from_text(texts, LEXICON | {f"w{number}": "W AH N" for number in range(20_000)})
    assert [(word.lower(), count) for word, count in lang.missing] == [
        ("zug", 2),
        ("<unk>", 1),
        ("[cough]", 1),
        ("uno", 1),
    ]
    model = pyfa.GMMHMM(lang, config=spoken / "small.yaml").fit(files, texts)
    assert {"<speech>", "<noise>"} < set(model.phones_)
    assert set(model.language.lexicon.words) == {"ONE", "TWO", "SIX", "[cough]"}
    assert model.align(files[2], texts[2]).phones[1].word == "spn"
    assert pyfa.word_error_rate(texts[5:], model.predict(files[5:])) < 15
    with pytest.raises(UserError, match="It lacks 67% of the words said"):
        pyfa.Lang.from_text(["one uno dos"], LEXICON)


def test_sentences_get_a_trigram_and_commands_a_loop():
    words = [f"w{number}" for number in range(40)]
    lexicon = dict.fromkeys(words, "P")
    assert pyfa.Lang.from_text([words[:20], words[20:]], lexicon).grammar.order == 3
    assert pyfa.Lang.from_text(words, lexicon).grammar is None
    assert pyfa.Lang.from_text([words[:20]], lexicon).grammar is None


@pytest.mark.parametrize(("wins", "expected"), [(0, "first"), (4, "first"), (12, "rival")])
def test_the_recommended_system_yields_only_to_clear_evidence(wins, expected):
    def tuning(errors):
        return Tuning(None, {}, 500, {f"u{index}": int(index < errors) for index in range(100)})

    tunings = {"first": tuning(20), "worse": tuning(30), "rival": tuning(20 - wins)}
    assert choose_best(tunings, prefers_first=True) == expected
    assert choose_best(tunings, prefers_first=False) == ("rival" if wins else "first")
