"""Which systems a run trains and at what size, given its settings and what the data can support."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tables import read_rows, write_lines
from pyfa.run.settings import Settings
from pyfa.run.step import Step

# In the order of the paper's tables. A family's name is also the folder of its models.
FAMILIES = ("si_adult", "si", "oracle", "ca", "sw", "sgmm", "ssgmm")
CLASS_FAMILIES = ("ca", "sw", "ssgmm")
ORACLE_GROUPS = {"oracle_age": ("adult", "child"), "oracle_sex_age": ("man", "woman", "boy", "girl")}


def family_of(system: str) -> str:
    return "oracle" if system in ORACLE_GROUPS else system.rstrip("0123456789")


def classes_of(system: str) -> int:
    """The Z of a name such as sw8, or 0."""
    return int(system.removeprefix(system.rstrip("0123456789")) or 0)


def model_path(model_dir: Path, system: str) -> Path:
    return model_dir / family_of(system) / f"{system}.npz"


@dataclass(frozen=True)
class Plan:
    gaussians: int
    systems: list[str]  # those to report
    notes: list[str]

    def to_train(self) -> dict[str, list[str]]:
        """Each family's systems, with those that others are built from, and the class counts they need."""
        needed = {"si", *self.systems} | {
            f"sw{classes_of(s)}" for s in self.systems if family_of(s) == "ssgmm"
        }
        lists = {family: [s for s in _in_order(needed) if family_of(s) == family] for family in FAMILIES}
        return lists | {"classes": [str(count) for count in sorted(set(map(classes_of, needed)) - {0})]}

    def write(self, step: Step, train_dir: Path) -> None:
        """One file a family, so that choosing other systems of one family leaves the rest up to date."""
        for name, lines in {**self.to_train(), "reported": self.systems, "notes": self.notes}.items():
            write_lines(step.output(train_dir / "plan" / name), lines)


def planned(train_dir: Path, name: str) -> list[str]:
    return [row.key for row in read_rows(train_dir / "plan" / name)]


def requested_systems(settings: Settings) -> list[str]:
    """The `systems` setting, with each bare family name spelt out for every class count."""
    plain = ["si_adult", "si", *ORACLE_GROUPS, "sgmm"]
    systems = set()
    for name in map(str.lower, settings["systems"]):
        if name in CLASS_FAMILIES:
            systems |= {f"{name}{count}" for count in settings["classes.counts"]}
        elif name in plain or re.fullmatch(r"(ca|sw|ssgmm)[1-9][0-9]*", name):
            systems.add(name)
        else:
            nearest = difflib.get_close_matches(name, [*plain, *CLASS_FAMILIES], n=1, cutoff=0)[0]
            raise UserError(f"systems: '{name}' is not a system. The nearest is '{nearest}'")
    if not systems:
        raise UserError("systems: the list is empty. Name at least one, such as si")
    for system in systems:
        count = classes_of(system)
        if count and (count == 1 or count & (count - 1)):
            raise UserError(f"systems: '{system}': classes are made by halving, so use 2, 4, 8, 16 and so on")
    return _in_order(systems)


def make_plan(
    settings: Settings,
    states: int,
    frames: int,
    utterances: int,
    train_groups: Sequence[Collection[str]],
    decoded_groups: Sequence[Collection[str]],
) -> Plan:
    """The groups are those of each training speaker, and of each speaker who will be decoded."""
    wanted, notes = settings["hmm.gaussians"], []
    gaussians = _affordable(wanted, frames / states, settings)
    if gaussians < wanted:
        notes.append(f"Gaussians a state: {gaussians}, not {wanted}, for {frames:,} training frames.")

    left_out: dict[str, list[str]] = {}
    systems: list[str] = []
    for system in requested_systems(settings):
        count = classes_of(system)
        if count and gaussians % count:
            reason = f"the classes must share out a state's Gaussians ({gaussians}) evenly"
        elif count > utterances:
            reason = "there are more classes than training utterances"
        else:
            reason = _missing_labels(system, train_groups, decoded_groups)
        (left_out.setdefault(reason, []) if reason else systems).append(system)
    notes += [f"Left out: {', '.join(names)}: {reason}." for reason, names in left_out.items()]
    if not systems:
        raise UserError("\n".join(["systems: the data supports none of those chosen.", *notes]))
    return Plan(gaussians, systems, notes)


def _affordable(gaussians: int, frames: float, settings: Settings) -> int:
    """Halve a mixture's size until each Gaussian has enough frames."""
    while gaussians > 1 and frames < gaussians * settings["hmm.min_frames_per_gaussian"]:
        gaussians //= 2
    return gaussians


def _missing_labels(system: str, train: Sequence[Collection[str]], decoded: Sequence[Collection[str]]) -> str:
    if system == "si_adult":
        adults = sum("adult" in groups for groups in train)
        if adults == len(train):
            return "every training speaker is an adult, so it equals si"
        return "" if adults else "no training speaker is labelled adult"
    if system in ORACLE_GROUPS:
        wanted = set(ORACLE_GROUPS[system])
        if not all(wanted & set(groups) for groups in decoded):
            return f"not every speaker is labelled {' or '.join(ORACLE_GROUPS[system])}"
        if len({group for groups in train for group in groups} & wanted) < 2:
            return "the training speakers are not labelled as two groups or more"
    return ""


def _in_order(systems: Collection[str]) -> list[str]:
    return sorted(systems, key=lambda system: (FAMILIES.index(family_of(system)), classes_of(system), system))
