"""Train the robust verifier: its UBMs, its voiceprints, and a judge on folds of held-out speakers."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.extraction import front_end_of
from pyfa.io.joined_audio import sessions_of
from pyfa.io.speech import Speech
from pyfa.io.trials import read_trials
from pyfa.metrics.ratios import Figures, ratio_figures
from pyfa.models.estimator import Estimator
from pyfa.models.gmm_training import GmmOptions, train_gmm
from pyfa.models.skipping import check_skipped, warn_of_skipped
from pyfa.models.speaker import panels
from pyfa.models.speaker.listening import Listener, Work, enrolled_prints, tested_prints
from pyfa.models.speaker.panels import Seat
from pyfa.models.speaker.rehearsal import KINDS, VERSIONS, Take, rehearse, trials_of
from pyfa.runner import Runner
from pyfa.speaker.calibration import Decision, fit_calibration
from pyfa.speaker.evidence import Evidence
from pyfa.speaker.hearing import Ear, Session
from pyfa.speaker.judge import Judge
from pyfa.speaker.system import RobustSystem
from pyfa.speaker.voiceprints import Prints, Space

_FRAMES_A_GAUSSIAN = 2500
_CLEAN_CHANCE = 5  # of joining the cohort, against a simulated version's 1
# Conditions differ, and a ratio that is right on average over them accepts too many impostors in the worst.
_SHARED_IMPOSTOR_WEIGHT, _UNSHARED_TARGET_WEIGHT = 1.2, 2.0
_DEV_WEIGHT, _MOST_DEV_TRIALS = 6.0, 20_000


class Tried(NamedTuple):
    kind: str
    evidence: Evidence
    is_target: np.ndarray
    weight: float  # of the kind
    is_shared: bool


def train(owner: Estimator, speech: Speech, dev: Path | None) -> tuple[RobustSystem, dict[str, Figures]]:
    settings, sessions = owner.settings, sessions_of(speech, speech.utterances)
    listener = Listener(owner, speech, sessions, "none")
    dealt = _panels(owner, speech, list(sessions), has_dev=bool(dev))
    ear = _train_ear(owner, speech, listener, dealt)
    dealt = [
        kept for own in dealt if (kept := [seat for seat in own if seat.session not in listener.unusable])
    ]

    jobs = [
        (number, own, listener.audio.of(seat.session for seat in own)) for number, own in enumerate(dealt)
    ]
    takes = list(chain.from_iterable(owner.runner.map(partial(rehearse, ear), jobs, "conditions")))
    usual = np.percentile([take.piece.seconds for take in takes if take.version == "clean"], 75)
    ear = replace(ear, piece_seconds=float(usual))
    folds = sorted({take.seat.fold for take in takes})
    sizes = settings["robust.rank"], settings["robust.cohort"]
    space = _fit_space(takes, *sizes)
    tried = list(
        chain.from_iterable(owner.runner.threads.map(partial(_try_fold, takes, sizes), folds, "folds"))
    )
    targets = sum(own.is_target.sum() for own in tried if own.kind == "clean")
    calibrated_on = f"{targets:,} target trials of {len(folds)} folds of held-out background speakers"
    calibrated_on += ", as recorded and through simulated conditions"
    if dev:
        tried.append(_dev_trials(owner, ear, space, dev))
        calibrated_on += f", and on {tried[-1].is_target.sum():,} of {dev.name}/"

    decision = settings.options("decision", Decision)
    judge, figures = _fit_judge(tried, decision, panels.repeated_people(chain(*dealt)))
    return RobustSystem("", calibrated_on, ear, space, judge, decision), figures


def _panels(owner: Estimator, speech: Speech, sessions: Sequence[str], has_dev: bool) -> list[list[Seat]]:
    """Halves of sessions can stand for two occasions only if `dev` shows how much real ones differ."""
    seats = panels.seats_of(speech, sessions)
    if has_dev and panels.repeated_people(seats) < panels.LEAST_PEOPLE:
        seats = panels.in_halves(seats)
    if (repeated := panels.repeated_people(seats)) < panels.LEAST_PEOPLE:
        raise UserError(
            f"{speech.path}: calibration needs {panels.LEAST_PEOPLE} speakers with two sessions each, "
            f"and there are {repeated}"
        )
    folds = min(owner.settings["calibration.folds"], repeated // 2)
    return panels.make_panels(seats, folds, owner.settings["robust.sessions"])


def _train_ear(owner: Estimator, speech: Speech, listener: Listener, dealt: Sequence[Sequence[Seat]]) -> Ear:
    settings = owner.settings
    front_ends = tuple(front_end_of(settings, name) for name in dict.fromkeys(settings["robust.front_ends"]))
    if not front_ends:
        raise UserError("The setting 'robust.front_ends' is empty.")
    gaussians = settings["robust.gaussians"]
    work = Work(front_ends, partial(_sample, 1 + gaussians * _FRAMES_A_GAUSSIAN // sum(map(len, dealt))))
    jobs = [{seat.session: [seat.session] for seat in own} for own in dealt]
    sampled = [own for _, own in listener.results(work, jobs, "features")]
    check_skipped(settings, speech, listener.unusable, len(sampled) + len(listener.unusable))
    warn_of_skipped(speech, listener.unusable)
    floors = settings["ubm.min_frames_per_gaussian"], settings["ubm.variance_floor"]
    options, runner, ubms = (
        GmmOptions(gaussians, floors[0], 3, 8, floors[1]),
        Runner(owner.runner.threads.jobs),
        [],
    )
    for index, front_end in enumerate(front_ends):
        shards = np.array_split(np.vstack([frames[index] for frames in sampled]), 16)
        ubms.append(train_gmm(runner, np.asarray, shards, front_end.dim, options))
    return Ear(front_ends, tuple(ubms), np.inf)


def _sample(most: int, groups: Sequence[Sequence[Session]]) -> Iterator[list[np.ndarray]]:
    return ([own[:: -(-len(own) // most)].copy() for own in session.frames] for (session,) in groups)


def _fit_space(takes: Sequence[Take], rank: int, cohort: int) -> Space:
    whole = [own for own in takes if not VERSIONS[own.version].shares]
    chances = np.array([_CLEAN_CHANCE if own.version == "clean" else 1 for own in whole])
    drawn = np.random.default_rng(0).choice(
        len(whole), min(cohort, len(whole)), False, chances / chances.sum()
    )
    return Space.fit(
        [own.piece for own in whole], np.array([own.speaker for own in whole]), rank, list(drawn)
    )


def _try_fold(takes: Sequence[Take], sizes: tuple[int, int], fold: int) -> list[Tried]:
    space = _fit_space([own for own in takes if own.seat.fold != fold], *sizes)
    held, tried = [own for own in takes if own.seat.fold == fold], []
    prints = Prints.of(space.rows([[own.piece] for own in held]), space.widths)
    for kind, models, tests, is_target in trials_of(held):
        name, is_shared = (
            " with ".join(dict.fromkeys(kind)),
            kind[0] == kind[1] and VERSIONS[kind[0]].is_shared,
        )
        tried.append(
            Tried(name, Evidence.of(prints, prints, models, tests), is_target, KINDS[kind], is_shared)
        )
    return tried


def _dev_trials(owner: Estimator, ear: Ear, space: Space, folder: Path) -> Tried:
    trials, enroll, test = read_trials(folder / "trials"), Speech(folder / "enroll"), Speech(folder / "test")
    raise_faults(trials.unknown_ids(enroll.speaker_utterances, test.utterances) or trials.one_class_faults())
    models = dict(enrolled_prints(owner, ear, space, enroll, enroll.utterances))
    tests = dict(tested_prints(owner, ear, space, test, trials.tests))
    sides = (
        np.array([rows[key] for key in keys])
        for rows, keys in ((models, trials.models), (tests, trials.tests))
    )
    rng = np.random.default_rng(0)
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(trials.is_target == own))[:_MOST_DEV_TRIALS] for own in (0, 1)]
    )
    one, other = (Prints.of(own, space.widths) for own in sides)
    evidence = Evidence.of(one, other, trials.model_index[chosen], trials.test_index[chosen])
    weight = _DEV_WEIGHT * min(1, trials.is_target.sum() / max(1, owner.settings["calibration.min_targets"]))
    return Tried("dev", evidence, trials.is_target[chosen], weight, False)


def _fit_judge(tried: Sequence[Tried], decision: Decision, speakers: int) -> tuple[Judge, dict[str, Figures]]:
    evidence = Evidence(*map(np.concatenate, zip(*(own.evidence for own in tried), strict=True)))
    is_target = np.concatenate([own.is_target for own in tried])
    kinds = np.repeat([own.kind for own in tried], [len(own.is_target) for own in tried])
    weights, is_shared, measured = np.zeros(len(kinds)), np.zeros(len(kinds), bool), {}
    for name, kind in {own.kind: own for own in tried}.items():
        is_shared[own := kinds == name] = kind.is_shared
        if (counts := np.bincount(is_target[own], minlength=2)).all():
            leaning = (_SHARED_IMPOSTOR_WEIGHT, 1) if kind.is_shared else (1, _UNSHARED_TARGET_WEIGHT)
            measured[name], weights[own] = own, (kind.weight / counts * leaning)[is_target[own].astype(int)]
    if "clean" not in measured:
        raise UserError("the background gives no target and non-target trials to calibrate on")
    plain = fit_calibration(evidence.plain[~is_shared], is_target[~is_shared], decision.threshold)
    judge = Judge.fit(plain, evidence, is_target, weights, decision.threshold, speakers)
    ratios, costs = judge.familiarity(evidence) * judge.ratios(evidence), astuple(decision)
    return judge, {kind: ratio_figures(ratios[own], is_target[own], *costs) for kind, own in measured.items()}
