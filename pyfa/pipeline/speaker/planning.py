"""Decide what the background data can support: the rank, the cohorts, the SVM impostors and the systems."""

import logging
from collections.abc import Mapping
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tables import write_lines, write_table
from pyfa.pipeline.front_end import FrontEnd
from pyfa.pipeline.speaker.experiment import ANY_SEX, Experiment
from pyfa.pipeline.speaker.systems import (
    SVM_MODELS,
    System,
    calibrated_systems,
    core_of,
    find_system,
    front_end_of,
    is_augmented,
    requested_systems,
    subspace_of,
    swept_rank,
)
from pyfa.run.settings import Settings
from pyfa.run.step import Step
from pyfa.speaker.sampling import spread_over_speakers

logger = logging.getLogger(__name__)

# ZT-norm needs the scores of each cohort model on two other speakers.
_LEAST_COHORT_SPEAKERS = 3
_TELEPHONE_RATE = 8000
_PEOPLE = {"m": "men", "f": "women", ANY_SEX: "speakers of unknown sex"}


def write_plan(step: Step, experiment: Experiment, out_dir: Path, *, is_fold: bool) -> None:
    """A fold of held-out speakers runs only what is to be calibrated."""
    planner = _Planner(step.settings, experiment)
    cohorts = planner.cohorts()
    impostors = planner.impostors({session for sessions in cohorts.values() for session in sessions})
    names = calibrated_systems(step.settings) if is_fold else requested_systems(step.settings)
    systems = planner.systems(names, impostors)
    if not systems and not is_fold:
        raise UserError(" ".join(["The setting 'systems' leaves nothing to run.", *planner.notes]))
    models = dict.fromkeys(system.models for system in systems)
    subspaces = dict.fromkeys(filter(None, map(subspace_of, models)))

    write_table(step.output(out_dir / "cohorts"), cohorts)
    for name, lines in {
        "systems": [system.name for system in systems],
        "models": list(models),
        "subspaces": [f"{name} {planner.rank_of(name)}" for name in subspaces],
        "front_ends": list(dict.fromkeys(filter(None, map(front_end_of, models)))),
        "rank": [str(planner.rank_of("fa"))],
        "impostors": impostors,
        "notes": planner.notes,
    }.items():
        write_lines(step.output(out_dir / name), lines)
    for note in planner.notes:
        logger.log(logging.INFO if is_fold else logging.WARNING, note)


class _Planner:
    def __init__(self, settings: Settings, experiment: Experiment) -> None:
        self.notes: list[str] = []
        self._settings = settings
        background, self._data = experiment.sessions("background"), experiment.data("background")
        gaussians, dimension = background.shape
        self._sessions, self._speakers = len(background.speaker), len(background.by_speaker())
        self._size = gaussians * dimension
        self._front_end = FrontEnd.from_signature(experiment.ubm.front_end)

        evaluated: set[str] = set()
        self._model_sexes: set[str] = set()
        for name in experiment.test_sets:
            enroll, test = experiment.data(f"{name}/enroll"), experiment.data(f"{name}/test")
            evaluated.update(enroll.person.values(), test.person.values())
            self._model_sexes.update(enroll.sex.get(model, ANY_SEX) for model in enroll.speaker_utterances)
        self._strangers = {
            session: speaker
            for session, speaker in background.speaker.items()
            if self._data.person[speaker] not in evaluated
        }
        kept = sum(map(len, background.utterances.values()))
        if skipped := len(self._data.utterances) - kept:
            self.notes.append(f"Training skipped {skipped} of {skipped + kept} background utterances.")
        if shared := self._speakers - _count_speakers(self._strangers):
            self.notes.append(
                f"{shared} background speakers are also enrolled or tested. The cohorts and the SVM "
                "impostors leave them out, but the UBM and U have seen them."
            )

    def rank_of(self, subspace: str) -> int:
        return min(self._wanted_rank(subspace), self._greatest_rank(subspace))

    def _greatest_rank(self, subspace: str) -> int:
        """A rank near the data's own would explain every session exactly, leaving the cohort no variance."""
        copies = self._settings["augmentation.copies"] if is_augmented(subspace) else 0
        voices = 0 if subspace == "fa_unlabelled" else self._speakers
        return min(self._sessions * (1 + copies) - voices, self._size) // 2

    def _wanted_rank(self, subspace: str) -> int:
        sections = {"ivector": "ivector", "fa_cosine": "cosine"}
        section = sections.get(core_of(subspace), "augmentation" if is_augmented(subspace) else "subspace")
        return swept_rank(subspace) or self._settings[f"{section}.rank"]

    def cohorts(self) -> dict[str, list[str]]:
        """A cohort for each sex among the models, or none at all."""
        cohorts = {sex: self._cohort(sex) for sex in sorted(self._model_sexes)}
        mixed = self._cohort(ANY_SEX)
        if not all(cohorts.values()) and not mixed:
            self.notes.append(
                f"No Z-, T-, ZT- or S-norm: the background is too small for a cohort of "
                f"{_LEAST_COHORT_SPEAKERS} speakers who are neither enrolled nor tested."
            )
            return {}
        for sex in [sex for sex in cohorts if not cohorts[sex]]:
            self.notes.append(
                f"The background names too few {_PEOPLE[sex]}: their cohort is not matched by sex."
            )
            cohorts[sex] = mixed
        sizes = [f"{len(own)} for {_PEOPLE[sex]}" for sex, own in cohorts.items()]
        if any(len(own) < self._settings["cohort.sessions"] for own in cohorts.values()):
            self.notes.append(
                f"Cohort sessions: {', '.join(sizes)}, not {self._settings['cohort.sessions']}."
            )
        return cohorts

    def impostors(self, cohort: set[str]) -> list[str]:
        pool = {session: speaker for session, speaker in self._strangers.items() if session not in cohort}
        if _count_speakers(pool) < (2 if cohort else 1):  # a cohort model leaves out its own speaker
            return []
        return sorted(spread_over_speakers(pool)[: self._settings["svm.impostors"]])

    def systems(self, names: list[str], impostors: list[str]) -> list[System]:
        systems: list[System] = []
        left_out: dict[str, list[str]] = {}
        for name in names:
            system = find_system(name, self.rank_of("fa"))
            if obstacle := self._obstacle(system, impostors):
                left_out.setdefault(obstacle, []).append(name)
            else:
                systems.append(system)
        self.notes += [f"No {', '.join(own)}: {obstacle}." for obstacle, own in left_out.items()]
        limit = self._settings["svm.impostors"]
        if len(impostors) < limit and any(system.models in SVM_MODELS for system in systems):
            self.notes.append(f"The SVMs train against {len(impostors):,} sessions, not {limit:,}.")
        for name in dict.fromkeys(
            "fa" if system.models in SVM_MODELS else system.models for system in systems
        ):
            if core_of(name) != "map" and (rank := self.rank_of(name)) < (wanted := self._wanted_rank(name)):
                self.notes.append(f"The rank of {name} is {rank}, not {wanted}: the data supports no more.")
        return systems

    def _obstacle(self, system: System, impostors: list[str]) -> str | None:
        if system.models == "fa_unlabelled":
            return None if self._greatest_rank(system.models) else "the background has only one session"
        rate = self._front_end.options.sample_rate if self._front_end else 0
        if is_augmented(system.models) and rate < _TELEPHONE_RATE:
            return f"simulated channels need audio, and a features.sample_rate of {_TELEPHONE_RATE} or more"
        if front_end_of(system.models) and self._front_end is None:
            return "another front end needs audio, and the data has only features"
        if system.scoring == "plda" and self._speakers < _LEAST_COHORT_SPEAKERS:
            return "the background has too few speakers"
        greatest = self._greatest_rank("fa")
        if core_of(system.models) != "map" and greatest == 0:
            how_many = "only one" if self._sessions > self._speakers else "no"
            return f"{how_many} background speaker has two sessions"
        if (swept_rank(system.name) or 0) > greatest:
            return f"the data supports no rank above {greatest}"
        if system.models in SVM_MODELS and not impostors:
            return "too few background speakers are left to serve as impostors"
        return None

    def _cohort(self, sex: str) -> list[str]:
        pool = {
            session: speaker
            for session, speaker in self._strangers.items()
            if sex in (ANY_SEX, self._data.sex.get(speaker))
        }
        size = min(self._settings["cohort.sessions"], int(self._settings["cohort.max_share"] * len(pool)))
        is_enough = min(size, _count_speakers(pool)) >= _LEAST_COHORT_SPEAKERS
        return sorted(spread_over_speakers(pool)[:size]) if is_enough else []


def _count_speakers(speaker: Mapping[str, str]) -> int:
    return len(set(speaker.values()))
