#!/usr/bin/env python3
"""Run a whole recipe on generated data, and note its time and memory. Only its table is kept."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmark_layout import SCRIPTS
from stopwatch import Usage, depend_on_timed_code, empty_folder, measure

from pyfa.io.tables import read_text
from pyfa.paths import ROOT
from pyfa.run.records import STORE, records_in
from pyfa.run.step import StepParser, run_script
from pyfa.settings import Settings, load_settings

TIDIGITS_SPEAKERS = {"men": 111, "women": 114, "boys": 50, "girls": 51}
TIDIGITS_UTTERANCES = 77  # a speaker
BEYOND_THE_PAPERS = r"\+|ivector|fusion|best"
RUNS = ("whole", "tenth", "one_thread", "two_threads")
BRIEF_RUNS = RUNS[2:]


class Experiment(NamedTuple):
    recipe: str
    task: str
    changes: dict[str, Any]  # to the default settings
    training: tuple[int, int]  # its first and last stage
    few_systems: tuple[str, ...] = ()  # of a brief run. With them each kind of heavy work is still done
    brief_share: float = 1.0  # of the papers' sizes

    def settings(self, share: float, is_brief: bool) -> Settings:
        """All of them, so that the small models of a built-in corpus do not replace the papers'."""
        values = load_settings(self.task).values | self.changes
        systems = self.few_systems if is_brief else values["systems"]
        values["systems"] = [name for name in systems if not re.search(BEYOND_THE_PAPERS, name)]
        if self.recipe == "sre05":
            values["normalisations"] = ["z", "t", "zt"]
        else:
            values |= {f"synth.{key}": size for key, size in tidigits_sizes(share).items()}
        return Settings(values)


# A brief sre05 keeps all its sessions, whose number sets the cost of U and of the SVMs, and shortens them.
# With one frame a Gaussian allowed, the models keep their sizes however little data there is.
EXPERIMENTS = {
    "sre05": Experiment("sre05", "speaker", {"ubm.min_frames_per_gaussian": 1}, (2, 4), ("fa", "svm")),
    "tidigits": Experiment(
        "tidigits", "asr", {"hmm.min_frames_per_gaussian": 1}, (3, 7), ("si", "ca32", "sgmm", "ssgmm32"), 0.25
    ),
    "trials": Experiment("sre05", "speaker", {"systems": ["fa_linear"], "ubm.iterations": 2}, (2, 5)),
}


def tidigits_sizes(share: float) -> dict[str, int]:
    speakers = {group: max(2, round(count * share)) for group, count in TIDIGITS_SPEAKERS.items()}
    each = share * TIDIGITS_UTTERANCES * sum(TIDIGITS_SPEAKERS.values()) / sum(speakers.values())
    return speakers | {"utterances": min(max(1, round(each)), TIDIGITS_UTTERANCES)}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    training_seconds: float
    training_peak_bytes: int
    steps: dict[str, float]  # seconds, by the name of the step's record: script.digest


def run_experiment(name: str, run: str, scale: float, folder: Path) -> Cost:
    """Run it in folder/work, which must be new."""
    experiment, is_brief = EXPERIMENTS[name], run in BRIEF_RUNS
    share = scale * (experiment.brief_share if is_brief else 0.1 if run == "tenth" else 1.0)
    threads, config = 1 if run == "one_thread" else 2, folder / "settings.yaml"
    command: list[object] = [ROOT / "egs" / experiment.recipe / "run.sh", "--work-dir", folder / "work"]
    if experiment.recipe == "sre05":
        kind = "brief" if is_brief else name
        measure([sys.executable, SCRIPTS / "generate_sessions.py", kind, share, folder / "sessions"], cores=2)
        command += ["--data", folder / "sessions"]

    def run_recipe(settings: Settings, *stages: object) -> Usage:
        config.write_text(settings.as_yaml())
        return measure([*command, "--config", config, "--nj", threads, *stages], threads)

    settings, (first, last) = experiment.settings(share, is_brief), experiment.training
    # The SVMs do not count as training, since their memory grows until svm.impostors is reached.
    early = settings.changed({"systems": [own for own in settings["systems"] if own not in ("svm", "nap")]})
    run_recipe(early, "--stop-stage", 0)
    features = run_recipe(early, "--stage", 1, "--stop-stage", first - 1)
    training = run_recipe(early, "--stage", first, "--stop-stage", last)
    parts = [] if name == "trials" else [features, training]
    if run != "tenth":
        parts.append(run_recipe(settings, "--stage", last + 1 if early.values == settings.values else last))
    return Cost(
        sum(part.wall for part in parts),
        sum(part.cpu for part in parts),
        max(part.peak_bytes for part in parts),
        training.wall,
        training.peak_bytes,
        {Path(record.path).stem: record.seconds for record in records_in(folder / "work/exp" / STORE)},
    )


def read_cost(folder: Path, name: str, run: str) -> Cost:
    return Cost(**json.loads(read_text(folder / f"{name}.{run}.json")))


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_argument("name", choices=EXPERIMENTS)
    parser.add_argument("run", choices=RUNS, help="tenth only trains, and the last two are brief")
    parser.add_output("out_dir", help="receives <name>.<run>.json, and the recipe's table beside it")
    with parser.start() as step:
        depend_on_timed_code()
        args, scratch = step.args, empty_folder(step.args.out_dir / "scratch")
        cost = run_experiment(args.name, args.run, step.settings["recipes.scale"], scratch)
        path = args.out_dir / f"{args.name}.{args.run}.json"
        step.output(path).write_text(json.dumps(cost._asdict(), indent=1))
        if args.run != "tenth":
            shutil.copyfile(scratch / "work/exp/results.txt", step.output(path.with_suffix(".txt")))
        shutil.rmtree(scratch)


if __name__ == "__main__":
    run_script(main)
