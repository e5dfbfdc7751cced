"""Whole recipes on generated data: how each is set up, and what a run of it cost."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from stopwatch import Usage, measure

from pyfa.io.tables import read_text, write_lines
from pyfa.run.paths import ROOT
from pyfa.run.records import STORE, load_record

TIDIGITS_SPEAKERS = {"men": 111, "women": 114, "boys": 50, "girls": 51}
TIDIGITS_UTTERANCES = 77  # a speaker


class Size(NamedTuple):
    share: float  # of the papers' sizes
    threads: int


SIZES = {"whole": Size(1.0, 2), "tenth": Size(0.1, 2), "one_thread": Size(0.1, 1)}


class Experiment(NamedTuple):
    """Stages before `timed` only make the input. Training ends before `after_training`."""

    recipe: str
    settings: Callable[[float], dict[str, Any]]  # for a share of the size
    timed: int
    training: int
    after_training: int


def tidigits_settings(share: float) -> dict[str, Any]:
    speakers = {group: max(2, round(count * share)) for group, count in TIDIGITS_SPEAKERS.items()}
    each = share * TIDIGITS_UTTERANCES * sum(TIDIGITS_SPEAKERS.values()) / sum(speakers.values())
    utterances = min(max(1, round(each)), TIDIGITS_UTTERANCES)
    return {"synth": {**speakers, "utterances": utterances}, "hmm": {"min_frames_per_gaussian": 0}}


def sre05_settings(share: float) -> dict[str, Any]:
    return {"ubm": {"min_frames_per_gaussian": 1}}


def trials_settings(share: float) -> dict[str, Any]:
    return {"systems": ["fa_linear"], "ubm": {"iterations": 2}}


# The settings keep the models at the papers' sizes, however little data there is.
EXPERIMENTS = {
    "sre05": Experiment("sre05", sre05_settings, timed=1, training=2, after_training=5),
    "tidigits": Experiment("tidigits", tidigits_settings, timed=1, training=3, after_training=8),
    "trials": Experiment("sre05", trials_settings, timed=6, training=6, after_training=6),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    training_seconds: float
    training_peak_bytes: int
    steps: dict[str, float]  # seconds, by the name of the step's record: script.digest
    slowest_skip: tuple[float, str]  # in a second run


def run_experiment(name: str, share: float, threads: int, folder: Path) -> Cost:
    """Run it in folder/work, which must be new."""
    experiment, work = EXPERIMENTS[name], folder / "work"
    write_lines(folder / "settings.yaml", [json.dumps(experiment.settings(share))])
    command: list[object] = [ROOT / "egs" / experiment.recipe / "run.sh", "--nj", threads, "--work-dir", work]
    command += ["--config", folder / "settings.yaml"]
    if experiment.recipe == "sre05":
        generate = Path(__file__).with_name("generate_sessions.py")
        measure([sys.executable, generate, name, share, folder / "sessions"], cores=2)
        command += ["--data", folder / "sessions"]

    def run(first: int, end: int) -> Usage:
        if first == end:
            return Usage(0, 0, 0, [])
        return measure([*command, "--stage", first, "--stop-stage", end - 1], threads)

    run(0, experiment.timed)
    before = run(experiment.timed, experiment.training)
    training = run(experiment.training, experiment.after_training)
    parts = before, training, measure([*command, "--stage", experiment.after_training], threads)
    records = {path.stem: load_record(path) for path in sorted((work / "exp" / STORE).glob("*.json"))}
    skips = [
        (wait, line.split()[0]) for wait, line in measure(command, threads).lines if "up to date" in line
    ]
    return Cost(
        sum(part.wall for part in parts),
        max(part.peak_bytes for part in parts),
        training.wall,
        training.peak_bytes,
        {key: record.seconds for key, record in records.items() if record},
        max(skips),
    )


def cost_path(folder: Path, name: str, size: str) -> Path:
    return folder / f"{name}.{size}.json"


def read_cost(folder: Path, name: str, size: str) -> Cost:
    return Cost(**json.loads(read_text(cost_path(folder, name, size))))
