#!/usr/bin/env python3
"""Generate the features of a verification experiment of a given size, as a folder for --data.

Frames come from one mixture whose Gaussians overlap a little more than those of speech: about 75 of a UBM's
512 matter to a frame, against 58 on speechocean762. Each speaker and each session shifts its means
within a subspace. It is for timing only: its error rates mean nothing.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyfa.io.archive import write_archive
from pyfa.io.data_dir import write_data_dir
from pyfa.io.tables import write_lines
from pyfa.io.trials import write_trials
from pyfa.run.step import Step, StepParser, run_script

COMPONENTS, DIMENSION, RANK = 1024, 50, 30
MEAN_SPREAD, SPEAKER_SPREAD, SESSION_SPREAD = 0.8, 0.15, 0.15  # in deviations of a component


class TestSet(NamedTuple):
    models: int
    trials: int
    trials_a_test: int


class Sizes(NamedTuple):
    frames: int  # a session
    ubm_sessions: int
    speakers: int
    sessions: int
    test_sets: dict[str, TestSet]


def paper_sizes(share: float, frames: int = 9000) -> Sizes:
    """A session is the speech in one side of a five-minute call. NIST tries a test on about 11 models."""

    def scaled(count: float, least: int) -> int:
        return max(least, math.ceil(round(count * share, 6)))

    years = {"sre05": (274, 9012), "sre06": (354, 9720)}
    test_sets = {}
    for name, (models, trials) in years.items():
        test_sets[name] = TestSet(scaled(models, 2), scaled(trials, 4), min(11, scaled(models, 2)))
    return Sizes(frames, scaled(10_000_000 / 9000, 1), scaled(124, 6), scaled(2938, 12), test_sets)


def million_trials(share: float) -> Sizes:
    """Sessions are short, since the cost of fa_linear's scores does not depend on their length."""
    models = max(2, round(1000 * math.sqrt(share)))
    return Sizes(300, 0, 100, 400, {"million": TestSet(models, models * models, models)})


@cache
def population() -> tuple[np.ndarray, np.ndarray]:
    """The means (C, D), and the directions (C D, 2 R) in which speakers and sessions move them."""
    rng = np.random.default_rng(0)
    spreads = np.repeat([SPEAKER_SPREAD, SESSION_SPREAD], RANK) / math.sqrt(RANK)
    directions = rng.normal(0, spreads, (COMPONENTS * DIMENSION, 2 * RANK))
    means = rng.normal(0, MEAN_SPREAD, (COMPONENTS, DIMENSION))
    return means.astype(np.float32), directions.astype(np.float32)


def session_frames(session: str, person: str, frames: int) -> np.ndarray:
    own, rng = (np.random.default_rng(list(name.encode())) for name in (person, session))
    means, directions = population()
    factors = np.concatenate([source.standard_normal(RANK, np.float32) for source in (own, rng)])
    shifted = means + (directions @ factors).reshape(means.shape)
    components = rng.integers(COMPONENTS, size=frames)
    return shifted[components] + rng.standard_normal((frames, DIMENSION), np.float32)


def write_set(step: Step, folder: Path, people: dict[str, str], frames: int) -> None:
    """`people` gives each session's speaker."""
    ids = sorted(people)
    arrays = step.threads.map(lambda key: session_frames(key, people[key], frames), ids, folder.name)
    write_archive(step.output, folder / "feats", zip(ids, arrays, strict=True))
    write_data_dir(folder, {"utt2spk": people}, step.output)


def sessions_of(prefix: str, speakers: int, sessions: int) -> dict[str, str]:
    """Session -> speaker, with the speakers in turn."""
    return {f"{prefix}{n % speakers:04}-{n:04}": f"{prefix}{n % speakers:04}" for n in range(sessions)}


def trials_of(models: list[str], tests: list[str], sizes: TestSet) -> Iterator[tuple[str, str, bool]]:
    """Each test meets its own speaker's model and those that follow it."""
    for trial in range(sizes.trials):
        test, offset = divmod(trial, sizes.trials_a_test)
        yield models[(test + offset) % len(models)], tests[test], offset == 0


def main() -> None:
    kinds: dict[str, Callable[[float], Sizes]]
    kinds = {"sre05": paper_sizes, "brief": partial(paper_sizes, frames=900), "trials": million_trials}
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("kind", choices=kinds, help="brief is sre05 with short sessions")
    parser.add_argument("share", type=float, help="of its size")
    parser.add_output("out_dir", help="receives background/, ubm/ and a folder for each test set")
    with parser.start() as step:
        sizes, out_dir = kinds[step.args.kind](step.args.share), step.args.out_dir
        sets = {"background": sessions_of("b", sizes.speakers, sizes.sessions)}
        if sizes.ubm_sessions:
            sets["ubm"] = sessions_of("u", sizes.ubm_sessions, sizes.ubm_sessions)
        for name, own in sizes.test_sets.items():
            tests = sessions_of(f"{name}-", own.models, math.ceil(own.trials / own.trials_a_test))
            models = list(sessions_of(f"{name}-", own.models, own.models).values())
            sets |= {f"{name}/enroll": {f"{model}-enroll": model for model in models}, f"{name}/test": tests}
            write_trials(step.output(out_dir / name / "trials"), trials_of(models, list(tests), own))
        for name, people in sets.items():
            write_set(step, out_dir / name, people, sizes.frames)
        write_lines(step.output(out_dir / "description"), ["generated features"])


if __name__ == "__main__":
    run_script(main)
