"""The systems by name. A name is one of the paper's, then any methods that extend it: ssgmm8+sp+vtln."""

import difflib
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from pyfa.errors import UserError
from pyfa.run.settings import Settings

BEST = "best"
# In the order of the paper's tables. A family's name is also the folder of its models.
FAMILIES = ("si_adult", "si", "oracle", "ca", "sw", "sgmm", "ssgmm")
CLASS_FAMILIES = ("ca", "sw", "ssgmm")
ORACLE_GROUPS = {"oracle_age": ("adult", "child"), "oracle_sex_age": ("man", "woman", "boy", "girl")}
FINE = "fine"  # the one method with a front end of its own
# In the order in which they are trained, each from the `si` of those before it.
METHODS = (FINE, "sp", "wp", "vtln", "lda", "sat")
PERTURBATIONS = {"sp": "perturbation.speeds", "wp": "perturbation.warps"}
_EXTENDED_FAMILIES = ("si", "sw", "ssgmm")


def base_of(system: str) -> str:
    return system.partition("+")[0]


def variant_of(system: str) -> str:
    """The +sp+vtln of si+sp+vtln. It is also the folder, within a model set, of such systems' models."""
    return system.removeprefix(base_of(system))


def methods_of(system: str) -> list[str]:
    return system.split("+")[1:]


def front_end_of(system: str) -> str:
    """Its name in the setting `front_ends`, or nothing for the paper's."""
    return FINE if FINE in methods_of(system) else ""


def changed_dir(feat_dir: Path, *methods: str) -> Path:
    """Where the features for these methods lie: feats/train+fine+sp beside feats/train."""
    return Path("+".join([os.path.abspath(feat_dir), *filter(None, methods)]))


def family_of(system: str) -> str:
    return "oracle" if system in ORACLE_GROUPS else base_of(system).rstrip("0123456789")


def classes_of(system: str) -> int:
    """The Z of a name such as sw8, or 0."""
    return int(base_of(system).removeprefix(base_of(system).rstrip("0123456789")) or 0)


def model_path(model_dir: Path, system: str) -> Path:
    return model_dir / variant_of(system) / family_of(system) / f"{base_of(system)}.npz"


def in_order(systems: Collection[str]) -> list[str]:
    def place(system: str) -> tuple[list[int], int, int, str]:
        methods = [METHODS.index(method) for method in methods_of(system)]
        return methods, FAMILIES.index(family_of(system)), classes_of(system), system

    return sorted(systems, key=place)


def wants_best(settings: Settings) -> bool:
    return BEST in map(str.lower, settings["systems"])


def named_candidates(settings: Settings) -> list[str]:
    """The setting best.among, checked."""
    systems = _spell_out(settings["best.among"], "best.among", settings) if wants_best(settings) else []
    if oracles := [system for system in systems if system in ORACLE_GROUPS]:
        raise UserError(f"best.among: '{oracles[0]}' needs each speaker's group, which new audio lacks")
    return systems


def requested_systems(settings: Settings) -> list[str]:
    """The setting `systems`, with the candidates for `best` in its place."""
    if not settings["systems"]:
        raise UserError("systems: the list is empty. Name at least one, such as si")
    listed = _spell_out((name for name in settings["systems"] if name.lower() != BEST), "systems", settings)
    return in_order({*listed, *named_candidates(settings)} or {"si"})


def _spell_out(names: Iterable[str], key: str, settings: Settings) -> list[str]:
    """Each bare family name stands for every class count."""
    plain, systems = ["si_adult", "si", *ORACLE_GROUPS, "sgmm"], set()
    for name in map(str.lower, names):
        base, methods = base_of(name), methods_of(name)
        if base in CLASS_FAMILIES:
            bases = [f"{base}{count}" for count in settings["classes.counts"]]
        elif base in plain or re.fullmatch(r"(ca|sw|ssgmm)[1-9][0-9]{0,5}", base):
            bases = [base]
        else:
            nearest = difflib.get_close_matches(base, [*plain, *CLASS_FAMILIES, BEST], n=1, cutoff=0)[0]
            raise UserError(f"{key}: '{name}' is not a system. The nearest is '{nearest}'")
        if unknown := [method for method in methods if method not in METHODS]:
            raise UserError(f"{key}: '{name}': '+{unknown[0]}' is not one of +{', +'.join(METHODS)}")
        if methods and family_of(base) not in _EXTENDED_FAMILIES:
            raise UserError(f"{key}: '{name}': only {', '.join(_EXTENDED_FAMILIES)} take a '+{methods[0]}'")
        systems |= {"+".join([own, *(method for method in METHODS if method in methods)]) for own in bases}
    for system in systems:
        count = classes_of(system)
        if count and (count == 1 or count & (count - 1)):
            raise UserError(f"{key}: '{system}': classes are made by halving, so use 2, 4, 8, 16 and so on")
    return in_order(systems)
