"""The systems by name: which speaker models each one scores, and how."""

import difflib
import re
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.run.settings import Settings


class System(NamedTuple):
    name: str
    models: str  # systems that differ only in scoring share their models
    scoring: str  # hybrid, model_domain, linear, svm or plda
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
        System("fa_aug", "fa_aug", "hybrid", True),
        System("fa_linear_aug", "fa_aug", "linear", True),
        System("ivector_aug", "ivector_aug", "plda", True),
    )
}
SVM_MODELS = ("svm", "nap")
BEST, FUSION = "best", "fusion"
CALIBRATED = (FUSION, BEST)


def is_augmented(models: str) -> bool:
    """Whether their subspace is also trained on copies of the background through simulated channels."""
    return models.endswith("_aug")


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
            f"The setting 'systems' takes {', '.join([*_SYSTEMS, *CALIBRATED])} and fa_r<rank>."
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
    names = map(system_of, [*rows, *(row for own in calibrated_rows(settings).values() for row in own)])
    return sorted(dict.fromkeys(names), key=lambda name: swept_rank(name) is not None)  # the sweep goes last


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
        if scoring == "svm" or kind not in (("", "as") if scoring in ("linear", "plda") else ("",)):
            raise UserError(
                f"'{row}' cannot be part of best, since one file could not reproduce it. The setting "
                "'best.among' takes any system but svm and nap, with +as on fa_linear and ivector only."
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
    return {"map": None, "nap": None, "svm": "fa"}.get(models, models)
