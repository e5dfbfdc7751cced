"""Recognition systems. A name is one of the paper's, then any methods that extend it: ssgmm8+sp+vtln."""

import difflib
import re
from collections import defaultdict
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
    "wide": "the full band",
    "fine": "shorter frames",
    "cmn": "speakers' means",
    "sp": "speed copies",
    "wp": "warped copies",
    "vtln": "vocal-tract warping",
    "tri": "triphones",
    "lda": "LDA",
    "sat": "speaker adaptation",
    "sub": "a subspace GMM",
}
_STARTS = ("wide", "fine", "cmn")  # these change the front end, so together they begin from nothing
_COPIES = ("sp", "wp")
_WITH_CLASSES, _EXTENDED = ("ca", "sw", "ssgmm"), ("si", "sw", "ssgmm")
_ORACLES = {"oracle_age": DERIVED["age"], "oracle_sex_age": DERIVED["sex_age"]}
_TABLE_1 = "Table 1. Training on adults or on everyone, and adapting to known groups"
_TABLE_2 = "Table 2. Unsupervised classes and stranded GMMs"
_HOURS_WITHOUT_COPIES = 20
_BEYOND = "Beyond the paper"


class Name(NamedTuple):
    family: str
    classes: int
    methods: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Name":
        base, *methods = text.split("+")
        counted = re.fullmatch(r"(ca|sw|ssgmm)([1-9][0-9]{0,5})", base)
        if counted:
            return cls(counted[1], int(counted[2]), tuple(methods))
        return cls(base, 0, tuple(methods))

    def ordered(self) -> "Name":
        """With its methods in the order of training. Triphones need the copies only for their last tree."""
        order = [method for method in _METHODS if method in self.methods]
        if "tri" in order:
            order.sort(key=lambda method: 2 * (method in ("sat", "sub")) + (method in _COPIES))
        return self._replace(methods=tuple(order))

    @property
    def variant(self) -> str:
        return "".join(f"+{method}" for method in self.methods)

    def __str__(self) -> str:
        return f"{self.family}{self.classes or ''}{self.variant}"


def describe(text: str) -> System:
    name = Name.of(text)
    if text == BEST:
        return System(text, "The chosen system", _BEYOND)
    if name.family not in _FAMILIES or not set(name.methods) <= _METHODS.keys():
        return System(text, "A system of your own", _BEYOND)
    words = _FAMILIES[name.family].format(name.classes or "its")
    table = _TABLE_1 if name.family in ("si_adult", "si", *_ORACLES) else _TABLE_2
    if name.methods:
        methods = ", ".join(_METHODS[method] for method in name.methods)
        words = f"{'Baseline' if name.family == 'si' else words}, with {methods}"
        table = _BEYOND
    return System(text, words, table, name.family, name.classes or None, name.variant)


def _in_order(names: Iterable[Name]) -> list[Name]:
    methods, families = list(_METHODS), list(_FAMILIES)

    def place(name: Name) -> tuple[list[int], int, int]:
        return [methods.index(own) for own in name.methods], families.index(name.family), name.classes

    return sorted(set(names), key=place)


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
        if "sub" in methods and (family != "si" or "tri" not in methods):
            raise UserError(f"{key}: '{text}': '+sub' goes only with si and '+tri', as in si+tri+lda+sub")
        for count in settings["classes.counts"] if family in _WITH_CLASSES and not classes else [classes]:
            names.append(Name(family, count, methods).ordered())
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
    training: Groups
    kept: Groups | None  # the speakers that still train when some are held out
    tuning: Groups  # empty with nothing to tune on
    tests: Mapping[str, Groups]
    obstacle: Callable[[tuple[str, ...]], str]  # why these methods cannot be used together, if they cannot
    has_audio: bool
    wide_rate: int = 0  # the rate of +wide, or 0 if the audio has no more band than the default front end
    hours: float = 0.0  # of training speech
    has_speakers: bool = False  # whether utt2spk joins any utterances


def recommended(facts: Facts) -> Name:
    """The system that is strongest on most data of this kind and amount."""
    suits = {
        "wide": bool(facts.wide_rate),
        "cmn": facts.has_speakers,
        "sp": facts.hours < _HOURS_WITHOUT_COPIES,
        "vtln": True,
        "tri": True,
        "lda": True,
        "sat": facts.has_speakers,
        "sub": True,
    }
    methods: tuple[str, ...] = ()
    for method in (method for method in _METHODS if suits.get(method)):
        if not _obstacle(Name("si", 0, (*methods, method)), facts) and (method != "sub" or "tri" in methods):
            methods += (method,)
    return Name("si", 0, methods).ordered()


def make_plan(settings: Settings, facts: Facts, own: Sequence[str] = ()) -> Plan:
    """`own` are systems that the recipe adds by itself."""
    asked, named = requested(settings)
    plan = Plan()
    first = recommended(facts) if named == [] else None
    names = _add_rows(plan, _in_order([*asked, first]) if first else asked, facts)
    if not (names or own):
        raise UserError("\n".join(["systems: the data supports none of those chosen.", *plan.notes]))
    if taken := [text for text in own if text == BEST or text in plan.rows]:
        raise UserError(f"'{taken[0]}' is the name of one of pyfa's systems. Give yours another.")
    plan.rows |= {text: list(facts.tests) for text in own}

    plan.jobs = {"gaussians": [facts.gaussians], "systems": list(plan.rows)}
    plan.jobs["wide_rate"] = [facts.wide_rate]
    plan.jobs |= _training_jobs(settings, names, facts.gaussians)
    plan.jobs |= {f"systems:{test}": plan.systems_of(test) for test in facts.tests}
    if first:
        others = [name for name in names if name.family not in _ORACLES and name != first]
        _add_best(plan, [first, *sorted(others, key=lambda name: name.family == "si_adult"), *own], facts)
        plan.jobs["recommended"] = []
    elif named:
        _add_best(plan, [name for name in named if name in names], facts)
    if any("wide" in name.methods for name in names):
        usual = settings["features.sample_rate"]
        plan.notes.append(
            f"+wide takes the audio at {facts.wide_rate} Hz, and the other systems at {usual} Hz."
        )
    if facts.kept is not None:
        plan.jobs["held_out"] = []
    if facts.tuning:
        plan.jobs["tuning"] = []
    else:
        plan.notes.append("The decoding settings were not tuned: nothing was held out.")
    plan.fold_jobs = plan.jobs
    return plan


def _add_rows(plan: Plan, asked: list[Name], facts: Facts) -> list[Name]:
    """Return the systems that can be trained. Each is scored on the test sets that have its labels."""
    names = []
    left_out = defaultdict(list)
    for name in asked:
        if reason := _obstacle(name, facts):
            left_out[reason].append(str(name))
            continue
        names.append(name)
        plan.rows[str(name)] = []
        for test, groups in facts.tests.items():
            if reason := _unlabelled(name, groups):
                left_out[f"in {test}, {reason}"].append(str(name))
            else:
                plan.rows[str(name)].append(test)
    plan.notes += [f"Left out: {', '.join(texts)}: {reason}." for reason, texts in sorted(left_out.items())]
    return names


def _add_best(plan: Plan, candidates: Sequence[Name | str], facts: Facts) -> None:
    if not candidates:
        plan.notes.append("Left out: best: the data supports none of best.among.")
        return
    plan.jobs[BEST] = candidates if facts.tuning else candidates[:1]
    plan.rows[BEST] = list(facts.tests)
    if facts.has_audio:
        plan.jobs["export"] = []
    else:
        plan.notes.append("No model.npz: the data came as features, so there is no front end to store.")


def _training_jobs(settings: Settings, names: list[Name], gaussians: int) -> dict[str, Sequence[object]]:
    """Each system, with those that it is built from, and its number of Gaussians."""
    needed = {*names, *(name._replace(family="sw") for name in names if name.family == "ssgmm")}
    for name in names:
        begun = sum(method in _STARTS for method in name.methods)
        needed |= {Name("si", 0, name.methods[:end]) for end in (0, *range(begun, len(name.methods) + 1))}
    jobs: dict[str, Sequence[object]] = {}
    drawn = {}  # the largest of each family
    for name in _in_order(needed):
        factor = settings["perturbation.gaussian_factor"] if {*_COPIES} & {*name.methods} else 1
        jobs[str(name)] = [gaussians * factor]
        if name.family == "sw":
            jobs[f"alignment{name.variant}"] = []
        if name.family in ("sw", "sgmm", "ssgmm") and not name.methods:
            drawn[name.family] = name
    jobs["class_counts"] = sorted({name.classes for name in needed} - {0})
    starts = (name._replace(methods=tuple(own for own in name.methods if own in _STARTS)) for name in needed)
    jobs["starts"] = [
        name.variant
        for name in _in_order(own._replace(family="si", classes=0) for own in starts)
        if name.methods
    ]
    jobs["drawn"] = list(drawn.values())
    if jobs["class_counts"]:
        jobs["classes"] = []
    if jobs["class_counts"] or drawn:
        jobs["figures"] = []
    return jobs


def _obstacle(name: Name, facts: Facts) -> str:
    if "wide" in name.methods and not facts.wide_rate:
        return "the audio has no wider band than features.sample_rate gives, or best.sample_rate allows none"
    if name.classes and facts.gaussians % name.classes and "tri" not in name.methods:
        return f"the classes must share out a state's Gaussians ({facts.gaussians}) evenly"
    if name.classes > facts.utterances:
        return "there are more classes than training utterances"
    if name.methods:
        return facts.obstacle(name.methods)
    trained_on = {group for groups in facts.kept or facts.training for group in groups}
    if name.family == "si_adult" and all("adult" in groups for groups in facts.training):
        return "every training speaker is an adult, so it equals si"
    if name.family == "si_adult" and "adult" not in trained_on:
        return "no training speaker is labelled adult"
    if name.family in _ORACLES and len(trained_on & set(_ORACLES[name.family])) < 2:
        return "the training speakers are not labelled as two groups or more"
    return _unlabelled(name, facts.tuning)


def _unlabelled(name: Name, speakers: Groups) -> str:
    wanted = _ORACLES.get(name.family)
    if wanted and any(set(wanted).isdisjoint(groups) for groups in speakers):
        return f"not every speaker is labelled {' or '.join(wanted)}"
    return ""
