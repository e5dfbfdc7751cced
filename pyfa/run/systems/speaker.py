"""Verification systems. A row's name is a system, perhaps an ending, perhaps a normalisation: fa_wide+as."""

import difflib
import re
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.io.results import System
from pyfa.settings import Settings

BEST, FUSION, ROBUST = "best", "fusion", "robust"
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
_CALIBRATED = {
    FUSION: "Calibrated fusion",
    ROBUST: "Trained and calibrated through simulated conditions",
    BEST: "The exported system, calibrated",
}
_ENDINGS = {"_aug": "simulated channels", "_wide": "whole band", "_mel": "mel cepstra"}
NORMS = {"z": "Z-norm", "t": "T-norm", "zt": "ZT-norm", "as": "adaptive S-norm"}
SVMS = ("svm", "nap")
_BY_VECTORS = ("fa_linear", "fa_cosine", "ivector")
_TAKEN_ENDINGS = {"map": ("_wide", "_mel")} | dict.fromkeys(["fa", "fa_model", *_BY_VECTORS], tuple(_ENDINGS))
_TABLES = {
    "map": "Table 1. The MAP baseline",
    "fa": "Table 3. Factor analysis",
    "svm": "Table 4. An SVM on compensated supervectors",
}
_SWEEP_TABLE = "Table 2. Factor analysis by the rank of U"
_OTHER_TABLE = "Systems that the paper gives no figures for"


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
    def is_exportable(self) -> bool:
        norms = ("", "as") if self.family in _BY_VECTORS else ("",)
        return self.family not in SVMS and self.norm in norms

    @property
    def model(self) -> "Name":
        """Systems that differ only in scoring share one, and its enrolled speakers."""
        return self.plain._replace(family="fa") if self.family in ("fa_model", "fa_linear") else self.plain

    def __str__(self) -> str:
        system = self.family + self.ending if self.rank is None else f"fa_r{self.rank}"
        return f"{system}+{self.norm}" if self.norm else system


def describe(text: str) -> System:
    name = Name.of(text)
    if not name.is_known:
        words = [_CALIBRATED.get(text, "A system of your own")]
    elif name.rank is not None:
        words = [_FAMILIES[name.family], f"rank {name.rank}"]
    else:
        words = [_FAMILIES[name.family], _ENDINGS.get(name.ending, "")]
    description = ", ".join(filter(None, [*words, NORMS.get(name.norm)]))
    if name.rank is not None:
        return System(text, description, _SWEEP_TABLE, text, name.rank, is_headline=False)
    table = _OTHER_TABLE if name.ending or name.norm == "as" else _TABLES.get(name.family, _OTHER_TABLE)
    is_headline = not name.is_known or not name.norm or (name.norm == "zt" and table != _OTHER_TABLE)
    is_own = not name.is_known and text not in _CALIBRATED
    return System(text, description, table, str(name.plain), None, name.norm, is_headline, is_own)


class Request(NamedTuple):
    systems: list[Name]  # to score, each with all its normalisations
    calibrated: dict[str, list[Name]]  # with the rows that each is made of
    candidates: list[str]  # those of the calibrated that best is chosen from
    robust: list[str]  # the rows that the robust verifier gives: its own, and best


def requested(settings: Settings, has_robust: bool = True) -> Request:
    """Where the data cannot support the robust verifier, best falls to the other candidates."""
    listed = _checked(settings, "systems")
    if not listed:
        raise UserError("The setting 'systems' is empty.")
    candidates = []
    if Name(BEST) in listed:
        candidates = _checked(settings, "best.among")
        if not candidates or Name(BEST) in candidates:
            raise UserError("The setting 'best.among' must name rows to choose from, such as fa_linear+as.")
    robust = [name for name, names in ((ROBUST, listed), (BEST, candidates)) if Name(ROBUST) in names]
    candidates = [] if has_robust and BEST in robust else [own for own in candidates if own != Name(ROBUST)]
    calibrated = {str(name): [name] for name in candidates}
    if Name(FUSION) in (*listed, *candidates):
        calibrated[FUSION] = _checked(settings, "fusion.systems")
        if not calibrated[FUSION] or not all(name.is_known for name in calibrated[FUSION]):
            raise UserError("The setting 'fusion.systems' must name rows to fuse, such as fa_linear+as.")
    for row in (row for name in candidates for row in calibrated[str(name)]):
        if not row.is_exportable:
            raise UserError(
                f"'{row}' cannot be part of best, since one file could not reproduce it. 'best.among' "
                "takes any system but svm and nap, with +as on fa_linear, fa_cosine and ivector only."
            )
    rows = [name for name in listed if name.is_known] + [row for own in calibrated.values() for row in own]
    systems = sorted(dict.fromkeys(row.plain for row in rows), key=lambda name: name.rank is not None)
    return Request(systems, calibrated, list(map(str, candidates)), robust)


def _checked(settings: Settings, key: str) -> list[Name]:
    names = [Name.of(text) for text in dict.fromkeys(map(str.lower, settings[key]))]
    known = [*_FAMILIES, *_CALIBRATED]
    for name in names:
        if not name.is_known and str(name) not in _CALIBRATED:
            (nearest,) = difflib.get_close_matches(str(name.plain), [*known, "fa_r20"], n=1, cutoff=0)
            raise UserError(
                f"'{name}' is not a system. The nearest is '{nearest}'. The setting '{key}' takes "
                f"{', '.join(known)} and fa_r<rank>, and some of them with _aug, _wide or _mel."
            )
        norms = settings["normalisations"] if key == "systems" else NORMS
        if name.norm and not (name.is_normalised and name.norm in norms):
            raise UserError(f"The setting '{key}' names '{name}', a row that 'normalisations' does not give.")
    return names
