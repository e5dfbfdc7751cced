"""The recognisers as a Python program uses them."""

import itertools

import numpy as np
import pytest
import soundfile
from scipy.stats import norm

import pyfa
from pyfa.errors import UserError
from pyfa.io.given import as_speech
from pyfa.io.tables import read_table

pytestmark = pytest.mark.xdist_group("spoken")


def listed(folder):
    """The files, transcripts and speakers of a data directory."""
    return ([row.value for row in read_table(folder / n).values()] for n in ("wav.scp", "text", "utt2spk"))


@pytest.fixture(scope="module")
def models(built):
    """Those of `built`, trained from a list of features."""
    files, text, speakers = listed(built / "data/train")
    train, config = pyfa.FrontEnd().transform(files), built / "small.yaml"
    si = pyfa.GMMHMM(pyfa.Lang.from_text(text), config=config).fit(train, text)
    classes = pyfa.SpeakerClasses(count=2, config=config).fit(train)
    sw = pyfa.ClassWeights(si, classes).fit(train, text)
    vtln = pyfa.VTLN(si).fit(train, text)
    lda = pyfa.LDA(vtln).fit(train, text)
    return {
        "si": si,
        "ca": pyfa.ClassAdapted(si, classes).fit(train, text),
        "sw": sw,
        "sgmm": pyfa.Stranded(si).fit(train, text),
        "ssgmm": pyfa.Stranded(sw).fit(train, text),
        "vtln": vtln,
        "lda": lda,
        "sat": pyfa.SAT(lda).fit(train, text, speakers),
    }


KINDS = ["si", "ca", "sw", "sgmm", "ssgmm", "vtln", "lda", "sat"]


@pytest.mark.parametrize("name", KINDS)
def test_python_and_the_steps_give_the_same_model(built, models, name):
    ours, theirs = models[name], pyfa.load(built / name)
    for field in ("weights", "means", "variances", "loops"):
        np.testing.assert_array_equal(getattr(ours.states_, field), getattr(theirs.states_, field))
    np.testing.assert_array_equal(ours.mixture_transitions_, theirs.mixture_transitions_)


@pytest.mark.parametrize("name", KINDS)
def test_a_model_is_the_same_after_it_is_saved_or_exported(built, models, name, tmp_path):
    model, data = models[name], built / "data/test"
    model.save(tmp_path / "saved")
    model.export(tmp_path / "exported.npz")
    for loaded in (pyfa.load(tmp_path / "saved", lang=built / "lang"), pyfa.load(tmp_path / "exported.npz")):
        assert loaded.timed_words(data) == model.timed_words(data)
        np.testing.assert_array_equal(loaded.posteriors(data)[0], model.posteriors(data)[0])
    with pytest.raises(UserError, match="it has no lexicon"):
        pyfa.load(tmp_path / "saved").predict(data)


@pytest.mark.parametrize("name", ["ssgmm", "sw", "sat"])
def test_every_form_of_speech_gives_the_same_words_and_alignments(built, models, name):
    model, (files, text, speakers) = models[name], listed(built / "data/test")
    words, alignments = model.predict(built / "feats/test"), model.align(built / "data/test")
    assert pyfa.word_error_rate(text, words) < 20
    assert [" ".join(timed.word for timed in own.words) for own in alignments] == text
    features = pyfa.FrontEnd().transform(files)
    for audio in (files, list(map(soundfile.read, files)), features, list(map(np.array, features))):
        assert model.predict(audio, speakers) == words
        for ours, theirs in zip(model.align(audio, text, speakers), alignments, strict=True):
            np.testing.assert_array_equal(ours.states, theirs.states)
        assert model.transcribe(audio[0]) == model.predict(audio)[0]
        assert model.posteriors(audio[0], text[0]).shape == (len(features[0]), len(model.transitions_))


def test_tuning_lasts_in_an_export_until_a_weight_is_given(built, tmp_path):
    model = pyfa.load(built / "si", lang=built / "lang", penalty=1e5, tuning={"penalties": [0, 10, 20]})
    model.tune(built / "data/test").export(tmp_path / "tuned.npz")
    assert pyfa.load(tmp_path / "tuned.npz").weights.penalty == model.weights.penalty <= 20
    assert pyfa.load(tmp_path / "tuned.npz", penalty=3).weights.penalty == 3


def test_an_exported_models_grammar_serves_another_model(built, models, tmp_path):
    lang = pyfa.Lang.from_text(["ONE TWO", "SIX TWO", "SIX"], model="bigram")
    pyfa.load(built / "si", lang=lang).export(tmp_path / "bigram.npz")
    phones = models["si"].phones_
    ours, theirs = (
        own.language(phones, 5).grammar for own in (lang, pyfa.load(tmp_path / "bigram.npz").lang)
    )
    assert len(ours.pairs) == 6
    for name in ("unigrams", "backoffs", "pairs", "log_probs"):
        np.testing.assert_array_equal(getattr(theirs, name), getattr(ours, name))


def test_classes_learn_labels_from_a_list_and_keep_them(built, tmp_path):
    files, _, speakers = listed(built / "data/train")
    labels = [("low", "high")[int(speaker[-1]) % 2] for speaker in speakers]
    pyfa.SpeakerClasses(gaussians=4).fit(files, labels).save(tmp_path)
    classes = pyfa.load(tmp_path)
    assert (classes.names_, classes.labels_) == (("high", "low"), labels)
    assert classes.predict(built / "data/test") == ["low", "low", "high", "high"] * 2


def test_with_states_changes_a_copy(models, tmp_path):
    si = models["si"]
    before = si.states_.variances.copy()
    si.with_states(variances=2 * before).save(tmp_path)
    np.testing.assert_array_equal(pyfa.load(tmp_path).states_.variances, 2 * before)
    np.testing.assert_array_equal(si.states_.variances, before)


def sum_over_all_paths(model, frames):
    """(T, S, M) for the transcript "a b", where the states are silence, a and b, and silence is optional."""
    states, (stay, leave) = model.states_, model.transitions_.T
    densities = norm.pdf(frames[:, None, None], states.means[0], states.variances[0] ** 0.5).prod(axis=-1)
    mtms, times, gammas = model.mixture_transitions_, np.arange(len(frames)), np.zeros(densities.shape)
    for path in map(np.array, itertools.product(range(3), repeat=len(frames))):
        if [state for state, _ in itertools.groupby(path) if state] != [1, 2]:
            continue
        leaves = (path[1:] != path[:-1]).astype(int)
        # At a probability of one half, a silence costs the same whether it is taken or not.
        moves = np.where(leaves, leave[path[:-1]], stay[path[:-1]]).prod() * leave[path[-1]]
        for gaussians in map(np.array, itertools.product(range(2), repeat=len(frames))):
            if mtms is None:
                mixing = states.weights[0, path, gaussians].prod()
            else:
                mixing = mtms[path[:-1], leaves, gaussians[:-1], gaussians[1:]].prod()
            gammas[times, path, gaussians] += moves * mixing * densities[times, path, gaussians].prod()
    return gammas / gammas[0].sum()


@pytest.mark.parametrize("stranded", [False, True])
def test_posteriors_are_sums_over_all_paths(stranded):
    rng = np.random.default_rng(0)
    means = np.repeat([-1.0, 0.0, 1.0, -1.0], 4)[:, None]
    train = [rng.normal(means + rng.choice([-0.7, 0.7]), 1, (16, 2)) for _ in range(40)]
    model = pyfa.GMMHMM(pyfa.Lang({"a": "p", "b": "q"}), states_per_phone=1, gaussians=2)
    model.fit(train, ["a b"] * 40)
    model = pyfa.Stranded(model).fit(train, ["a b"] * 40) if stranded else model
    frames = rng.normal(size=(6, 2))
    expected = sum_over_all_paths(model, frames)
    assert np.median(expected.max(axis=(1, 2))) < 0.9
    assert model.component_posteriors(frames, "a b") == pytest.approx(expected, abs=2e-5)
    assert model.posteriors(frames, "a b") == pytest.approx(expected.sum(axis=2), abs=2e-5)
    assert (model.mixture_transitions_ is not None) == stranded


FRAMES = np.zeros((200, 39))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda si: pyfa.GMMHMM(si.lang, gausians=2), "nearest is 'gaussians'"),
        (lambda si: pyfa.GMMHMM({"a": "p"}), "must be a Lang"),
        (lambda si: pyfa.GMMHMM(si.lang).fit([FRAMES]), "item 0 has no transcript"),
        (lambda si: pyfa.GMMHMM(si.lang).fit([FRAMES], ["ONE", "TWO"]), "1 utterances, but 2 transcripts"),
        (lambda si: pyfa.Stranded(pyfa.GMMHMM(si.lang)), "fitted or loaded"),
        (lambda si: pyfa.ClassWeights(si, pyfa.SpeakerClasses()), "fitted or loaded"),
        (lambda si: pyfa.SpeakerClasses(3), "2, 4, 8"),
        (lambda si: pyfa.SpeakerClasses().fit([FRAMES], ["a"], listen=False), "listen=False needs"),
        (lambda si: pyfa.Lang({"a": ""}), "'a' has no phones"),
        (lambda si: pyfa.Lang.from_text("one two"), "list of transcripts"),
        (lambda si: si.predict(FRAMES[:, :5]), "other features"),
        (lambda si: si.predict([]), "empty"),
        (lambda si: si.predict("missing.wav"), "missing.wav"),
        (lambda si: si.posteriors(FRAMES, "TEN"), "'TEN' has no pronunciation"),
        (lambda si: si.align("missing.wav", "ONE"), "missing.wav"),
        (lambda si: si.posteriors(FRAMES[:2], "ONE"), "item 0: cannot be aligned.*it has 2$"),
        (lambda si: pyfa.Retrained(si, gaussians="4"), "whole number"),
        (lambda si: si.tune([FRAMES]), "item 0 has no transcript"),
        (lambda si: si.with_states(mean=0), "'mean' is not one of"),
        (lambda si: si.with_states(means=si.states_.means[0]), "of the shape"),
        (lambda si: si.with_states(variances=-si.states_.variances), "above 0"),
        (lambda si: si.with_states(weights=2 * si.states_.weights), "sum to 1"),
    ],
)
def test_misuse_is_explained(models, misuse, message):
    with pytest.raises(UserError, match=message):
        misuse(models["si"])


def test_a_model_that_is_not_fitted_says_so(models):
    with pytest.raises(UserError, match="call fit first"):
        pyfa.Stranded(models["si"]).predict(FRAMES)


def test_an_utterance_keeps_its_label_in_any_list_and_after_saving(built, models, tmp_path, caplog):
    files, text, _ = listed(built / "data/train")
    labels = [index % 2 for index in range(len(files))]  # which nothing in the sound tells
    classes = pyfa.SpeakerClasses(gaussians=2).fit(files, labels)
    assert classes.labels_ == list(map(str, labels))
    classes.save(tmp_path)
    backwards = pyfa.FrontEnd().transform(files[:0:-1])
    training = models["si"].training_set(as_speech(backwards, text[:0:-1]))
    for own in (classes, pyfa.load(tmp_path)):
        found = [{labels[:0:-1][int(key)] for key in ids} for ids in own.members(training)]
        assert found == [{0}, {1}]
    assert "not labelled" not in caplog.text
    backwards[0] += 1
    classes.members(models["si"].training_set(as_speech(backwards, text[:0:-1])))
    assert "not labelled get the class they sound like: 1" in caplog.text


def test_copied_features_keep_their_front_end_and_changed_ones_lose_it(built):
    files, text, _ = listed(built / "data/train")
    baseline = pyfa.GMMHMM(pyfa.Lang.from_text(text), gaussians=1, flat_iterations=2)
    frames = pyfa.FrontEnd().transform(files)
    assert baseline.fit([own.astype(float) for own in frames], text).predict(files[0]) == baseline.predict(
        frames[0]
    )
    for own in frames:
        own /= own.std(axis=0)
    with pytest.raises(UserError, match="trained on arrays"):
        baseline.fit(frames, text).predict(files[0])


def test_the_lexicons_other_words_stay_out_of_a_loop():
    lang = pyfa.Lang.from_text(["NO"], {"NO": "N OW", "OWN": "OW N", "YES": "Y EH S"})
    assert lang.language(("<sil>", "N", "OW"), 3).lexicon.words == ("NO",)
