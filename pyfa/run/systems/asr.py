"""Recognition systems. A name is one of the paper's, then any methods that extend it: ssgmm8+sp+vtln."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.labels import DERIVED
from pyfa.io.results import Plan, System
from pyfa.settings import Settings

BEST = "best"
# In the order of the paper's tables.
_FAMILIES = {
    "si_adult": "Baseline trained on adults only",
    "si": "Speaker-independent baseline",
    "oracle_age": "Adapted to the known age group",
    "oracle_sex_age": "Adapted to the known sex and age",
    "ca": "Adapted to each of {} voice classes",
    "sw": "Own weights for each of {} voice classes",
    "sgmm": "Stranded GMM",
    "ssgmm": "Stranded GMM built on {} voice classes",
}
# In the order in which they are trained, each from the `si` of those before it.
_METHODS = {
    "fine": "shorter frames",
    "sp": "speed copies",
    "wp": "warped copies",
    "vtln": "vocal-tract warping",
    "lda": "LDA",
    "sat": "speaker adaptation",
}
_WITH_CLASSES, _EXTENDED = ("ca", "sw", "ssgmm"), ("si", "sw", "ssgmm")
_ORACLES = {"oracle_age": "age", "oracle_sex_age": "sex_age"}
_TABLES = (
    "Table 1. Training on adults or on everyone, and adapting to known groups",
    "Table 2. Unsupervised classes and stranded GMMs",
    "Beyond the paper",
)


class Name(NamedTuple):
    family: str
    classes: int
    methods: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Name":
        base, *methods = text.split("+")
        counted = re.fullmatch(r"(ca|sw|ssgmm)([1-9][0-9]{0,5})", base)
        return cls(*((counted[1], int(counted[2])) if counted else (base, 0)), tuple(methods))

    @property
    def variant(self) -> str:
        return "".join(f"+{method}" for method in self.methods)

    def __str__(self) -> str:
        return f"{self.family}{self.classes or ''}{self.variant}"


def describe(text: str) -> System:
    name = Name.of(text)
    if name.family not in _FAMILIES or not set(name.methods) <= _METHODS.keys():
        words = "The fewest errors in tuning" if text == BEST else "A system of this recipe's own"
        return System(text, words, _TABLES[2])
    words = _FAMILIES[name.family].format(name.classes)
    if name.methods:
        words = f"{'Baseline' if name.family == 'si' else words}, with {', '.join(map(_METHODS.__getitem__, name.methods))}"
    table = _TABLES[2 if name.methods else int(name.family not in ("si_adult", "si", *_ORACLES))]
    return System(text, words, table, name.family, name.classes or None, name.variant)


def _in_order(names: Iterable[Name]) -> list[Name]:
    methods, families = list(_METHODS), list(_FAMILIES)
    return sorted(
        set(names),
        key=lambda own: ([*map(methods.index, own.methods)], families.index(own.family), own.classes),
    )


def _spell_out(texts: Iterable[str], key: str, settings: Settings) -> list[Name]:
    """Each bare family name stands for every class count."""
    names = []
    for text in map(str.lower, texts):
        family, classes, methods = Name.of(text)
        if family not in _FAMILIES:
            nearest = difflib.get_close_matches(family, [*_FAMILIES, BEST], n=1, cutoff=0)[0]
            raise UserError(f"{key}: '{text}' is not a system. The nearest is '{nearest}'")
        if unknown := [method for method in methods if method not in _METHODS]:
            raise UserError(f"{key}: '{text}': '+{unknown[0]}' is not one of +{', +'.join(_METHODS)}")
        if methods and family not in _EXTENDED:
            raise UserError(f"{key}: '{text}': only {', '.join(_EXTENDED)} take a '+{methods[0]}'")
        for count in settings["classes.counts"] if family in _WITH_CLASSES and not classes else [classes]:
            names.append(Name(family, count, tuple(method for method in _METHODS if method in methods)))
            if count == 1 or count & (count - 1):
                raise UserError(
                    f"{key}: '{names[-1]}': classes are made by halving, so use 2, 4, 8, 16 and so on"
                )
    return _in_order(names)


def requested(settings: Settings) -> tuple[list[Name], list[Name] | None]:
    """The systems to run, and those that best.among names if `best` is wanted."""
    if not (texts := [text.lower() for text in settings["systems"]]):
        raise UserError("systems: the list is empty. Name at least one, such as si")
    named = _spell_out(settings["best.among"], "best.among", settings) if BEST in texts else None
    if oracles := [name for name in named or () if name.family in _ORACLES]:
        raise UserError(f"best.among: '{oracles[0]}' needs each speaker's group, which new audio lacks")
    listed = _spell_out((text for text in texts if text != BEST), "systems", settings)
    return _in_order([*listed, *(named or ())] or [Name.of("si")]), named


Groups = Sequence[Collection[str]]  # those of each speaker


class Facts(NamedTuple):
    """What the data can support. Each set that is trained on, in tuning too, has to."""

    gaussians: int
    utterances: int
    training: Sequence[Groups]
    tuning: Groups | None  # None with nothing to tune on
    tests: Mapping[str, Groups]
    obstacle: Callable[[tuple[str, ...]], str]  # why these methods cannot be used together, if they cannot
    can_export: bool


def make_plan(settings: Settings, facts: Facts, own: Sequence[str] = ()) -> Plan:
    """`own` are systems that the recipe adds by itself."""
    (asked, named), plan, left_out, names = requested(settings), Plan(), dict[str, list[str]](), list[Name]()
    for name in asked:
        if reason := _obstacle(name, facts):
            left_out.setdefault(reason, []).append(str(name))
            continue
        names.append(name)
        plan.rows[str(name)] = [test for test, groups in facts.tests.items() if not _unlabelled(name, groups)]
        for test in facts.tests.keys() - plan.rows[str(name)]:
            left_out.setdefault(f"in {test}, {_unlabelled(name, facts.tests[test])}", []).append(str(name))
    plan.notes += [f"Left out: {', '.join(texts)}: {reason}." for reason, texts in sorted(left_out.items())]
    if not (names or own):
        raise UserError("\n".join(["systems: the data supports none of those chosen.", *plan.notes]))
    plan.rows |= {text: list(facts.tests) for text in own}
    plan.jobs = {
        "gaussians": [facts.gaussians],
        "systems": list(plan.rows),
        **_training_jobs(settings, names, facts.gaussians),
    }
    plan.jobs |= {f"systems:{test}": plan.systems_of(test) for test in facts.tests}
    plan.jobs |= {"tuning": []} if facts.tuning is not None else {}
    plan.jobs |= {"held_out": []} if len(facts.training) > 1 else {}

    # Unless they are named, best is one of the systems that need nothing but a recording. Ties go to the first.
    usable = [name for name in names if name.family not in _ORACLES and "sat" not in name.methods]
    usable.sort(key=lambda name: name.family == "si_adult")
    if named is not None and (candidates := [name for name in named if name in names] or [*usable, *own]):
        plan.jobs[BEST], plan.rows[BEST] = (
            candidates[: None if facts.tuning is not None else 1],
            list(facts.tests),
        )
        plan.jobs |= {"export": []} if facts.can_export else {}
        plan.notes += ["No model.npz: the data came as features, so there is no front end to store."] * (
            not facts.can_export
        )
    elif named is not None:
        plan.notes.append(
            "Left out: best: no system works without labels or speaker ids, and best.among names none."
        )
    plan.notes += ["The decoding settings were not tuned: nothing was held out."] * (facts.tuning is None)
    plan.fold_jobs = plan.jobs
    return plan


def _training_jobs(settings: Settings, names: list[Name], gaussians: int) -> dict[str, Sequence[object]]:
    """Each system, with those that it is built from. An `si` has its number of Gaussians."""
    needed = {*names, *(name._replace(family="sw") for name in names if name.family == "ssgmm")}
    needed |= {Name("si", 0, name.methods[:end]) for name in names for end in range(len(name.methods) + 1)}
    jobs: dict[str, Sequence[object]] = {}
    for name in _in_order(needed):
        factor = settings["perturbation.gaussian_factor"] if {"sp", "wp"} & {*name.methods} else 1
        jobs[str(name)] = [gaussians * factor]
        jobs |= {f"alignment{name.variant}": []} if name.family == "sw" else {}
    plain = [name for name in _in_order(needed) if not name.methods]
    jobs["class_counts"] = counts = sorted({name.classes for name in needed} - {0})
    jobs["drawn"] = drawn = [
        own for family in ("sw", "sgmm", "ssgmm") for own in [n for n in plain if n.family == family][-1:]
    ]
    return jobs | dict.fromkeys(["classes"] * bool(counts) + ["figures"] * bool(counts or drawn), ())


def _obstacle(name: Name, facts: Facts) -> str:
    if name.classes and facts.gaussians % name.classes:
        return f"the classes must share out a state's Gaussians ({facts.gaussians}) evenly"
    if name.classes > facts.utterances:
        return "there are more classes than training utterances"
    if name.methods:
        return facts.obstacle(name.methods)
    if name.family == "si_adult":
        if all("adult" in groups for groups in facts.training[0]):
            return "every training speaker is an adult, so it equals si"
        return "no training speaker is labelled adult" * (
            not all(any("adult" in g for g in own) for own in facts.training)
        )
    if name.family in _ORACLES:
        wanted = set(DERIVED[_ORACLES[name.family]])
        if any(len({group for groups in own for group in groups} & wanted) < 2 for own in facts.training):
            return "the training speakers are not labelled as two groups or more"
    return _unlabelled(name, facts.tuning or ())


def _unlabelled(name: Name, speakers: Groups) -> str:
    wanted = DERIVED[_ORACLES[name.family]] if name.family in _ORACLES else ()
    is_short = wanted and not all(set(wanted) & set(groups) for groups in speakers)
    return f"not every speaker is labelled {' or '.join(wanted)}" if is_short else ""
