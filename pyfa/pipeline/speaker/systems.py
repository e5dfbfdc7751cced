"""The systems by name: which speaker models each one scores, and how.

An ending such as that of fa_aug or map_wide changes what a system is trained on.
"""

import difflib
import re
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.run.settings import Settings


class System(NamedTuple):
    name: str
    models: str  # systems that differ only in scoring share their models
    scoring: str  # hybrid, model_domain, svm, or one of VECTOR_SCORINGS
    is_normalised: bool


_SYSTEMS = {
    system.name: system
    for system in (
        System("map", "map", "hybrid", True),  # with no subspace there is nothing to compensate
        System("fa", "fa", "hybrid", True),
        System("fa_model", "fa", "model_domain", True),
        System("fa_linear", "fa", "linear", True),
        System("svm", "svm", "svm", True),
        System("nap", "nap", "svm", True),
        System("fa_unlabelled", "fa_unlabelled", "hybrid", False),
        System("ivector", "ivector", "plda", True),
        System("fa_cosine", "fa_cosine", "cosine", True),
    )
}
SVM_MODELS = ("svm", "nap")
VECTOR_SCORINGS = ("linear", "cosine", "plda")
BEST, FUSION = "best", "fusion"
CALIBRATED = (FUSION, BEST)
FRONT_ENDS = ("wide", "mel")
_AUGMENTED = "aug"
_TAKE_ENDINGS = ("fa", "fa_model", "fa_linear", "fa_cosine", "ivector")
_SYSTEMS |= {
    f"{name}_{ending}": own._replace(name=f"{name}_{ending}", models=f"{own.models}_{ending}")
    for name, own in _SYSTEMS.items()
    for ending in {"map": FRONT_ENDS}.get(name, (_AUGMENTED, *FRONT_ENDS) if name in _TAKE_ENDINGS else ())
}


def core_of(name: str) -> str:
    """The fa_cosine of fa_cosine_wide."""
    core, _, ending = name.rpartition("_")
    return core if ending in (_AUGMENTED, *FRONT_ENDS) else name


def front_end_of(name: str) -> str:
    """The wide of fa_cosine_wide. It is empty for the paper's front end."""
    return next((own for own in FRONT_ENDS if name.endswith(f"_{own}")), "")


def is_augmented(models: str) -> bool:
    """Whether their subspace is also trained on copies of the background through simulated channels."""
    return models.endswith(f"_{_AUGMENTED}")


def swept_rank(name: str) -> int | None:
    """The 20 of fa_r20; None for a system that is not part of the rank sweep."""
    match = re.fullmatch(r"fa_r(0|[1-9][0-9]{0,5})", name)
    return int(match[1]) if match else None


def find_system(name: str, main_rank: int) -> System:
    """The sweep's systems of rank 0 and of the main rank use the models of map and of fa."""
    if (rank := swept_rank(name)) is not None:
        return System(name, {main_rank: "fa", 0: "map"}.get(rank, name), "hybrid", False)
    if name not in _SYSTEMS:
        (nearest,) = difflib.get_close_matches(name, [*_SYSTEMS, *CALIBRATED, "fa_r20"], n=1, cutoff=0)
        raise UserError(
            f"'{name}' is not a system. The nearest is '{nearest}'. "
            f"The setting 'systems' takes {', '.join([*dict.fromkeys(map(core_of, _SYSTEMS)), *CALIBRATED])} "
            "and fa_r<rank>, and some of them with _aug, _wide or _mel."
        )
    return _SYSTEMS[name]


def system_of(row: str) -> str:
    """The fa of fa+zt."""
    return row.partition("+")[0]


def requested_systems(settings: Settings) -> list[str]:
    """The names in the setting `systems`, checked, with the systems that `fusion` and `best` are made of."""
    if not settings["systems"]:
        raise UserError("The setting 'systems' is empty.")
    rows = [row for row in _checked_rows(settings, "systems") if row not in CALIBRATED]
    names = [*map(system_of, rows), *calibrated_systems(settings)]
    return sorted(dict.fromkeys(names), key=lambda name: swept_rank(name) is not None)  # the sweep goes last


def calibrated_systems(settings: Settings) -> list[str]:
    """Those that `fusion` and `best` are made of."""
    return list(dict.fromkeys(system_of(row) for rows in calibrated_rows(settings).values() for row in rows))


def calibrated_rows(settings: Settings) -> dict[str, list[str]]:
    """What is to be calibrated -> the rows that it is made of: `fusion`, and the candidates for `best`."""
    names = [
        *candidates_for_best(settings),
        *(FUSION for row in settings["systems"] if row.lower() == FUSION),
    ]
    found = {name: _checked_rows(settings, "fusion.systems") if name == FUSION else [name] for name in names}
    if FUSION in found and (not found[FUSION] or {*found[FUSION]} & {*CALIBRATED}):
        raise UserError("The setting 'fusion.systems' must name rows to fuse, such as fa_linear+as.")
    for row in (row for name in candidates_for_best(settings) for row in found[name]):
        scoring, kind = find_system(system_of(row), 0).scoring, row.partition("+")[2]
        if scoring == "svm" or kind not in (("", "as") if scoring in VECTOR_SCORINGS else ("",)):
            raise UserError(
                f"'{row}' cannot be part of best, since one file could not reproduce it. The setting "
                "'best.among' takes any system but svm and nap, with +as on fa_linear, fa_cosine and "
                "ivector only."
            )
    return found


def candidates_for_best(settings: Settings) -> list[str]:
    if BEST not in map(str.lower, settings["systems"]):
        return []
    if not (rows := _checked_rows(settings, "best.among")) or BEST in rows:
        raise UserError("The setting 'best.among' must name rows to choose from, such as fa_linear+as.")
    return rows


def _checked_rows(settings: Settings, key: str) -> list[str]:
    rows = list(dict.fromkeys(map(str.lower, settings[key])))
    for row in (row for row in rows if row not in CALIBRATED):
        system, kind = find_system(system_of(row), 0), row.partition("+")[2]
        kinds = settings["normalisations"] if key == "systems" else ("z", "t", "zt", "as")
        if kind and not (system.is_normalised and kind in kinds):
            raise UserError(f"The setting '{key}' names '{row}', a row that 'normalisations' does not give.")
    return rows


def subspace_of(models: str) -> str | None:
    """The name of the subspace that compensates these models."""
    return {"map": None, "nap": None, "svm": "fa"}.get(core_of(models), models)
