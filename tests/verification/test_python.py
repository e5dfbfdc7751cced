"""The estimators, as a Python program uses them."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

import pyfa
from pyfa.errors import UserError


@pytest.fixture(scope="module")
def own(full_run):
    """The corpus of `full_run` as lists, and models trained on those."""
    background, enrol, (test, owners) = map(full_run.lists, ("background", "test/enroll", "test/test"))
    ubm = pyfa.UBM(gaussians=4, iterations=4).fit(*background)
    fa = pyfa.FactorAnalysis(ubm, rank=2, iterations=6).fit(*background)
    ivectors = pyfa.IVectors(ubm, rank=8).fit(*background)
    models = {
        "map": ubm,
        "fa": fa,
        "fa_model": fa.scored_by("model_domain"),
        "fa_linear": fa.scored_by("linear"),
        "fa_unlabelled": pyfa.FactorAnalysis(ubm, labelled=False, rank=2, iterations=6).fit(background[0]),
        "cosine": pyfa.FactorAnalysis(ubm, "cosine", rank=2, relevance=5).fit(*background),
        "svm": pyfa.SVM(fa).fit(*background),
        "nap": pyfa.SVM(ubm, nap=True, rank=2).fit(*background),
        "plda": pyfa.PLDA(ivectors).fit(*background),
    }
    is_target = np.unique(enrol[1])[:, None] == owners
    parts = {"background": background, "enrol": enrol, "test": test, "is_target": is_target}
    return SimpleNamespace(ubm=ubm, fa=fa, ivectors=ivectors, models=models, **parts)


def scores_of(own, model, **options):
    return model.score_trials(model.enroll(*own.enrol), own.test, **options)


@pytest.mark.parametrize("system", ["map", "fa", "fa_model", "fa_linear", "fa_unlabelled"])
def test_python_gives_the_scores_of_the_recipe(own, full_run, system):
    scores = scores_of(own, own.models[system])
    assert scores.shape == (8, 24)
    assert np.nanmax(abs(scores - full_run.matrix(system))) < 1e-5


@pytest.mark.parametrize("system", ["cosine", "svm", "nap", "plda"])
def test_each_back_end_beats_map_on_a_planted_channel(own, system):
    ours, baseline = (
        pyfa.detection_errors(scores_of(own, own.models[s]), own.is_target) for s in (system, "map")
    )
    assert ours[0] < 0.7 * baseline[0]


@pytest.mark.parametrize("system", ["map", "fa", "fa_model", "fa_linear", "cosine", "svm", "nap", "plda"])
def test_a_saved_model_gives_the_same_scores(own, tmp_path, system):
    model = own.models[system]
    for path in (tmp_path / "folder", tmp_path / "file.npz"):
        model.save(path)
        np.testing.assert_array_equal(scores_of(own, pyfa.load(path)), scores_of(own, model))


def test_posteriors_factors_and_compensated_frames_follow_the_dense_equations(own):
    gmm, frames = own.fa.gmm_, own.test[0]
    deviations = np.sqrt(gmm.variances)
    joint = np.log(gmm.weights) + norm.logpdf(frames[:, None], gmm.means, deviations).sum(axis=2)
    posteriors = softmax(joint, axis=1)
    u = (own.fa.subspace_ * deviations[..., None]).reshape(24, 2)
    counts = np.diag(np.repeat(posteriors.sum(axis=0), 6))
    first = (posteriors.T @ frames).ravel() - counts @ gmm.means.ravel()
    weighted = u.T @ np.diag(1 / gmm.variances.ravel())
    x = np.linalg.solve(np.eye(2) + weighted @ counts @ u, weighted @ first)
    expected = {"posteriors": posteriors, "session_factors": x}
    expected["compensate"] = frames - posteriors @ (u @ x).reshape(4, 6)
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(own.fa, name)(frames), value, atol=1e-3)
        np.testing.assert_allclose(getattr(own.fa, name)(own.test[::-1])[-1], value, atol=1e-3)


def test_the_hybrid_score_is_the_baselines_on_compensated_frames(own):
    vectors = dict(own.fa.enroll(*own.enrol))
    expected = own.ubm.score_trials(vectors, own.fa.compensate(own.test))
    np.testing.assert_allclose(scores_of(own, own.fa), expected, atol=1e-4)


def test_speakers_keep_their_names_and_the_order_in_which_they_come(own):
    speakers = own.fa.enroll(own.test[:3], ["zoe", 7, "zoe"])
    assert list(speakers) == ["zoe", 7]
    np.testing.assert_allclose(speakers[7], own.fa.enroll(own.test[1])[0], atol=1e-6)


def test_ivectors_are_those_that_training_kept_and_plda_takes_them(own):
    vectors = own.ivectors.transform(own.background[0])
    np.testing.assert_allclose(vectors, own.ivectors.factors_, atol=1e-6)
    plda = pyfa.PLDA().fit(vectors, own.background[1])
    speakers = plda.enroll(own.ivectors.transform(own.enrol[0]), own.enrol[1])
    scores = plda.score_trials(speakers, own.ivectors.transform(own.test))
    np.testing.assert_allclose(scores, scores_of(own, own.models["plda"]), atol=1e-3)


def test_adaptive_s_norm_takes_the_highest_scores_of_a_cohort_without_the_enrolled(own):
    model = pyfa.FactorAnalysis(own.ubm, "linear", rank=2, adaptive_sessions=10).fit(*own.background)
    speakers, cohort = model.enroll(*own.enrol), own.background[0]
    plain = model.score_trials(speakers, own.test)
    of_models = np.sort(model.score_trials(speakers, cohort), axis=1)[:, -10:]
    of_tests = np.sort(model.score_trials(model.enroll(cohort), own.test), axis=0)[-10:]
    z = (plain - of_models.mean(axis=1, keepdims=True)) / of_models.std(axis=1, keepdims=True)
    t = (plain - of_tests.mean(axis=0)) / of_tests.std(axis=0)
    with_enrolled = model.statistics(cohort + own.enrol[0], own.background[1] + own.enrol[1])
    for given in (cohort, with_enrolled):
        np.testing.assert_allclose(
            model.score_trials(speakers, own.test, given, "as"), (z + t) / 2, atol=1e-3
        )


def test_an_svm_enrolled_without_some_speakers_is_one_that_never_had_them(own):
    frames, speakers = own.background
    masked = own.models["svm"].enroll(*own.enrol, without=["b00", "b01"])
    lacking = pyfa.SVM(own.fa).fit(frames[8:], speakers[8:]).enroll(*own.enrol)
    np.testing.assert_allclose(list(masked.values()), list(lacking.values()), atol=1e-3)
    assert (
        abs(np.subtract(list(masked.values()), list(own.models["svm"].enroll(*own.enrol).values()))).max()
        > 0.01
    )


def test_a_calibrator_finds_the_true_ratio_of_two_gaussians(tmp_path):
    rng = np.random.default_rng(0)
    is_target = rng.random(20_000) < 0.3
    informative, noise = rng.normal(2.0 * is_target), rng.normal(size=20_000)
    calibrator = pyfa.Calibrator().fit([informative, noise], is_target)
    calibrator.save(tmp_path)
    points = np.array([[0.0, 1, 2], [1, -1, 0]])
    np.testing.assert_allclose(pyfa.load(tmp_path).transform(points), 2 * points[0] - 2, atol=0.1)


def test_a_verifier_is_the_calibrated_fusion_of_its_models(own, tmp_path):
    models, cohort = [own.fa, own.models["plda"]], own.background[0]
    scores = [scores_of(own, own.fa), scores_of(own, models[1], cohort=cohort, normalise="as")]
    calibrator = pyfa.Calibrator(prior=0.5, miss_cost=1).fit(scores, own.is_target)
    pyfa.Verifier.of(models, calibrator, [None, cohort]).save(tmp_path)
    verifier, expected = pyfa.load(tmp_path), calibrator.transform(scores)
    np.testing.assert_allclose(scores_of(own, verifier), expected, atol=1e-3)
    assert verifier.score(own.enrol[0][:2], own.test[5]) == pytest.approx(expected[0, 5], abs=1e-3)
    assert verifier.threshold == pytest.approx(0)


def test_paths_samples_features_and_data_directories_give_the_same_scores(audio_run, tmp_path):
    run = audio_run
    keys = [list(run.tables[part]["utt2spk"]) for part in ("background", "test/enroll", "test/test")]
    front_end = pyfa.FrontEnd(type="lfcc")
    forms = (run.file, lambda key: (run.frames[key], 8000), lambda key: front_end.transform(run.file(key)))
    for form in forms:
        background, enrol, test = ([form(key) for key in part] for part in keys)
        speakers, names = ([key[:3] for key in part] for part in keys[:2])
        ubm = pyfa.UBM(gaussians=4, iterations=4).fit(background, speakers)
        pyfa.FactorAnalysis(ubm, rank=2, iterations=6).fit(background, speakers).save(tmp_path)
        ours, recipes = pyfa.load(tmp_path), pyfa.load(run.path / "exp/subspace/fa")
        data = run.path / "corpus/test"
        expected = recipes.score_trials(recipes.enroll(data / "enroll"), data / "test")
        np.testing.assert_allclose(ours.score_trials(ours.enroll(enrol, names), test), expected, atol=1e-5)
        np.testing.assert_allclose(ours.score_trials(ours.enroll(data / "enroll"), test), expected, atol=1e-5)


def calibrated(own, count=1):
    return pyfa.Calibrator().fit([scores_of(own, own.fa)] * count, own.is_target)


MISUSE = {
    "nearest is 'gaussians'": lambda own: pyfa.UBM(gausians=4),
    "built on a fitted model": lambda own: pyfa.FactorAnalysis(pyfa.UBM()),
    "scoring must be one of": lambda own: pyfa.FactorAnalysis(own.ubm, "svm"),
    "cannot show how sessions differ": lambda own: pyfa.FactorAnalysis(own.ubm).fit(own.test),
    "24 utterances, but 2 speakers": lambda own: own.fa.enroll(own.test, ["a", "b"]),
    "other features": lambda own: own.fa.enroll([np.ones((50, 5))]),
    "list of recordings is empty": lambda own: own.fa.enroll([]),
    "have their own speakers": lambda own: own.fa.enroll(own.fa.statistics(own.test[:1]), ["a"]),
    "role must be": lambda own: own.fa.statistics(own.test, role="train"),
    "enrolled with another model": lambda own: own.fa.score_trials(own.ubm.enroll(own.test), own.test),
    "not of this model's size": lambda own: own.fa.score_trials(own.enrol[0], own.test),
    "as `enroll` returns them": lambda own: own.fa.score_trials(["a.wav"], own.test),
    "need a cohort": lambda own: scores_of(own, own.fa, normalise="z"),
    "not a normalisation": lambda own: scores_of(own, own.fa, cohort=own.background[0], normalise="s"),
    "needs three speakers who": lambda own: scores_of(own, own.fa, cohort=own.background[0][:2]),
    "need a PLDA": lambda own: own.ivectors.enroll(own.test),
    "needs an i-vector extractor": lambda own: pyfa.PLDA(own.fa).fit(*own.background),
    "PLDA needs three speakers": lambda own: pyfa.PLDA(own.ivectors).fit(own.test),
    "a row a session": lambda own: pyfa.PLDA().fit(*own.background),
    "not on i-vectors": lambda own: pyfa.SVM(own.ivectors).fit(*own.background),
    "no impostors": lambda own: own.fa.scored_by("svm").enroll(own.test),
    "of the shape": lambda own: pyfa.Calibrator().fit(np.ones((4, 2)), [0, 1, 0, 1]),
    "a number for each trial": lambda own: pyfa.Calibrator().fit([1, 2], [0, 1], folds=[1, 2, 3]),
    "both target and non-target": lambda own: pyfa.Calibrator().fit([1, 2], [1, 1]),
    "of 2 systems, not 1": lambda own: pyfa.Verifier.of([own.fa], calibrated(own, 2)),
    "cannot hold an SVM": lambda own: pyfa.Verifier.of([own.models["svm"]], calibrated(own)),
    "a list of models": lambda own: pyfa.Verifier.of(own.fa, calibrated(own)),
    "must agree": lambda own: pyfa.Verifier.of([own.fa, own.models["cosine"]], calibrated(own, 2)),
    "one test recording": lambda own: pyfa.Verifier.of([own.fa], calibrated(own)).score(own.test, own.test),
    "the truths": lambda own: pyfa.detection_errors(np.ones((2, 3)), np.ones((3, 2))),
}


@pytest.mark.parametrize("message", MISUSE)
def test_misuse_is_explained(own, message):
    with pytest.raises(UserError, match=message):
        MISUSE[message](own)


def test_a_model_that_is_not_fitted_says_so(own):
    with pytest.raises(AttributeError, match="call fit first"):
        pyfa.UBM().enroll(own.test)


@pytest.mark.parametrize("has_cohort", [False, True])
def test_a_verifier_gives_the_ratios_that_it_was_calibrated_to(own, has_cohort):
    model, cohort = own.models["fa_linear"], own.background[0] if has_cohort else None
    scores = scores_of(own, model, cohort=cohort, normalise="as" if has_cohort else None)
    verifier = pyfa.Verifier.calibrated([model], *own.enrol, own.test, own.is_target, cohort)
    expected = pyfa.Calibrator().fit(scores, own.is_target).transform(scores)
    np.testing.assert_allclose(scores_of(own, verifier), expected, atol=1e-3)
