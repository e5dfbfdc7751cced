"""Which systems a run trains and at what size, given its settings and what the data can support."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tables import read_rows, write_lines
from pyfa.pipeline.asr.systems import (
    FAMILIES,
    ORACLE_GROUPS,
    base_of,
    classes_of,
    family_of,
    in_order,
    methods_of,
    named_candidates,
    requested_systems,
    variant_of,
    wants_best,
)
from pyfa.run.settings import Settings
from pyfa.run.step import Step


@dataclass(frozen=True)
class Plan:
    gaussians: int
    systems: list[str]  # those to report
    candidates: list[str]  # for `best`
    notes: list[str]

    @property
    def variants(self) -> list[str]:
        """Those of the systems, and all that they are trained from, parents first."""
        chains = map(methods_of, self.systems)
        bases = {"+".join(["si", *chain[:end]]) for chain in chains for end in range(1, len(chain) + 1)}
        return list(map(variant_of, in_order(bases)))

    def to_train(self, variant: str = "") -> dict[str, list[str]]:
        """Each family's systems, with those that others are built from, and the class counts they need."""
        own = [base_of(system) for system in self.systems if variant_of(system) == variant]
        needed = {"si", *own} | {f"sw{classes_of(system)}" for system in own if family_of(system) == "ssgmm"}
        lists = {family: [s for s in in_order(needed) if family_of(s) == family] for family in FAMILIES}
        return lists | {"classes": [str(count) for count in sorted(set(map(classes_of, self.systems)) - {0})]}

    def write(self, step: Step, model_dir: Path) -> None:
        """One file a family, so that choosing other systems of one family leaves the rest up to date."""
        overall = {"reported": self.systems, "candidates": self.candidates, "notes": self.notes}
        for name, lines in (self.to_train() | overall).items():
            write_lines(step.output(model_dir / "train" / "plan" / name), lines)
        for variant in self.variants:
            for name in ("sw", "ssgmm"):
                write_lines(
                    step.output(model_dir / variant / "train" / "plan" / name), self.to_train(variant)[name]
                )


def planned(train_dir: Path, name: str) -> list[str]:
    return [row.key for row in read_rows(train_dir / "plan" / name)]


def make_plan(
    settings: Settings,
    states: int,
    frames: int,
    utterances: int,
    train_groups: Sequence[Collection[str]],
    decoded_groups: Sequence[Collection[str]],
    obstacle: Callable[[str], str],
) -> Plan:
    """The groups are those of each training speaker, and of each speaker who will be decoded.

    obstacle(system) says why its methods cannot be used on this data.
    """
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
            reason = obstacle(system) or _missing_labels(system, train_groups, decoded_groups)
        (left_out.setdefault(reason, []) if reason else systems).append(system)
    notes += [f"Left out: {', '.join(names)}: {reason}." for reason, names in left_out.items()]
    if not systems:
        raise UserError("\n".join(["systems: the data supports none of those chosen.", *notes]))
    candidates = _candidates(settings, systems)
    if wants_best(settings) and not candidates:
        notes.append(
            "Left out: best: no system works without labels or speaker ids, and best.among names none."
        )
    return Plan(gaussians, systems, candidates, notes)


def _candidates(settings: Settings, systems: list[str]) -> list[str]:
    """Unless they are named, `best` is chosen among the systems that need nothing but one recording."""
    if not wants_best(settings):
        return []
    named = [system for system in named_candidates(settings) if system in systems]
    usable = [system for system in systems if system not in ORACLE_GROUPS and "sat" not in methods_of(system)]
    return named or sorted(usable, key=lambda system: system == "si_adult")  # ties go to the first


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
