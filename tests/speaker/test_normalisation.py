from statistics import fmean, pstdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.speaker.normalisation import KINDS, CohortScores, FlatCohortError, normalise


def standardised(score, impostor_scores):
    kept = [value for value in impostor_scores if not np.isnan(value)]
    return (score - fmean(kept)) / pstdev(kept)


@given(st.integers(0, 99))
def test_normalisations_equal_a_plain_loop_on_cohorts_that_are_not_square(seed):
    rng = np.random.default_rng(seed)
    cohort = CohortScores(rng.normal(size=(3, 7)), rng.normal(size=(5, 4)), rng.normal(size=(5, 7)))
    cohort.cohort[range(5), range(5)] = np.nan
    scores, models, tests = rng.normal(size=9), rng.integers(3, size=9), rng.integers(4, size=9)
    expected = {kind: [] for kind in KINDS}
    for score, m, t in zip(scores, models, tests, strict=True):
        z = standardised(score, cohort.models[m])
        expected["z"].append(z)
        expected["t"].append(standardised(score, cohort.tests[:, t]))
        expected["zt"].append(
            standardised(z, [standardised(cohort.tests[c, t], cohort.cohort[c]) for c in range(5)])
        )
    for kind in KINDS:
        np.testing.assert_allclose(normalise(kind, scores, models, tests, cohort), expected[kind])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [0.0, 0.1, np.nan])
def test_a_cohort_without_variance_is_refused(kind, value):
    flat, first = np.full((3, 3), value), np.zeros(1, int)
    with pytest.raises(FlatCohortError):
        normalise(kind, np.ones(1), first, first, CohortScores(flat, flat, flat))
