"""Whole recipes on generated data: how each is set up, and what a run of it cost."""

import json
import re
import sys
from dataclasses import dataclass
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, NamedTuple

from stopwatch import Usage, measure

from pyfa.io.tables import read_text
from pyfa.paths import ROOT
from pyfa.run.records import STORE, load_record
from pyfa.settings import Settings, load_settings

TIDIGITS_SPEAKERS = {"men": 111, "women": 114, "boys": 50, "girls": 51}
TIDIGITS_UTTERANCES = 77  # a speaker
PAST_ALL_STAGES = 100
BEYOND_THE_PAPERS = r"\+|ivector|fusion|best"


class Run(NamedTuple):
    size: str  # whole, tenth or brief
    threads: int


RUNS = {
    "whole": Run("whole", 2),
    "tenth": Run("tenth", 2),  # training only
    "one_thread": Run("brief", 1),  # with a few systems
    "two_threads": Run("brief", 2),
}


class Experiment(NamedTuple):
    recipe: str
    task: str
    changes: dict[str, Any]  # to the default settings
    few_systems: list[str]  # with which each kind of heavy work is still done
    first_timed: int  # earlier stages only make the input
    training: range  # of stages
    brief_share: float = 1.0  # of the papers' sizes

    def settings(self, share: float, few_systems: bool) -> Settings:
        """All of them, so that the small models of a built-in corpus do not replace the papers'."""
        values = load_settings(self.task).values | self.changes
        values["systems"] = [name for name in values["systems"] if not re.search(BEYOND_THE_PAPERS, name)]
        if self.recipe == "sre05":
            values["normalisations"] = ["z", "t", "zt"]
        if self.recipe == "tidigits":
            values |= {f"synth.{key}": size for key, size in tidigits_sizes(share).items()}
        return Settings(values | {"systems": self.few_systems} if few_systems else values)


# A brief sre05 keeps all its sessions, whose number sets the cost of U and of the SVMs, and shortens them.
# With one frame a Gaussian allowed, the models keep their sizes however little data there is.
EXPERIMENTS = {
    "sre05": Experiment(
        "sre05", "speaker", {"ubm.min_frames_per_gaussian": 1}, ["fa", "svm"], 1, range(2, 5)
    ),
    "tidigits": Experiment(
        "tidigits",
        "asr",
        {"hmm.min_frames_per_gaussian": 1},
        ["si", "ca32", "sgmm", "ssgmm32"],
        1,
        range(3, 8),
        0.25,
    ),
    "trials": Experiment(
        "sre05", "speaker", {"systems": ["fa_linear"], "ubm.iterations": 2}, ["fa_linear"], 6, range(6, 6)
    ),
}


def tidigits_sizes(share: float) -> dict[str, int]:
    speakers = {group: max(2, round(count * share)) for group, count in TIDIGITS_SPEAKERS.items()}
    each = share * TIDIGITS_UTTERANCES * sum(TIDIGITS_SPEAKERS.values()) / sum(speakers.values())
    return speakers | {"utterances": min(max(1, round(each)), TIDIGITS_UTTERANCES)}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    training_seconds: float
    training_peak_bytes: int
    steps: dict[str, float]  # seconds, by the name of the step's record: script.digest
    slowest_skip: tuple[float, str]  # when the recipe is run again


def run_experiment(name: str, run: Run, scale: float, folder: Path) -> Cost:
    """Run it in folder/work, which must be new."""
    experiment, work, is_brief = EXPERIMENTS[name], folder / "work", run.size == "brief"
    share = scale * {"whole": 1.0, "tenth": 0.1, "brief": experiment.brief_share}[run.size]
    (folder / "settings.yaml").write_text(experiment.settings(share, is_brief).as_yaml())
    command: list[object] = [ROOT / "egs" / experiment.recipe / "run.sh", "--nj", run.threads]
    command += ["--work-dir", work, "--config", folder / "settings.yaml"]
    if experiment.recipe == "sre05":
        generate = Path(__file__).with_name("generate_sessions.py")
        measure(
            [sys.executable, generate, "brief" if is_brief else name, share, folder / "sessions"], cores=2
        )
        command += ["--data", folder / "sessions"]

    def stages(first: int, end: int) -> Usage:
        if first == end:
            return Usage(0, 0, 0, [])
        return measure([*command, "--stage", first, "--stop-stage", end - 1], run.threads)

    bounds = experiment.first_timed, experiment.training.start, experiment.training.stop
    end = bounds[-1] if run.size == "tenth" else PAST_ALL_STAGES
    _, features, training, rest = starmap(stages, pairwise([0, *bounds, end]))
    parts = features, training, rest
    again = stages(1, end)  # stage 0 also runs checks that are not steps, and print nothing
    records = {path.stem: load_record(path) for path in sorted((work / "exp" / STORE).glob("*.json"))}
    return Cost(
        sum(part.wall for part in parts),
        sum(part.cpu for part in parts),
        max(part.peak_bytes for part in parts),
        training.wall,
        training.peak_bytes,
        {key: record.seconds for key, record in records.items() if record},
        slowest_skip(again),
    )


def slowest_skip(again: Usage) -> tuple[float, str]:
    """A skipped step's time is the wait for its line."""
    return max((wait, line.split()[0]) for wait, line in again.lines if line.endswith("up to date"))


def cost_path(folder: Path, name: str, run: str) -> Path:
    return folder / f"{name}.{run}.json"


def read_cost(folder: Path, name: str, run: str) -> Cost:
    return Cost(**json.loads(read_text(cost_path(folder, name, run))))
