"""The robust verifier's equations, against dense formulas and planted models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from pyfa.models.speaker.panels import Seat, make_panels
from pyfa.speaker.calibration import fit_calibration
from pyfa.speaker.evidence import Evidence
from pyfa.speaker.judge import Judge, Objective
from pyfa.speaker.normalisation import adaptive_normalise
from pyfa.speaker.place import common_directions, local_calibration, local_scores
from pyfa.speaker.voiceprints import Nuisance, Prints

THRESHOLD = np.log(9.9)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def prints_of(voices, means=0.0, deviations=1.0):
    ones = np.ones(len(voices))
    return Prints(voices, voices, voices, voices, means * ones, deviations * ones, *[ones] * 5)


def test_the_nuisance_is_the_planted_one():
    rng = np.random.default_rng(0)
    speakers, planted = np.repeat(range(30), 10), np.linalg.qr(rng.normal(size=(80, 3)))[0].T
    vectors = 3 * rng.normal(size=(30, 80))[speakers] + 5 * rng.normal(size=(300, 3)) @ planted
    nuisance = Nuisance.fit(vectors + 0.1 * rng.normal(size=vectors.shape), speakers, 3)
    assert_allclose(nuisance.directions.T @ nuisance.directions, planted.T @ planted, atol=0.01)
    left = nuisance.removed(vectors)
    assert np.sum(left[0] * left[1]) > 0.999 > 0.5 > np.sum(left[0] * left[10])


def test_the_score_is_adaptive_s_norm():
    rng = np.random.default_rng(0)
    voices, cohort = unit(rng.normal(size=(6, 20))), unit(rng.normal(size=(40, 20)))
    highest, (i, j) = np.sort(voices @ cohort.T)[:, -10:], np.triu_indices(6, 1)
    prints = prints_of(voices, highest.mean(axis=1), highest.std(axis=1))
    expected = adaptive_normalise((voices @ voices.T)[i, j], i, j, voices @ cohort.T, cohort @ voices.T, 10)
    assert_allclose(Evidence.of(prints, prints, i, j).score, expected)
    assert_allclose(Evidence.of(prints, prints, j[:1], i[:1]).score, expected[:1])


def test_the_objectives_gradient_is_its_slope():
    rng = np.random.default_rng(0)
    objective = Objective(*rng.normal(size=(2, 50, 2)), rng.random(50), rng.random(50), THRESHOLD, 0.1)
    point, step = rng.normal(0, 0.3, (2, 2 * 8 + 2 * 10 + 1))
    change = objective(point + 1e-3 * step)[0] - objective(point - 1e-3 * step)[0]
    assert change / 2e-3 == pytest.approx(objective(point)[1] @ step, rel=1e-3)


def planted(count, rng):
    """Scores are N(0, 1) or N(4, 1), and 3 more where the ripples are shared."""
    is_target, is_shared = rng.random((2, count)) < 0.5
    score, ripples = rng.normal(4 * is_target + 3 * is_shared), rng.normal(0.8 * is_shared, 0.03)
    ones, sides = np.ones(count), np.sort(rng.normal(10, 0.5, (4, count, 2)))
    evidence = Evidence(score, 0 * ones, ones, ripples, ripples / 5, ripples, rng.random(count), *sides)
    return evidence, is_target, is_shared, 4 * (score - 3 * is_shared) - 8


@pytest.fixture(scope="module")
def judge():
    evidence, is_target, is_shared, _ = planted(30_000, np.random.default_rng(0))
    plain = fit_calibration(evidence.plain[~is_shared], is_target[~is_shared], THRESHOLD)
    return Judge.fit(plain, evidence, is_target, np.ones(30_000), THRESHOLD, 60)


def test_the_judge_finds_the_true_ratio_with_and_without_a_shared_condition(judge):
    evidence, _, is_shared, truth = planted(3000, np.random.default_rng(1))
    errors = np.abs(judge.ratios(evidence) - truth)
    for chosen in is_shared, ~is_shared:
        assert errors[chosen & (np.abs(truth - THRESHOLD) < 2)].mean() < 0.6


def test_a_higher_score_never_lowers_the_ratio(judge):
    evidence = planted(500, np.random.default_rng(2))[0]
    assert (judge.ratios(evidence._replace(cosine=evidence.cosine + 0.1)) > judge.ratios(evidence)).all()


def test_speech_is_unfamiliar_only_if_both_sides_are(judge):
    evidence = planted(500, np.random.default_rng(3))[0]
    assert judge.familiarity(evidence).mean() > 0.97
    assert judge.familiarity(evidence._replace(distance=np.add(evidence.distance, [0, 9]))).mean() > 0.97
    assert judge.familiarity(evidence._replace(distance=evidence.distance + 9)).max() < 0.01


def test_local_scores_are_cosines_without_the_common_directions():
    rng = np.random.default_rng(0)
    voices, (i, j) = unit(rng.normal(size=(30, 200)) + rng.normal(size=200)), np.triu_indices(10, 1)
    directions, prints = common_directions(voices[10:]), prints_of(voices)
    assert_allclose(directions @ directions.T, np.eye(4), atol=1e-9)
    left = unit(voices - voices @ directions.T @ directions)
    scores = local_scores(directions, prints, prints, (i, j), Evidence.of(prints, prints, i, j))
    assert_allclose(scores, (left @ left.T)[i, j])
    assert scores.mean() < 0.1 < 0.4 < (voices @ voices.T)[i, j].mean()


@pytest.mark.parametrize("unlabelled_true_pairs", [0, 50])
def test_without_labels_few_local_impostors_pass(unlabelled_true_pairs):
    scores = np.random.default_rng(0).normal(7, 2, 5000)
    scores[:unlabelled_true_pairs] += 30
    calibration = local_calibration(scores, np.zeros(5000, bool), 0.5, THRESHOLD)
    assert 0.0005 < norm.sf((THRESHOLD - calibration.offset) / 0.5, 7, 2) < 0.006


@given(occasions=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=6), min_size=6, max_size=25))
def test_panels_hold_each_session_once_and_keep_a_person_in_one_fold(occasions):
    seats = [
        Seat(f"{person}-{number}", str(person), f"{person} {own}", "mf"[person % 2])
        for person, each in enumerate(occasions)
        for number, own in enumerate(each)
    ]
    panels = make_panels(seats, 3, 1000)
    dealt = [seat for panel in panels for seat in panel]
    assert sorted(seat.session for seat in dealt) == sorted(seat.session for seat in seats)
    assert len({(seat.person, seat.fold) for seat in dealt}) == len(occasions)
    assert all(len({(seat.fold, seat.sex) for seat in panel}) == 1 for panel in panels)
