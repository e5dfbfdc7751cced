"""Verification systems. A row is a system, perhaps an ending, and perhaps a normalisation: fa_linear_wide+as."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.results import Plan, System
from pyfa.settings import Settings

BEST, FUSION = "best", "fusion"
_FAMILIES = {
    "map": "MAP baseline",
    "fa": "Factor analysis",
    "fa_model": "Factor analysis in the model domain",
    "fa_linear": "Factor analysis, linear score",
    "svm": "SVM on compensated supervectors",
    "nap": "SVM with nuisance projection",
    "fa_unlabelled": "Factor analysis without labels",
    "ivector": "i-vectors with PLDA",
    "fa_cosine": "Factor analysis, cosine score",
}
_CALIBRATED = {FUSION: "Calibrated fusion", BEST: "Lowest Cllr in development"}
_ENDINGS = {"_aug": "simulated channels", "_wide": "whole band", "_mel": "mel cepstra"}
_NORMS = {"z": "Z-norm", "t": "T-norm", "zt": "ZT-norm", "as": "adaptive S-norm"}
_FRONT_ENDS, _SVMS, _BY_VECTORS = ("_wide", "_mel"), ("svm", "nap"), ("fa_linear", "fa_cosine", "ivector")
_TAKEN_ENDINGS = {"map": _FRONT_ENDS} | dict.fromkeys(["fa", "fa_model", *_BY_VECTORS], tuple(_ENDINGS))
_TABLES = {
    "map": "Table 1. The MAP baseline",
    "fa": "Table 3. Factor analysis",
    "svm": "Table 4. An SVM on compensated supervectors",
}
_SWEEP_TABLE, _OTHER_TABLE = (
    "Table 2. Factor analysis by the rank of U",
    "Systems that the paper gives no figures for",
)
_TELEPHONE_RATE = 8000


class Name(NamedTuple):
    family: str
    ending: str = ""
    norm: str = ""
    rank: int | None = None  # in the sweep

    @classmethod
    def of(cls, text: str) -> "Name":
        system, _, norm = text.partition("+")
        if swept := re.fullmatch(r"fa_r(0|[1-9][0-9]{0,5})", system):
            return cls("fa", "", norm, int(swept[1]))
        ending = next((own for own in _ENDINGS if system.endswith(own)), "")
        return cls(system.removesuffix(ending), ending, norm)

    @property
    def plain(self) -> "Name":
        return self._replace(norm="")

    @property
    def is_known(self) -> bool:
        return self.family in _FAMILIES and self.ending in ("", *_TAKEN_ENDINGS.get(self.family, ()))

    @property
    def is_normalised(self) -> bool:
        return self.rank is None and self.family != "fa_unlabelled"

    @property
    def model(self) -> "Name":
        """Systems that differ only in scoring share one, and its enrolled speakers."""
        return self.plain._replace(family="fa") if self.family in ("fa_model", "fa_linear") else self.plain

    def __str__(self) -> str:
        system = self.family + self.ending if self.rank is None else f"fa_r{self.rank}"
        return f"{system}+{self.norm}" if self.norm else system


def describe(text: str) -> System:
    name = Name.of(text)
    words = (
        _FAMILIES[name.family] if name.is_known else _CALIBRATED.get(text, "A system of this recipe's own")
    )
    parts = (
        words,
        _ENDINGS.get(name.ending),
        name.rank is not None and f"rank {name.rank}",
        _NORMS.get(name.norm),
    )
    table = _OTHER_TABLE if name.ending or name.norm == "as" else _TABLES.get(name.family, _OTHER_TABLE)
    is_headline = name.rank is None and (not name.norm or (name.norm == "zt" and table != _OTHER_TABLE))
    description = ", ".join(own for own in parts if own)
    return System(
        text,
        description,
        table if name.rank is None else _SWEEP_TABLE,
        str(name.plain),
        name.rank,
        name.norm,
        is_headline,
    )


def _checked(settings: Settings, key: str) -> list[Name]:
    names = [Name.of(text) for text in dict.fromkeys(map(str.lower, settings[key]))]
    for name in (name for name in names if str(name) not in _CALIBRATED):
        if not name.is_known:
            (nearest,) = difflib.get_close_matches(
                str(name.plain), [*_FAMILIES, *_CALIBRATED, "fa_r20"], n=1, cutoff=0
            )
            raise UserError(
                f"'{name.plain}' is not a system. The nearest is '{nearest}'. The setting '{key}' takes "
                f"{', '.join([*_FAMILIES, *_CALIBRATED])} and fa_r<rank>, and some of them with _aug, _wide or _mel."
            )
        if name.norm and not (
            name.is_normalised and name.norm in (settings["normalisations"] if key == "systems" else _NORMS)
        ):
            raise UserError(f"The setting '{key}' names '{name}', a row that 'normalisations' does not give.")
    return names


def requested(settings: Settings) -> tuple[list[Name], dict[str, list[Name]], list[str]]:
    """The systems to score; what is to be calibrated, with its rows; and which of those are candidates for best."""
    if not (listed := _checked(settings, "systems")):
        raise UserError("The setting 'systems' is empty.")
    candidates = _checked(settings, "best.among") if Name(BEST) in listed else []
    if Name(BEST) in listed and (not candidates or Name(BEST) in candidates):
        raise UserError("The setting 'best.among' must name rows to choose from, such as fa_linear+as.")
    calibrated = {str(name): [name] for name in candidates}
    if Name(FUSION) in (*listed, *candidates):
        calibrated[FUSION] = _checked(settings, "fusion.systems")
        if not calibrated[FUSION] or {*map(str, calibrated[FUSION])} & {*_CALIBRATED}:
            raise UserError("The setting 'fusion.systems' must name rows to fuse, such as fa_linear+as.")
    for row in (row for name in candidates for row in calibrated[str(name)]):
        if row.family in _SVMS or row.norm not in (("", "as") if row.family in _BY_VECTORS else ("",)):
            raise UserError(
                f"'{row}' cannot be part of best, since one file could not reproduce it. The setting "
                "'best.among' takes any system but svm and nap, with +as on fa_linear, fa_cosine and ivector only."
            )
    rows = [
        *(name for name in listed if str(name) not in _CALIBRATED),
        *(row for own in calibrated.values() for row in own),
    ]
    systems = sorted(dict.fromkeys(row.plain for row in rows), key=lambda name: name.rank is not None)
    return systems, calibrated, list(map(str, candidates))


class Facts(NamedTuple):
    """What a background supports. For a test set, its cohort and impostors are what masking leaves of them."""

    sessions: int
    speakers: int
    size: int  # of a supervector
    sample_rate: int  # 0 if the data came as features
    has_cohort: bool
    has_impostors: bool

    def greatest_rank(self, name: Name, settings: Settings) -> int:
        copies = settings["augmentation.copies"] if name.ending == "_aug" else 0
        return (
            min(self.sessions * (1 + copies) - self.speakers * (name.family != "fa_unlabelled"), self.size)
            // 2
        )

    def obstacle(self, name: Name, settings: Settings) -> str:
        greatest = self.greatest_rank(name._replace(ending=""), settings)
        if name.ending == "_aug" and self.sample_rate < _TELEPHONE_RATE:
            return f"simulated channels need audio, and a features.sample_rate of {_TELEPHONE_RATE} or more"
        if name.ending and not self.sample_rate:
            return "another front end needs audio, and the data has only features"
        if name.family == "ivector" and self.speakers < 3:
            return "the background has too few speakers"
        if name.family == "fa_unlabelled" and not greatest:
            return "the background has only one session"
        if name.family != "map" and name.rank != 0 and not greatest:
            return (
                f"{'only one' if self.sessions > self.speakers else 'no'} background speaker has two sessions"
            )
        if (name.rank or 0) > greatest:
            return f"the data supports no rank above {greatest}"
        return "too few background speakers are left to serve as impostors" * (
            name.family in _SVMS and not self.has_impostors
        )


def _wanted_rank(name: Name, settings: Settings) -> int:
    section = {"ivector": "ivector", "fa_cosine": "cosine"}.get(
        name.family, "augmentation" if name.ending == "_aug" else "subspace"
    )
    return name.rank or settings[f"{section}.rank"]


def make_plan(
    settings: Settings,
    whole: Facts,
    tests: Mapping[str, Facts],
    folds: Sequence[Facts],
    own: Sequence[str] = (),
) -> Plan:
    """Calibration is on the test set `dev` if there is one, and else on the folds. `own` are the recipe's own systems."""
    (asked, calibrated, candidates), plan, left_out = requested(settings), Plan(), dict[str, list[str]]()
    norms = [norm for norm in _NORMS if norm in settings["normalisations"]]

    def rows_of(facts: Facts, systems: Iterable[Name]) -> list[Name]:
        usable = (name for name in systems if not facts.obstacle(name, settings))
        return [
            name._replace(norm=norm)
            for name in usable
            for norm in ("", *norms * (name.is_normalised and facts.has_cohort))
        ]

    for name in asked:
        reasons = {
            f"in {test}, {reason}"
            for test, facts in tests.items()
            if (reason := facts.obstacle(name, settings))
        }
        for reason in [everywhere] if (everywhere := whole.obstacle(name, settings)) else sorted(reasons):
            left_out.setdefault(reason, []).append(str(name))
    plan.notes += [f"No {', '.join(names)}: {reason}." for reason, names in left_out.items()]
    scored = {test: rows_of(facts, asked) for test, facts in tests.items()}
    if not any(scored.values()):
        raise UserError(" ".join(["The setting 'systems' leaves nothing to run.", *plan.notes]))
    plan.jobs = _jobs(settings, whole, scored)
    plan.rows = {str(row): [test for test in tests if row in scored[test]] for row in rows_of(whole, asked)}
    plan.rows |= {text: list(tests) for text in own}
    for model in dict.fromkeys(
        Name("fa") if row.family in _SVMS else row.model for row in rows_of(whole, asked)
    ):
        if (
            model.family != "map"
            and model.rank is None
            and (rank := whole.greatest_rank(model, settings)) < _wanted_rank(model, settings)
        ):
            plan.notes.append(
                f"The rank of {model} is {rank}, not {_wanted_rank(model, settings)}: the data supports no more."
            )

    # Where development has no cohort, a row stands without its normalisation.
    development = [tests["dev"]] if "dev" in tests else folds
    usable = (
        set(rows_of(whole, asked)).intersection(*(rows_of(facts, asked) for facts in development))
        if development
        else set()
    )
    made_of = {
        text: list(dict.fromkeys(row if row in usable else row.plain for row in rows if row.plain in usable))
        for text, rows in calibrated.items()
    }
    choices = {FUSION: [FUSION] * (FUSION in calibrated), BEST: candidates}
    for text, among in (
        (text, [own for own in among if made_of[own]]) for text, among in choices.items() if among
    ):
        if not among:
            reason = (
                "the data supports none of its systems"
                if development
                else "too few background speakers have two sessions"
            )
            plan.notes.append(f"No {text}: {reason}.")
            continue
        plan.rows[text] = [
            test for test in tests if all(row in scored[test] for own in among for row in made_of[own])
        ]
        plan.jobs[text] = [f"{own}={','.join(map(str, made_of[own]))}" for own in among]
        plan.jobs[f"{text}:sets"] = plan.rows[text]
        plan.notes += [
            f"No {text} in {test}: masking its speakers leaves no cohort."
            for test in tests
            if test not in plan.rows[text]
        ]
    if plan.rows.get(BEST):
        plan.jobs |= {"export": plan.rows[BEST][:1]} if whole.sample_rate else {}
        plan.notes += ["No model.npz: the data came as features, so there is no front end to store."] * (
            not whole.sample_rate
        )
    if "dev" not in tests and (rows := [row for own in made_of.values() for row in own]):
        plan.fold_jobs = _jobs(settings, whole, {"dev": [*(row.plain for row in rows), *rows]})
        plan.jobs["folds"] = range(1, len(folds) + 1)
        plan.jobs["fold_stats"] = list(
            dict.fromkeys(f"stats{row.ending}/background" for row in (Name("map"), *rows))
        )
    row = settings["submission.system"].lower()
    plan.jobs |= {f"submission:{test}": [row] for test in plan.rows.get(row, ())}
    return plan


def _jobs(settings: Settings, whole: Facts, scored: Mapping[str, list[Name]]) -> dict[str, Sequence[object]]:
    """MODEL has its rank, MODEL/SET is an enrolment, and SYSTEM:SET has the normalisations of its scores."""
    jobs: dict[str, list[object]] = {"ranks": [], "same": []}
    main_rank = min(settings["subspace.rank"], whole.greatest_rank(Name("fa"), settings))
    for test, row in ((test, row) for test, rows in scored.items() for row in rows):
        if row.rank in (0, main_rank):  # it is map or fa over again
            alias, row = str(row), Name("fa" if row.rank else "map")
            jobs[f"same:{alias}"] = [row]
            jobs["same"].append(alias)
        jobs["ranks"] += [row.rank] if row.rank else []
        jobs.setdefault(f"{row.plain}:{test}", []).extend([row.norm] if row.norm else [])
        jobs[f"{row.model}/{test}"] = jobs[f"ending{row.ending}"] = []
        for model in (row.model, *[Name("fa")] * (row.family == "svm")):
            jobs[str(model)] = [min(_wanted_rank(model, settings), whole.greatest_rank(model, settings))]
        if row.norm or (row.family in _SVMS and whole.has_cohort):
            jobs[f"cohort{row.ending.removeprefix('_aug')}"] = []
    return {key: list(dict.fromkeys(own)) for key, own in jobs.items()}
