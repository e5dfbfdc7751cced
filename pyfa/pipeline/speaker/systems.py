"""The systems by name: which speaker models each one scores, and how."""

import difflib
import re
from typing import NamedTuple

from pyfa.errors import UserError
from pyfa.run.settings import Settings


class System(NamedTuple):
    name: str
    models: str  # systems that differ only in scoring share their models
    scoring: str  # hybrid, model_domain, linear or svm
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
    )
}
SVM_MODELS = ("svm", "nap")


def swept_rank(name: str) -> int | None:
    """The 20 of fa_r20; None for a system that is not part of the rank sweep."""
    match = re.fullmatch(r"fa_r(0|[1-9][0-9]{0,5})", name)
    return int(match[1]) if match else None


def find_system(name: str, main_rank: int) -> System:
    """The sweep's systems of rank 0 and of the main rank use the models of map and of fa."""
    if (rank := swept_rank(name)) is not None:
        return System(name, {main_rank: "fa", 0: "map"}.get(rank, name), "hybrid", False)
    if name not in _SYSTEMS:
        (nearest,) = difflib.get_close_matches(name, [*_SYSTEMS, "fa_r20"], n=1, cutoff=0)
        raise UserError(
            f"'{name}' is not a system. The nearest is '{nearest}'. "
            f"The setting 'systems' takes {', '.join(_SYSTEMS)} and fa_r<rank>."
        )
    return _SYSTEMS[name]


def requested_systems(settings: Settings) -> list[str]:
    """The names in the setting `systems`, checked. A row's name, such as fa+zt, stands for its system."""
    names = []
    for row in settings["systems"]:
        name, _, kind = row.lower().partition("+")
        system = find_system(name, 0)
        if kind and not (system.is_normalised and kind in settings["normalisations"]):
            raise UserError(
                f"The setting 'systems' names '{row}', a row that 'normalisations' does not give."
            )
        names.append(name)
    if not names:
        raise UserError("The setting 'systems' is empty.")
    return sorted(dict.fromkeys(names), key=lambda name: swept_rank(name) is not None)  # the sweep goes last


def subspace_of(models: str) -> str | None:
    """The name of the subspace that compensates these models."""
    return {"map": None, "nap": None, "svm": "fa"}.get(models, models)
