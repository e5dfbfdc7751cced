"""Choose a cohort from the background, and normalise scores by it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pyfa.errors import UserError
from pyfa.io.data_dir import invert
from pyfa.io.sessions import Sessions
from pyfa.models.speaker.scorer import Pairs
from pyfa.settings import Settings
from pyfa.speaker.normalisation import ADAPTIVE, CohortScores, FlatCohortError, adaptive_normalise, normalise
from pyfa.speaker.sampling import spread_over_speakers

# ZT-norm needs the scores of each cohort model on two other speakers.
LEAST_COHORT_SPEAKERS = 3
_PEOPLE = {"m": "men", "f": "women", "": "speakers of unknown sex"}


def choose_cohort(background: Sessions, settings: Settings) -> Sessions:
    """Sessions of each sex, spread over speakers. There are none if the background is too small."""

    def drawn(pool: list[str]) -> list[str]:
        size = min(settings["cohort.sessions"], int(settings["cohort.max_share"] * len(pool)))
        chosen = spread_over_speakers(background.only(pool).speaker)[:size]
        return chosen if len(background.only(chosen).people) >= LEAST_COHORT_SPEAKERS else []

    by_sex = invert({key: background.sex(key) for key in background.speaker}).values()
    return background.only([key for pool in by_sex for key in drawn(pool)] or drawn(list(background.speaker)))


def choose_impostors(background: Sessions, cohort: Sessions | None, settings: Settings) -> Sessions:
    pool = background.only(background.speaker.keys() - (cohort.speaker if cohort else ()))
    return background.only(spread_over_speakers(pool.speaker)[: settings["svm.impostors"]])


def matched_by_sex(cohort: Sessions, sex: str) -> bool:
    people = {cohort.person(key) for key in cohort.speaker if cohort.sex(key) == sex}
    return bool(sex) and len(people) >= LEAST_COHORT_SPEAKERS


def cohort_notes(
    background: Sessions, tested: Mapping[str, set[str]], sexes: set[str], has_svms: bool, settings: Settings
) -> list[str]:
    """For the table. `tested` has each test set's people, and `sexes` those of the models."""
    cohort, notes = choose_cohort(background, settings), []
    for name, people in tested.items():
        if shared := len(background.people & people):
            notes.append(
                f"{shared} background speakers are also enrolled or tested in {name}. They are masked out of its "
                "cohort and SVM impostors, but the UBM and U have seen them."
            )
        if len(cohort.without(people).people) < LEAST_COHORT_SPEAKERS:
            notes.append(
                f"No Z-, T-, ZT- or S-norm in {name}: a cohort needs {LEAST_COHORT_SPEAKERS} background speakers who are neither enrolled nor tested."
            )
    sizes = Counter(map(cohort.sex, cohort.speaker))
    notes += [
        f"The background names too few {_PEOPLE[sex]}: their cohort is not matched by sex."
        for sex in sorted(sexes)
        if sex and sizes and not matched_by_sex(cohort, sex)
    ]
    if any(size < settings["cohort.sessions"] for size in sizes.values()):
        listed = ", ".join(f"{size} for {_PEOPLE[sex]}" for sex, size in sorted(sizes.items()))
        notes.append(f"Cohort sessions: {listed}, not {settings['cohort.sessions']}.")
    if (
        has_svms
        and (count := len(choose_impostors(background, cohort, settings).speaker)) < settings["svm.impostors"]
    ):
        notes.append(f"The SVMs train against {count:,} sessions, not {settings['svm.impostors']:,}.")
    return notes


def normalised_scores(
    score: Callable[[np.ndarray, np.ndarray], np.ndarray],
    pairs: Pairs,
    model_sexes: Sequence[str],
    cohort: Sessions,
    kinds: Sequence[str],
    settings: Settings,
) -> dict[str, np.ndarray]:
    """score(models, tests) takes indices, in which the cohort's follow those of the pairs."""
    sexes, cohort_sexes = np.array(model_sexes), np.array([cohort.sex(key) for key in cohort.speaker])
    members = {sex: (cohort_sexes == sex) | (not matched_by_sex(cohort, sex)) for sex in set(model_sexes)}
    plain, scores = _with_cohort(
        score, pairs, sexes, members, np.array([*map(cohort.person, cohort.speaker)]), kinds
    )
    rows = {"": plain} | {kind: np.empty(len(plain)) for kind in kinds}
    try:
        for sex, chosen in members.items():
            own = (sexes == sex)[pairs.model_index]
            models, model_index = np.unique(pairs.model_index[own], return_inverse=True)
            tests, test_index = np.unique(pairs.test_index[own], return_inverse=True)
            blocks = (
                (scores.models, models, chosen),
                (scores.tests, chosen, tests),
                (scores.cohort, chosen, chosen),
            )
            part = CohortScores(*(block[np.ix_(first, second)] for block, first, second in blocks))
            for kind in set(kinds) - {ADAPTIVE}:
                rows[kind][own] = normalise(kind, plain[own], model_index, test_index, part)
        if ADAPTIVE in kinds:
            top = settings["cohort.adaptive_sessions"]
            rows[ADAPTIVE] = adaptive_normalise(plain, *pairs[2:], scores.models, scores.tests, top)
    except FlatCohortError:
        raise UserError(
            f"the scores of the cohort have no variance. Check that the sessions of {cohort.speech.path} are not "
            "copies of one recording, or set 'normalisations: []'."
        ) from None
    return rows


def _with_cohort(
    score: Callable[[np.ndarray, np.ndarray], np.ndarray],
    pairs: Pairs,
    sexes: np.ndarray,
    members: dict[str, np.ndarray],
    people: np.ndarray,
    kinds: Sequence[str],
) -> tuple[np.ndarray, CohortScores]:
    """Score the pairs and what the normalisations need, in one pass over the tests and the cohort."""
    models, tests, size = len(pairs.models), len(pairs.tests), len(people)
    of_models, of_tests = (np.full(shape, ADAPTIVE in kinds) for shape in ((models, size), (size, tests)))
    of_cohort = np.zeros((size, size), bool)
    for sex, own in members.items():
        tried = np.unique(pairs.test_index[(sexes == sex)[pairs.model_index]])
        of_models[np.ix_(sexes == sex, own)] |= "z" in kinds or "zt" in kinds
        of_tests[np.ix_(own, tried)] |= "t" in kinds or "zt" in kinds
        of_cohort[np.ix_(own, own)] |= "zt" in kinds
    of_cohort &= people[:, None] != people

    # Each block of CohortScores: where its models and its tests begin, and which of its pairs are needed.
    blocks = [(0, tests, of_models), (models, 0, of_tests), (models, tests, of_cohort)]
    indices = [np.column_stack([pairs.model_index, pairs.test_index])]
    indices += [np.argwhere(needed) + np.array([row, column]) for row, column, needed in blocks]
    plain, *parts = np.split(score(*np.vstack(indices).T), np.cumsum([len(part) for part in indices])[:-1])
    matrices = [np.full(needed.shape, np.nan) for _, _, needed in blocks]
    for matrix, (_, _, needed), part in zip(matrices, blocks, parts, strict=True):
        matrix[needed] = part
    return plain, CohortScores(*matrices)
