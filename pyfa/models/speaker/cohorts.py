"""Choose a cohort and the SVMs' impostors from the background, and normalise scores by a cohort."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.io.data_dir import invert
from pyfa.io.sessions import Sessions
from pyfa.models.speaker.pairs import Pairs, renumbered
from pyfa.settings import Settings
from pyfa.speaker.normalisation import ADAPTIVE, CohortScores, FlatCohortError, adaptive_normalise, normalise
from pyfa.speaker.sampling import spread_over_speakers

# From the indices of models and of tests to their scores. The cohort's indices follow those of the pairs.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PAIRS_AT_ONCE = 1_000_000


def has_enough_speakers(cohort: Sessions) -> bool:
    """ZT-norm needs the scores of each cohort model on two other speakers."""
    return len(cohort.people) >= 3


def choose_cohort(background: Sessions, settings: Settings) -> Sessions:
    """Sessions of each sex, spread over speakers. There are none if the background is too small."""

    def drawn(pool: list[str]) -> list[str]:
        size = min(settings["cohort.sessions"], int(settings["cohort.max_share"] * len(pool)))
        chosen = spread_over_speakers(background.only(pool).speaker)[:size]
        return chosen if has_enough_speakers(background.only(chosen)) else []

    pools = invert({key: background.sex(key) for key in background.speaker}).values()
    by_sex = [key for pool in pools for key in drawn(pool)]
    return background.only(by_sex or drawn(list(background.speaker)))


def choose_impostors(background: Sessions, cohort: Sessions | None, settings: Settings) -> Sessions:
    pool = background.only(background.speaker.keys() - (cohort.speaker if cohort else ()))
    return background.only(spread_over_speakers(pool.speaker)[: settings["svm.impostors"]])


def is_matched(cohort: Sessions, sex: str) -> bool:
    """Whether models of this sex are normalised by their own sex alone, and not by the whole cohort."""
    return bool(sex) and has_enough_speakers(cohort.only(k for k in cohort.speaker if cohort.sex(k) == sex))


def normalised_scores(
    score: Score,
    pairs: Pairs,
    sex: Mapping[Any, str],
    cohort: Sessions,
    kinds: Sequence[str],
    settings: Settings,
) -> dict[str, np.ndarray]:
    """The plain scores under "", and those of each kind under its name. `sex` is that of the models."""
    model_sexes = np.array([sex.get(name, "") for name in pairs.models])
    cohort_sexes = np.array([cohort.sex(key) for key in cohort.speaker])
    # For each sex, a mask of its pairs and a mask of the cohort's sessions that serve them.
    groups = [
        ((model_sexes == own)[pairs.model_index], (cohort_sexes == own) | (not is_matched(cohort, own)))
        for own in np.unique(model_sexes)
    ]
    plain, scores = _score_with_cohort(score, pairs, _needed(pairs, groups, cohort, kinds))
    rows = {"": plain} | {kind: np.empty(len(plain)) for kind in kinds}
    try:
        for start in range(0, len(plain), _PAIRS_AT_ONCE):
            block = slice(start, start + _PAIRS_AT_ONCE)
            for of_sex, members in groups:
                chosen = start + np.flatnonzero(of_sex[block])
                models, model_index = renumbered(pairs.model_index[chosen])
                tests, test_index = renumbered(pairs.test_index[chosen])
                part = CohortScores(
                    scores.models[np.ix_(models, members)],
                    scores.tests[np.ix_(members, tests)],
                    scores.cohort[np.ix_(members, members)],
                )
                for kind in set(kinds) - {ADAPTIVE}:
                    rows[kind][chosen] = normalise(kind, plain[chosen], model_index, test_index, part)
            if ADAPTIVE in kinds:
                top = settings["cohort.adaptive_sessions"]
                each = plain[block], pairs.model_index[block], pairs.test_index[block]
                rows[ADAPTIVE][block] = adaptive_normalise(*each, scores.models, scores.tests, top)
    except FlatCohortError:
        raise UserError(
            f"the scores of the cohort have no variance. Check that the sessions of {cohort.speech.path} "
            "are not copies of one recording, or set 'normalisations: []'."
        ) from None
    return rows


def _needed(
    pairs: Pairs, groups: Sequence[tuple[np.ndarray, np.ndarray]], cohort: Sessions, kinds: Sequence[str]
) -> CohortScores:
    """Masks of the cohort's scores that these kinds of normalisation use."""
    size = len(cohort.speaker)
    of_models = np.full((len(pairs.models), size), ADAPTIVE in kinds)
    of_tests = np.full((size, len(pairs.tests)), ADAPTIVE in kinds)
    of_cohort = np.full((size, size), False)
    for chosen, members in groups:
        of_models[np.ix_(renumbered(pairs.model_index[chosen])[0], members)] |= "z" in kinds or "zt" in kinds
        of_tests[np.ix_(members, renumbered(pairs.test_index[chosen])[0])] |= "t" in kinds or "zt" in kinds
        of_cohort[np.ix_(members, members)] |= "zt" in kinds
    people = np.array([cohort.person(key) for key in cohort.speaker])
    return CohortScores(of_models, of_tests, of_cohort & (people[:, None] != people))


def _score_with_cohort(score: Score, pairs: Pairs, needed: CohortScores) -> tuple[np.ndarray, CohortScores]:
    """Score the pairs and what is needed of the cohort together, so that each test is prepared once."""
    models, tests = len(pairs.models), len(pairs.tests)
    masks = needed.models, needed.tests, needed.cohort
    corners = np.array([(0, tests), (models, 0), (models, tests)])  # the first model and test of each mask
    indices = [(pairs.model_index, pairs.test_index)]
    indices += [
        (np.argwhere(mask) + corner).T.astype(np.int32) for mask, corner in zip(masks, corners, strict=True)
    ]
    boundaries = np.cumsum([len(own[0]) for own in indices])[:-1]
    plain, *parts = np.split(score(*map(np.concatenate, zip(*indices, strict=True))), boundaries)
    matrices = [np.full(mask.shape, np.nan) for mask in masks]
    for matrix, mask, part in zip(matrices, masks, parts, strict=True):
        matrix[mask] = part
    return plain, CohortScores(*matrices)
